// Package render_test runs the render controller and the previews against a real
// API server, with a provider whose sources list their objects.
package render_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const home = e2e.DefaultNamespace

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{
		Providers: []string{"tools/e2e/render/orlop-provider-bundle"},
		Host:      e2e.HostOptions{Args: []string{"--removal-limit", "2"}},
	})
}

func start(t *testing.T) (*e2e.Env, *e2e.Host) {
	t.Helper()
	env := e2e.Shared(t)
	return env, env.SharedHost()
}

// bundle returns a source. Each entry is an object and how to look after it.
func bundle(name string, entries ...string) string {
	return bundleWith(name, "objects: ["+strings.Join(entries, ", ")+"]")
}

func bundleWith(name, spec string) string {
	return fmt.Sprintf("apiVersion: test.orlop.dev/v1\nkind: Bundle\nmetadata: {namespace: %s, name: %s}\nspec: {%s}\n",
		home, name, spec)
}

func entry(object string, care ...string) string {
	return "{" + strings.Join(append(care, "object: "+object), ", ") + "}"
}

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {%s}}",
		home, name, data)
}

func csiDriver(name string, attach bool) string {
	return fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: %s}, spec: "+
		"{attachRequired: %t}}", name, attach)
}

func service(name string, port int) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s}, spec: {ports: "+
		"[{port: %d}]}}", home, name, port)
}

// pods returns a workload that leaves much to the server's defaults.
func pods(kind, name, image string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {namespace: %s, name: %s}, spec: {
    selector: {matchLabels: {app: %[3]s}}, template: {metadata: {labels: {app: %[3]s}}, spec: {
    serviceAccountName: runner, hostNetwork: true,
    initContainers: [{name: first, image: example.test/untagged}],
    containers: [{name: main, image: %q, ports: [{containerPort: 80}],
      resources: {limits: {cpu: "0.5", memory: 1024Mi}},
      env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}, {name: EMPTY, value: ""}],
      readinessProbe: {httpGet: {port: 80}}, livenessProbe: {grpc: {port: 81}},
        lifecycle: {preStop: {httpGet: {port: 80}}}}],
    volumes: [{name: a, hostPath: {path: /a}}, {name: b, secret: {secretName: b}}, {name: c, configMap: {name: c}},
      {name: d, emptyDir: {}},
      {name: e, projected: {sources: [{serviceAccountToken: {path: t}},
        {downwardAPI: {items: [{path: p, fieldRef: {fieldPath: metadata.name}}]}}]}}]}}}}`,
		kind, home, name, image)
}

func source(name string) *unstructured.Unstructured {
	return e2e.Object("test.orlop.dev/v1", "Bundle", home, name)
}

func configMapNamed(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: e2e.In(home, name)}
}

func deploymentNamed(name string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: e2e.In(home, name)}
}

func imageOf(deployment *appsv1.Deployment) string {
	return deployment.Spec.Template.Spec.Containers[0].Image
}

// block turns flow-style objects into documents that a decoder does not take for JSON.
func block(objects ...string) string { return "---\n" + strings.Join(objects, "\n---\n") + "\n" }

// createAsPredecessor makes objects as an operator that uses create and update would.
func createAsPredecessor(t *testing.T, env *e2e.Env, objects ...string) {
	t.Helper()
	for _, object := range e2e.Decode(t, block(objects...)) {
		object.SetAnnotations(map[string]string{"old.example.test/hash": "1"})
		require.NoError(t, env.Client.Create(t.Context(), object, client.FieldOwner("manager")))
	}
}

func describeAll(requests []testbed.Request) []string {
	described := make([]string, len(requests))
	for i, r := range requests {
		described[i] = strings.TrimSuffix(r.Verb+" "+r.Resource+"/"+r.Subresource, "/")
	}
	return described
}

func eventReasons(t testbed.T, env *e2e.Env, about client.Object) []string {
	var events corev1.EventList
	require.NoError(t, env.Client.List(context.Background(), &events, client.MatchingFields{
		"involvedObject.uid": string(about.GetUID()),
	}))
	var reasons []string
	for _, event := range events.Items {
		reasons = append(reasons, event.Reason)
	}
	return reasons
}

func waitEvent(t *testing.T, env *e2e.Env, about client.Object, reason string) {
	t.Helper()
	env.Eventually(func(t testbed.T) { require.Contains(t, eventReasons(t, env, about), reason) })
}

func ownerNames(object client.Object) []string {
	var names []string
	for _, reference := range object.GetOwnerReferences() {
		names = append(names, reference.Name)
	}
	slices.Sort(names)
	return names
}

// assertQuietAcrossRestart requires that a restart costs no write.
func assertQuietAcrossRestart(t *testing.T, env *e2e.Env, host *e2e.Host) {
	t.Helper()
	host.WaitIdle()
	mark := env.Mark()
	host.Restart()
	host.WaitIdle()
	require.Empty(t, host.Writes(mark))
}

// orlop runs a command on a manifest.
func orlop(t *testing.T, env *e2e.Env, manifest string, args ...string) e2e.Result {
	t.Helper()
	cmd := env.Command(append(args, "-f", "-")...)
	cmd.Stdin = strings.NewReader(manifest)
	return e2e.Exec(t, cmd)
}

// plan returns the plan for a manifest, with the host's limit on removals.
func plan(t *testing.T, env *e2e.Env, wantCode int, manifest string) string {
	t.Helper()
	result := orlop(t, env, manifest, "plan", "--removal-limit", "2")
	require.Equal(t, wantCode, result.Code, "%s%s", result.Stdout, result.Stderr)
	return result.Stdout + result.Stderr
}

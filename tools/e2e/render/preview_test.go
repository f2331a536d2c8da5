package render_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func secretOf(password string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: planned}, data: {password: %s}}",
		encode(password))
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestPlanAgreesWithTheControllerAndWritesNothing(t *testing.T) {
	env, host := start(t)
	source := func(password, image string, more ...string) string {
		return bundleWith("planned", "certificate: {secretName: planned-tls, dnsNames: [a.test]}, objects: ["+
			strings.Join(append(more,
				entry(secretOf(password)), entry(pods("Deployment", "planned", image)),
				entry(service("planned", 80))), ", ")+"]")
	}
	first := source("first-password", "example.test/a:1", entry(configMap("planned", "a: b")))
	planned := plan(t, env, 1, first)
	assert.Contains(t, planned, "Plan: 5 to create.")

	env.WaitReason(env.Apply(first)[0], v1alpha1.ReasonProgressing)
	host.WaitIdle()
	mark := env.Mark()
	assert.Equal(t, "No changes.\n", plan(t, env, 0, first))

	planned += plan(t, env, 1, source("second-password", "example.test/a:2"))
	assert.Contains(t, planned, "Plan: 2 to update, 1 to delete.")
	assert.Contains(t, planned, "-  password: (masked)\n+  password: (masked, changed)\n")
	assert.Contains(t, planned, "Restarts pods (1):")
	assert.NotContains(t, planned, "Would be held")
	for _, password := range []string{"first-password", "second-password"} {
		assert.NotContains(t, planned, encode(password))
	}
	assert.Contains(t, orlop(t, env, source("x", "a"), "plan", "--color", "always").Stdout, "\x1b[32m+")
	assert.NotContains(t, planned, "\x1b")
	assert.Empty(t, slices.DeleteFunc(env.Cluster.Audit(t, mark), func(r testbed.Request) bool {
		return !r.IsWrite() || r.Resource == "leases"
	}))
}

func TestPlanPrunesNothingBehindAPausedWorkload(t *testing.T) {
	env, _ := start(t)
	src := env.Apply(bundle("behind", entry(pods("Deployment", "behind", "example.test/a:1")),
		entry(configMap("behind", "a: b"))))[0]
	env.WaitReason(src, v1alpha1.ReasonProgressing)
	env.Patch(deploymentNamed("behind"), `{metadata: {annotations: {orlop.dev/paused: "true"}}}`)

	planned := plan(t, env, 0, bundle("behind", entry(pods("Deployment", "behind", "example.test/a:2"))))
	assert.Contains(t, planned, "ConfigMap orlop-system/behind stays until")
	assert.Contains(t, planned, "No changes.")
}

func TestPlanFollowsAnInputToItsSource(t *testing.T) {
	env, _ := start(t)
	input := func(value string) string {
		return block(configMap("followed",
			fmt.Sprintf("objects: '[%s]'", entry(configMap("followed-out", "a: "+value)))))
	}
	env.Apply(input("old"))
	env.WaitReady(env.Apply(bundleWith("followed", "from: {namespace: "+home+", name: followed}"))[0])

	assert.Contains(t, plan(t, env, 1, input("new")),
		"update ConfigMap orlop-system/followed-out (for Bundle orlop-system/followed)")
	assert.Contains(t, plan(t, env, 2, block(configMap("followed", "objects: '[,'"))),
		"Error: Bundle orlop-system/followed: ConfigMap")
}

func TestPlanOfAShare(t *testing.T) {
	env, _ := start(t)
	env.Namespace("gus", nil)
	env.Namespace("hal", nil)
	manifest := block(backend("direct"), share("direct", "direct", "writers", "gus", "hal"))
	assert.Contains(t, plan(t, env, 1, manifest), "Plan: 6 to create.", "the Backend, the Share and two pairs")
	env.WaitReady(env.Apply(manifest)[1])
	assert.Equal(t, "No changes.\n", plan(t, env, 0, manifest))

	env.Create(&corev1.Pod{ObjectMeta: e2e.In("hal", "notebook"), Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: "example.test/a:1"}},
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "direct"},
		}}},
	}})
	demoted := strings.Replace(share("direct", "direct", "readers", "gus"), "capacity",
		"revocation: DeletePods, capacity", 1)
	planned := plan(t, env, 1, block(demoted))
	assert.Contains(t, planned, "Plan: 1 to update, 2 to replace, 3 to delete.")
	assert.Contains(t, planned, "tenant gus: its access changes from write to read")
	assert.Contains(t, planned, "tenant hal loses its claim")
	assert.Contains(t, planned, "these pods are deleted: notebook")
	assert.NotContains(t, planned, "Grants new access")
}

func TestRenderFollowsChainsOffline(t *testing.T) {
	env := e2e.Shared(t)
	mark := env.Mark()
	byTeam := strings.Replace(share("offline", "offline", "readers", "red", "nobody"), "capacity",
		"tenantKind: {apiVersion: people.example.test/v1, kind: Team}, capacity", 1)
	manifest := block("{apiVersion: people.example.test/v1, kind: Team, metadata: {name: red}}") + "---\n" +
		bundleWith("offline", fmt.Sprintf("certificate: {secretName: tls, dnsNames: [a.test]}, objects: [%s, %s, %s]",
			entry(backend("offline")), entry(byTeam), entry(pods("DaemonSet", "offline", "far.test/a:1"))))

	result := orlop(t, env, manifest, "render")
	require.Zero(t, result.Code, result.Stderr)
	var names []string
	for _, object := range e2e.Decode(t, result.Stdout) {
		names = append(names, object.GetKind()+" "+object.GetNamespace())
	}
	assert.Equal(t, []string{
		"Secret " + home, "Backend ", "Share ", "DaemonSet " + home, "PersistentVolume ", "PersistentVolumeClaim red",
	}, names)
	assert.Equal(t, result, orlop(t, env, manifest, "render"), "the certificate is a placeholder")

	assert.Equal(t, "example.test/untagged\nnear.test/far/a:1\n",
		orlop(t, env, manifest, "images", "--image-mirror", "far.test=near.test/far").Stdout)
	assert.False(t, slices.ContainsFunc(env.Cluster.Audit(t, mark), func(r testbed.Request) bool {
		return r.Resource == "bundles" && !strings.HasPrefix(r.User, "system:serviceaccount:")
	}), "the cluster is not asked")
}

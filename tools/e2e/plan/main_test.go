// Package plan_test compares what `orlop plan`, `why` and `access` say with what a
// host does, on a real control plane and Azurite.
package plan_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

var accounts = []string{"acct1", "acct2"}

// teams is a kind of tenants, and the host's right to serve it.
const teams = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: teams.people.example.test}
spec:
  group: people.example.test
  scope: Cluster
  names: {kind: Team, plural: teams}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: teams}
rules: [{apiGroups: [people.example.test], resources: [teams, teams/finalizers], verbs: [get, list, watch, update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: teams}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: teams}
subjects: [{kind: ServiceAccount, namespace: orlop-system, name: orlop}]
`

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{
		Providers: []string{"azure-blob"}, Host: e2e.HostOptions{Controllers: "*,self-service"},
		Prepare: func(env *e2e.Env) { env.Apply(teams) },
	})
}

var storage = e2e.Once(func(t testbed.T) *azurite.Server {
	server := azurite.Start(t, azurite.Options{Accounts: accounts})
	for _, account := range accounts {
		for _, name := range []string{account, account + "-again"} {
			e2e.Shared(t).Apply(fmt.Sprintf(
				`{apiVersion: v1, kind: Secret, metadata: {namespace: orlop-system, name: %s},
  stringData: {azurestorageaccountname: %s, azurestorageaccountkey: %q}}`, name, account, server.Key(account)))
		}
	}
	return server
})

// site is one test's part of the cluster. The name of all that is in it begins with
// the site's, for which SITE stands in manifests.
type site struct {
	*e2e.Env
	t    *testing.T
	host *e2e.Host
	name string
}

func newSite(t *testing.T, name string) *site {
	env := e2e.Shared(t)
	storage(t)
	return &site{Env: env, t: t, host: env.SharedHost(), name: name}
}

func (s *site) expand(text string) string { return strings.ReplaceAll(text, "SITE", s.name) }

// files joins objects in flow style into one file.
func (s *site) files(objects ...string) string {
	return s.expand("---\n" + strings.Join(objects, "\n---\n") + "\n")
}

// settle applies objects, and waits until the host has done all that they lead to.
func (s *site) settle(objects ...string) {
	s.t.Helper()
	s.Apply(s.files(objects...))
	s.rest()
}

// backend is the Backend SITE-name, on the account of a Secret.
func (s *site) backend(name, secret string) string {
	endpoint := storage(s.t).Endpoint(strings.TrimSuffix(secret, "-again"))
	return fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: SITE-%s, labels: {site: SITE}},
  spec: {provider: azure-blob, secretRef: {namespace: orlop-system, name: %s}, config: {endpoint: %q}}}`,
		name, secret, endpoint)
}

// share is the Share SITE-name, on the Backend SITE-store.
func share(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: SITE-%s, labels: {site: SITE}},
  spec: {backend: SITE-store, capacity: 1Gi, %s}}`, name, spec)
}

func namespace(name, labels string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: SITE-%s, labels: {%s}}}", name, labels)
}

const (
	member  = "team: SITE"
	members = "{selector: {matchLabels: {team: SITE}}}"
	ann     = "{namespaces: [SITE-ann]}"
	nobody  = "{namespaces: []}"
)

func (s *site) shareNamed(name string) *v1alpha1.Share {
	return &v1alpha1.Share{ObjectMeta: e2e.Named(s.name + "-" + name)}
}

// hold makes a pod that runs on a claim, and goes as soon as it is deleted.
func (s *site) hold(namespace, claim string) *corev1.Pod {
	claim = s.expand(claim)
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
	pod := &corev1.Pod{ObjectMeta: e2e.In(s.expand(namespace), "on-"+claim), Spec: corev1.PodSpec{
		NodeName: "node-1", TerminationGracePeriodSeconds: new(int64(0)),
		Containers: []corev1.Container{{Name: "main", Image: "example.test/main"}},
		Volumes:    []corev1.Volume{{Name: "data", VolumeSource: source}},
	}}
	s.Eventually(func(t testbed.T) { require.NoError(t, s.Client.Create(s.t.Context(), pod)) })
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(metav1.Now())}
	require.NoError(s.t, s.Client.Status().Update(s.t.Context(), pod))
	return pod
}

// plan is the output of `orlop plan -o json`, as a user's script would read it.
type plan struct {
	Changes          []change
	Warnings, Errors []string

	code int
}

type change struct {
	Action, Kind, Namespace, Name, Reason, Backend, Owner, Diff string
	Held, AfterPods                                             bool
	Effects                                                     []struct{ Kind, Detail string }
}

func (c change) has(effect string) bool {
	return slices.ContainsFunc(c.Effects, func(e struct{ Kind, Detail string }) bool { return e.Kind == effect })
}

// run runs an orlop command, on files unless they are empty.
func (s *site) run(files string, args ...string) e2e.Result {
	s.t.Helper()
	if files != "" {
		args = append(args, "-f", "-")
	}
	cmd := s.Command(args...)
	cmd.Stdin = strings.NewReader(files)
	return e2e.Exec(s.t, cmd)
}

func (s *site) plan(files string, args ...string) plan {
	s.t.Helper()
	result := s.run(files, append([]string{"plan", "-o", "json"}, args...)...)
	planned := plan{code: result.Code}
	require.NoError(s.t, json.Unmarshal([]byte(result.Stdout), &planned), result.Stderr)
	return planned
}

// pruning returns the flags that prune this site alone.
func (s *site) pruning() []string { return []string{"--prune", "-l", "site=" + s.name} }

// brief lists the changes that have an effect or, given "", all. PVs, whose names
// end in hashes, are left out.
func (s *site) brief(planned plan, effect string) (lines []string) {
	for _, c := range planned.Changes {
		if c.Kind != "PersistentVolume" && (effect == "" || c.has(effect)) {
			line := fmt.Sprintf("%s %s %s", c.Action, c.Kind, strings.TrimPrefix(c.Namespace+"/"+c.Name, "/"))
			lines = append(lines, strings.ReplaceAll(line, s.name+"-", ""))
		}
	}
	slices.Sort(lines)
	return lines
}

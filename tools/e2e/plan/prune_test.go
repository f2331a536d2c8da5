package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestPruningShowsTheDataThatGoes(t *testing.T) {
	deleting := func(name, more string) string { return share(name, "deletionPolicy: Delete, "+more) }
	keeper := share("keeper", "parameters: {container: SITE-both}, readers: "+ann)
	s := newStoreSite(t, "prune", keeper,
		share("retained", "parameters: {container: SITE-retained}, readers: "+ann),
		deleting("used", "parameters: {container: SITE-both}, writers: "+ann),
		deleting("own", "perTenant: true, parameters: {container: 'SITE-of-{tenant}'}, writers: "+members))
	files := []string{s.backend("store", "acct1"), keeper}
	assert.Zero(t, s.plan(s.files(files...)).code, "without --prune, what the files lack stays")

	text := s.run(s.files(files...), append([]string{"plan", "--brief"}, s.pruning()...)...).Stdout
	assert.Contains(t, text, "Deletes data (3):\n")
	assert.Contains(t, text, "  Volume prune-of-prune-ann on Backend prune-store: the Share is deleted")

	s.hold("SITE-bob", "SITE-own")
	planned := s.agree(files, s.shareNamed("retained"), s.shareNamed("used"), s.shareNamed("own"))
	assert.Equal(t, []string{"delete Share own", "delete Volume of-ann", "delete Volume of-bob"},
		s.brief(planned, "deletes data"))
	assert.Contains(t, strings.Join(planned.Warnings, "\n"), "volume prune-both is kept, since Share prune-keeper")
	assert.Len(t, s.state(t).volumes, 2)
}

func TestPruningSparesWhatOrlopMadeAndWhatIsEncrypted(t *testing.T) {
	s := newStoreSite(t, "spare", share("gone", "readers: {}"), share("secret", "readers: {}"),
		strings.Replace(share("unlabelled", "readers: {}"), "site: SITE", "", 1),
		strings.Replace(share("rendered", "readers: {}"), "site: SITE", "site: SITE, orlop.dev/managed-by: orlop", 1))
	planned := s.plan(s.files(s.backend("store", "acct1"), `apiVersion: orlop.dev/v1alpha1
kind: Share
metadata: {name: SITE-secret}
spec: {backend: "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"}
sops: {mac: "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]", version: 3.9.0}`), s.pruning()...)
	assert.Equal(t, []string{"delete Share gone"}, s.brief(planned, ""))
	assert.Contains(t, strings.Join(planned.Warnings, "\n"), "Share spare-secret: not pruned, since the encrypted file")

	assert.Contains(t, s.run("", "plan", "--prune").Stderr, "needs both")
	assert.Contains(t, s.run(s.files(namespace("ann", "")), "plan", "-l", "a=b").Stderr, "only narrows pruning")
}

func TestAPlanNeedsOnlyTheRightsForTheKindsInUse(t *testing.T) {
	s := newStoreSite(t, "rights", share("data", "readers: "+ann))
	s.Apply(s.files(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: SITE-ann, name: ci}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: SITE}, rules: [
  {apiGroups: [orlop.dev], resources: [backends, shares], verbs: [list]},
  {apiGroups: [""], resources: [namespaces, persistentvolumes, persistentvolumeclaims], verbs: [list]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: SITE},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: SITE},
  subjects: [{kind: ServiceAccount, namespace: SITE-ann, name: ci}]}`))
	const user = "system:serviceaccount:rights-ann:ci"
	e2e.Eventually(t, func(t testbed.T) { require.True(t, s.Can(user, "list", "orlop.dev", "shares", "")) })
	asCI, mark := []string{"--kubeconfig", s.KubeconfigAs("rights-ann", "ci", nil)}, s.Mark()

	planned := s.plan(s.files(s.backend("store", "acct1"), share("data", "readers: "+members)),
		append(asCI, s.pruning()...)...)
	assert.Empty(t, planned.Errors)
	assert.Equal(t, []string{"create PersistentVolumeClaim bob/data", "update Share data"}, s.brief(planned, ""))
	assert.Regexp(t, "leaves out these kinds.*Schedule", strings.Join(planned.Warnings, "\n"))

	t.Log("a withdrawal is planned without the right to list pods, and says what it leaves out")
	planned = s.plan(s.files(share("data", "readers: {}")), asCI...)
	assert.Equal(t, []string{"delete PersistentVolumeClaim ann/data", "update Share data"}, s.brief(planned, ""))
	assert.Regexp(t, "leaves out these kinds.*Pod", strings.Join(planned.Warnings, "\n"))

	t.Log("a kind in the files is never left out")
	refused := s.run(s.files(`{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: SITE-nightly},
  spec: {schedule: "0 4 * * *", template: {backend: SITE-store, includeNamespaces: [default]}}}`),
		append(asCI, "plan")...)
	assert.Equal(t, 2, refused.Code)
	assert.Contains(t, refused.Stderr, "is forbidden")

	for _, request := range s.Cluster.Audit(t, mark) {
		assert.False(t, request.User == user && request.IsWrite(), "%s", request)
	}
}

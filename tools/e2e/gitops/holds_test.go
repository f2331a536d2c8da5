package gitops_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// requireHeld requires that a Share is held for a cause, and that its claims are as they were.
func (s *site) requireHeld(name, cause string, before map[string]string) {
	s.t.Helper()
	assert.Contains(s.t, s.WaitReason(s.share(name), v1alpha1.ReasonRemovalHeld).Message, cause)
	s.host.WaitIdle()
	require.Equal(s.t, before, s.claimTargets(s.t))
}

func TestALostPerTenantLineIsHeldForTwoTenants(t *testing.T) {
	s := newSite(t, "pooled", "ann", "bob")
	s.shares["home"] = "perTenant: true, writers: " + members
	s.settle()
	before := s.claimTargets(t)

	s.shares["home"] = "writers: " + members
	assert.Contains(t, s.plan(), "Would be held (2)")
	s.push()
	s.Namespace("pooled-new", map[string]string{"team": "pooled"})
	s.requireHeld("home", "removing spec.perTenant", before)
	assert.Contains(t, s.MustOrlop("why", "pooled-new"), v1alpha1.ReasonRemovalHeld)

	t.Log("the hold delays no withdrawal")
	s.Patch(&corev1.Namespace{ObjectMeta: e2e.Named("pooled-bob")}, "metadata: {labels: {team: null}}")
	s.WaitGone(s.claim("bob", "home"))

	s.MustOrlop("approve", "share/pooled-home")
	s.WaitReady(s.share("home"))
	after := s.claimTargets(t)
	assert.Len(t, after, 2)
	assert.Equal(t, after["ann/home"], after["new/home"])
}

func TestABackendThatIsPointedAtAnotherAccountIsHeld(t *testing.T) {
	s := newSite(t, "moved", "ann", "bob", "cy")
	s.shares["data"] = "parameters: {container: SITE-data}, writers: " + members
	s.settle()
	claim, before := s.claim("ann", "data"), s.claimTargets(t)
	volume := s.volumeOf(claim)

	s.useAccount("acct2", "")
	s.requireHeld("data", "removing 3 of 3 claims", before)
	assert.NotContains(t, storage(t).Containers(t, "acct2"), "moved-data")

	s.useAccount(account, "")
	s.WaitReady(s.share("data"))
	assert.Equal(t, volume.UID, s.volumeOf(claim).UID)
}

func TestASelectorThatLosesItsOnlyLabelIsHeld(t *testing.T) {
	s := newSite(t, "wide", "ann")
	s.Namespace("wide-outsider", nil)
	const slip = "readers: {selector: {matchLabels: null}}"
	s.shares["data"] = "readers: " + members
	s.settle()
	before := s.claimTargets(t)

	s.shares["data"] = slip
	assert.Contains(t, s.plan(), "widening spec.readers.selector to every Namespace is held")
	s.push()
	s.requireHeld("data", "widening spec.readers.selector", before)
	s.host.Restart()
	s.requireHeld("data", "widening spec.readers.selector", before)

	t.Log("the correction is not")
	s.shares["data"] = "readers: " + members
	s.settle()

	t.Log("a slip that is made while Orlop is down is")
	s.host.Stop()
	s.shares["data"] = "readers: {namespaces: [SITE-ann], " +
		"selector: {matchExpressions: [{key: team, operator: DoesNotExist}]}}"
	s.push()
	s.host.Start()
	s.requireHeld("data", "every Namespace that it does not leave out", before)

	s.MustOrlop("approve", "share/wide-data")
	s.Eventually(func(t testbed.T) {
		require.Contains(t, slices.Collect(maps.Keys(s.claimTargets(t))), "outsider/data")
	})
	s.prune("data")
}

func TestApprovingARemovalApprovesNoWidening(t *testing.T) {
	s := newSite(t, "twice", "ann", "bob", "cy")
	s.shares["data"] = "parameters: {subdirectory: a}, readers: " + members
	s.settle()
	before := s.claimTargets(t)

	s.shares["data"] = "readers: " + members
	assert.Contains(t, s.plan(), "Grants new access (3)", "a lost subdirectory shows in the plan")

	s.shares["data"] = "parameters: {subdirectory: a}, " +
		"readers: {selector: {matchExpressions: [{key: team, operator: NotIn, values: [SITE]}]}}"
	s.push()
	s.requireHeld("data", "removing 3 of 3 claims", before)
	s.MustOrlop("approve", "share/twice-data")
	s.Eventually(func(t testbed.T) {
		require.Contains(t, s.WaitReason(s.share("data"), v1alpha1.ReasonRemovalHeld).Message, "widening")
		require.Empty(t, s.claimTargets(t))
	})
	s.prune("data")
}

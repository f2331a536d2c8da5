package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/admin"
	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// newStoreSite has the Backend store, the members ann and bob, and objects.
func newStoreSite(t *testing.T, name string, objects ...string) *site {
	s := newSite(t, name)
	s.settle(append([]string{s.backend("store", "acct1"), namespace("ann", member), namespace("bob", member)},
		objects...)...)
	return s
}

func TestALabelThatAFileDropsWithdrawsTheClaim(t *testing.T) {
	s := newStoreSite(t, "label", share("data", "readers: "+members))
	planned := s.agree([]string{namespace("ann", "")})
	assert.Equal(t, []string{"delete PersistentVolumeClaim ann/data"}, s.brief(planned, "withdraws access"))

	t.Log("kubectl's own apply drops it too")
	file := func(labels string) string {
		return testbed.WriteFile(t, t.TempDir(), "cy.yaml", []byte(s.files(namespace("cy", labels))))
	}
	require.Zero(t, s.Kubectl("apply", "-f", file(member)).Code)
	s.WaitExists(&corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("label-cy", "label-data")})
	s.rest()
	c := comparison{site: s, before: s.state(t), planned: s.plan("", "-f", file(""))}
	require.Zero(t, s.Kubectl("apply", "-f", file("")).Code)
	c.finish()
	assert.Equal(t, []string{"delete PersistentVolumeClaim cy/data"}, s.brief(c.planned, ""))

	t.Log("no apply drops one that was set by hand, and the plan says so")
	s.Namespace("label-di", map[string]string{"team": "label"})
	s.WaitExists(&corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("label-di", "label-data")})
	s.rest()
	planned = s.agree([]string{namespace("di", "")})
	assert.Empty(t, planned.Changes)
	require.Len(t, planned.Warnings, 1)
	assert.Contains(t, planned.Warnings[0], "the file lacks the label team, by which Share label-data selects it")
}

func TestAMistypedTenantKindTouchesNoClaim(t *testing.T) {
	s := newStoreSite(t, "kind", share("data", "readers: "+members))
	planned := s.agree([]string{
		share("data", "tenantKind: {apiVersion: people.example.test/v1, kind: Teem}, readers: "+members),
	})
	assert.Equal(t, []string{"update Share data"}, s.brief(planned, ""))
	assert.Equal(t, 2, planned.code)
	require.Len(t, planned.Errors, 1)
	assert.Contains(t, planned.Errors[0], s.WaitReason(s.shareNamed("data"), v1alpha1.ReasonTenantKindMissing).Message)
}

func TestAVolumeNameThatIsAnothersKeepsThePair(t *testing.T) {
	s := newStoreSite(t, "taken",
		share("first", "volumeName: '{tenant}-pv', readers: "+ann), share("second", "readers: "+ann))
	planned := s.agree([]string{share("second", "volumeName: '{tenant}-pv', readers: "+ann)})
	assert.Equal(t, []string{"update Share second"}, s.brief(planned, ""))
	require.Len(t, planned.Errors, 1)
	assert.Contains(t, planned.Errors[0], s.WaitReason(s.shareNamed("second"), v1alpha1.ReasonConflict).Message)

	t.Log("a file that frees the name moves the Share that waits for it, though that is in no file")
	planned = s.agree([]string{share("first", "readers: "+nobody)})
	assert.Equal(t, []string{
		"delete PersistentVolumeClaim ann/first", "replace PersistentVolumeClaim ann/second", "update Share first",
	}, s.brief(planned, ""))
}

func TestAnEditOfPoliciesIsAChange(t *testing.T) {
	s := newStoreSite(t, "policies", share("data", "readers: "+ann))
	planned := s.agree([]string{share("data", "deletionPolicy: Delete, revocation: DeletePods, readers: "+ann)})
	assert.Equal(t, 1, planned.code)
	require.Equal(t, []string{"update Share data"}, s.brief(planned, ""))
	assert.Contains(t, planned.Changes[0].Diff, "+  deletionPolicy: Delete\n")
	assert.Contains(t, planned.Changes[0].Diff, "+  revocation: DeletePods\n")
}

func TestAScheduleIsCheckedAsItsControllerWould(t *testing.T) {
	s := newSite(t, "cron")
	planned := s.plan(s.files(`{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: SITE-nightly},
  spec: {schedule: "0 25 * * *", template: {backend: SITE-absent, includeNamespaces: [default]}}}`))
	assert.Equal(t, 2, planned.code)
	assert.Equal(t, []string{"create Schedule nightly"}, s.brief(planned, ""))
	require.Len(t, planned.Errors, 2)
	assert.Regexp(t, `schedule "0 25 .*above maximum`, planned.Errors[0])
	assert.Contains(t, planned.Errors[1], "there is no Backend cron-absent")
}

func TestClaimsThatWouldLeadToOtherData(t *testing.T) {
	on := func(name, container, folder string) string {
		return share(name,
			fmt.Sprintf("claimName: work, parameters: {container: SITE-%s, subdirectory: %q}, readers: %s",
				container, folder, ann))
	}
	s := newStoreSite(t, "moves", on("data", "one", ""))
	moved := []string{"replace PersistentVolumeClaim ann/work"}
	const effect = "leads to other data"

	assert.Empty(t, s.brief(s.agree([]string{on("data", "one", "a")}), effect), "a narrower folder is the same data")
	assert.Contains(t, s.run(s.files(on("data", "one", "b")), "plan").Stdout, "Leads to other data (1):\n"+
		"  PersistentVolumeClaim moves-ann/work: tenant moves-ann: its folder changes from /a to /b\n")
	assert.Equal(t, moved, s.brief(s.agree([]string{on("data", "two", "a")}), effect), "another container")
	assert.Equal(t, moved, s.brief(s.agree([]string{s.backend("store", "acct2")}), effect), "another account")
	s.agree([]string{strings.Replace(on("data", "two", "a"), "readers", "writers", 1)})
	assert.Equal(t, moved, s.brief(s.agree([]string{on("data", "three", "a")}), effect), "and a demotion at once")
	s.agree([]string{on("data", "two", "a")})

	s.hold("SITE-ann", "work")
	planned := s.agree([]string{s.backend("store", "acct2"), on("next", "three", "")}, s.shareNamed("data"))
	assert.Equal(t, moved, s.brief(planned, effect), "another Share takes the name")
}

func TestANameStaysWithItsShareWhileThePairIsMadeAnew(t *testing.T) {
	const names = "claimName: work, volumeName: '{tenant}-pv', "
	s := newStoreSite(t, "kept", share("owner", names+"readers: "+ann))
	s.settle(share("after-claim", "claimName: work, readers: "+ann),
		share("after-pv", "volumeName: '{tenant}-pv', readers: "+ann))
	planned := s.agree([]string{share("owner", names+"writers: "+ann)})
	assert.Equal(t, []string{"replace PersistentVolumeClaim ann/work", "update Share owner"}, s.brief(planned, ""))

	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("kept-ann", "work")}
	s.Get(claim)
	old := claim.UID
	s.Delete(claim)
	s.WaitFor(claim, func() bool { return claim.UID != old })
	assert.Equal(t, "kept-ann-pv", claim.Spec.VolumeName)
}

func TestAClaimThatIsMadeAgainHasItsPVRebound(t *testing.T) {
	s := newStoreSite(t, "rebind", share("data", "readers: "+ann))
	s.host.Stop()
	s.Delete(&corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("rebind-ann", "rebind-data")})
	s.rest()
	c := comparison{site: s, before: s.state(t), planned: s.plan(s.files(share("data", "readers: "+ann)))}
	require.Len(t, c.planned.Changes, 2)
	assert.Equal(t, "its claim was made anew", c.planned.Changes[1].Reason)
	s.host.Start()
	c.finish()
}

func TestASuccessorWithOnRequestTakesOverTheClaimsThatAreRequested(t *testing.T) {
	successor := share("new", "volumeKey: SITE-old, onRequest: true, readers: "+members)
	s := newStoreSite(t, "successor", share("old", "readers: "+members))
	s.settle(successor, `{apiVersion: orlop.dev/v1alpha1, kind: VolumeRequest,
  metadata: {namespace: SITE-ann, name: SITE-old}, spec: {share: SITE-new}}`)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("successor-ann", "successor-old")}
	s.Get(claim)
	uid := claim.UID
	planned := s.plan(s.files(s.backend("store", "acct1"), successor), s.pruning()...)
	assert.Equal(t, []string{"delete PersistentVolumeClaim bob/old"}, s.brief(planned, "withdraws access"))

	s.Delete(s.shareNamed("old"))
	s.WaitGone(s.shareNamed("old"))
	s.WaitReady(s.shareNamed("new"))
	s.Get(claim)
	assert.Equal(t, uid, claim.UID)
}

func TestAMassRemovalIsShownAsHeld(t *testing.T) {
	var tenants []string
	for i := range 13 {
		tenants = append(tenants, fmt.Sprint("SITE-t", i))
	}
	data := func(container string, tenants []string) string {
		return share("data", fmt.Sprintf("parameters: {container: SITE-%s}, readers: {namespaces: [%s]}",
			container, strings.Join(tenants, ", ")))
	}
	var namespaces []string
	for _, tenant := range tenants {
		namespaces = append(namespaces, namespace(strings.TrimPrefix(tenant, "SITE-"), ""))
	}
	s := newStoreSite(t, "mass", append(namespaces, data("one", tenants))...)
	isHeld := func(c change) bool { return c.Kind == claimKind && c.Held }
	count := func(planned plan) int {
		return len(slices.DeleteFunc(planned.Changes, func(c change) bool { return !isHeld(c) }))
	}

	assert.Equal(t, 12, count(s.agree([]string{data("one", tenants[:1])})))
	held := s.WaitReason(s.shareNamed("data"), v1alpha1.ReasonRemovalHeld)
	why := func(flags ...string) admin.Explanation {
		return decoded[admin.Explanation](s, append([]string{"why", "mass-t5/mass-data"}, flags...)...)[0]
	}
	assert.Equal(t, held.Message, why().Message)
	s.settle(data("one", tenants))

	t.Log("before a host has seen the edit, why predicts the hold that plan does, by the same flags")
	s.host.Stop()
	for _, edit := range []string{data("one", tenants[:1]), data("two", tenants)} {
		s.Apply(s.files(edit))
		for flag, want := range map[string]bool{"": true, "--removal-limit=13": false, "--removal-fraction=1": false} {
			flags := strings.Fields(flag)
			explained := why(flags...)
			assert.Equal(t, want, count(s.plan(s.files(edit), flags...)) > 0, flag)
			assert.Equal(t, want, explained.Reason == v1alpha1.ReasonRemovalHeld, flag)
			assert.Equal(t, want, strings.Contains(explained.Message, "waits for `orlop approve`"), flag)
		}
	}
	assert.Contains(t, s.Orlop("why", "mass-t5", "--removal-limit=-1").Stderr, "is negative")
	s.Apply(s.files(data("one", tenants)))
	s.host.Start()
	s.rest()

	t.Log("a withdrawal does not wait for the moves that come with it")
	assert.Equal(t, 12, count(s.agree([]string{data("two", tenants[1:])})))
	s.WaitReason(s.shareNamed("data"), v1alpha1.ReasonRemovalHeld)
}

package share_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func (s *site) waitVolumes(count int) {
	s.Eventually(func(t testbed.T) { assert.Len(t, s.volumes(t, s.name), count) })
}

func TestWithdrawalNamesThePodsThatHoldIt(t *testing.T) {
	s := newSite(t, "held")
	tenant := s.tenants(1)[0]
	s.settle("writers: " + everyone)
	volume, claim := s.pair(tenant)
	pod := s.hold(tenant)

	share := s.grant("")
	s.WaitReason(share, v1alpha1.ReasonWithdrawalPending)
	assert.Equal(t, []string{pod.Name}, share.Status.Unsettled[0].Pods)
	s.waitRefused(tenant)
	access := s.access(tenant)
	require.Len(t, access, 1)
	assert.Equal(t, []any{"write", "none", v1alpha1.ReasonWithdrawalPending, []string{pod.Name}},
		[]any{access[0].Access, access[0].Granted, access[0].Pending, access[0].Pods})

	s.Delete(pod)
	s.WaitGone(claim)
	s.WaitGone(volume)
	s.WaitReady(share)
}

// A node may still have the old PV staged, and would give a new pod that mount under the same handle.
func TestAHandleThatWasMountedIsNotUsedAgainAfterARename(t *testing.T) {
	s := newSite(t, "staged")
	tenant := s.tenants(1)[0]
	s.settle("writers: " + everyone)
	old, claim := s.pair(tenant)
	pod := s.hold(tenant)
	share := s.grant("")
	s.WaitReason(share, v1alpha1.ReasonWithdrawalPending)
	s.Delete(pod)
	s.WaitGone(old)
	s.Delete(share)
	s.WaitGone(share)

	s.WaitReady(s.Apply(s.manifest(s.name+"-v2", "volumeKey: SITE, claimName: SITE, readers: "+everyone))[0])
	volume, _ := s.replaced(claim)
	assert.Equal(t, old.Name, volume.Name)
	assert.NotEqual(t, old.Spec.CSI.VolumeHandle, volume.Spec.CSI.VolumeHandle)
}

func TestDeletePodsCannotBeDodgedByTheTenant(t *testing.T) {
	s := newSite(t, "evict")
	tenants := s.tenants(2)
	s.settle("revocation: DeletePods, writers: " + everyone)
	_, claim := s.pair(tenants[0])
	pod, bystander := s.hold(tenants[0]), s.hold(tenants[1])
	s.Get(bystander)
	s.Patch(claim,
		`{metadata: {labels: null, annotations: {orlop.dev/paused: "true",
			orlop.dev/owned-by: Share.orlop.dev/other}}}`)

	s.settle("revocation: DeletePods, writers: {namespaces: [SITE-1]}")
	s.WaitGone(pod)
	s.WaitGone(claim)
	s.unchanged(bystander)
}

func TestADemotedPVGetsReadOnlyOptionsUntilItIsReplaced(t *testing.T) {
	for name, parameters := range map[string]string{"same": "{subdirectory: old}", "moved": "{subdirectory: new}"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "demote-"+name)
			tenant := s.tenants(1)[0]
			s.settle("parameters: {subdirectory: old}, writers: " + everyone)
			volume, claim := s.pair(tenant)
			pod := s.hold(tenant)

			share := s.grant("parameters: " + parameters + ", readers: " + everyone)
			assert.Contains(t, s.WaitReason(share, v1alpha1.ReasonReplacementPending).Message, pod.Name)
			s.WaitFor(volume, func() bool { return volume.Spec.AccessModes[0] == corev1.ReadOnlyMany })
			assert.Subset(t, volume.Spec.MountOptions, []string{"-o ro", "--subdirectory=old"})
			assert.NotContains(t, volume.Spec.MountOptions, "--subdirectory=new")
			assert.Equal(t, "write", s.access(tenant)[0].Access, "the pod's mount is still writable")
			s.waitRefused(tenant)

			s.Delete(pod)
			volume, _ = s.replaced(claim)
			assert.True(t, volume.Spec.CSI.ReadOnly)
			s.WaitReady(share)
		})
	}
}

func TestDemotionDeletesPodsIfAsked(t *testing.T) {
	s := newSite(t, "demote-evict")
	tenant := s.tenants(1)[0]
	s.settle("writers: " + everyone)
	_, claim := s.pair(tenant)
	pod := s.hold(tenant)
	s.host.Stop()
	s.Patch(claim, `{metadata: {labels: {orlop.dev/managed-by: the-tenant}}}`)
	share := s.grant("demotion: DeletePods, readers: " + everyone)
	s.host.Start()
	s.WaitGone(pod)
	volume, _ := s.replaced(claim)
	assert.True(t, volume.Spec.CSI.ReadOnly)
	s.WaitReady(share)
}

func TestDemotionDeletesPodsWhileTheBackendIsOutOfReach(t *testing.T) {
	s := newSite(t, "demote-down")
	tenant := s.tenants(1)[0]
	s.settle("writers: " + everyone)
	_, claim := s.pair(tenant)
	pod := s.hold(tenant)
	s.Delete(&corev1.Secret{ObjectMeta: e2e.In(e2e.DefaultNamespace, s.name)})
	s.WaitReason(s.share(), v1alpha1.ReasonBackendNotReady)

	s.grant("demotion: DeletePods, readers: " + everyone)
	s.WaitGone(pod)
	volume, _ := s.replaced(claim)
	assert.True(t, volume.Spec.CSI.ReadOnly)
}

func TestANewNameNeverTakesAnotherTenantsPV(t *testing.T) {
	s := newSite(t, "swap")
	s.Namespace("swap-a", map[string]string{"site": s.name})
	s.Namespace("swap-a-x", map[string]string{"site": s.name})
	s.settle("volumeName: '{tenant}-x', writers: " + everyone)
	held, heldClaim := s.pair("swap-a")
	_, waiting := s.pair("swap-a-x")
	pod := s.hold("swap-a")

	share := s.grant("volumeName: '{tenant}', writers: " + everyone)
	s.WaitReason(share, v1alpha1.ReasonConflict)
	s.unchanged(held, heldClaim, waiting)

	s.Delete(pod)
	for _, old := range []*corev1.PersistentVolumeClaim{heldClaim, waiting} {
		volume, _ := s.replaced(old)
		assert.Equal(t, []string{old.Namespace, old.Namespace}, []string{volume.Name, volume.Spec.ClaimRef.Namespace})
	}
}

func TestChangesOfSourceAndNameReplaceThePair(t *testing.T) {
	s := newSite(t, "move")
	tenant := s.tenants(1)[0]
	s.settle("parameters: {container: move-old}, readers: " + everyone)
	_, claim := s.pair(tenant)

	s.settle("parameters: {container: move-new}, volumeName: 'pv-{tenant}', writers: " + everyone)
	volume, claim := s.replaced(claim)
	assert.Equal(t, []any{"pv-" + tenant, "move-new", false}, []any{
		volume.Name, container(volume), volume.Spec.CSI.ReadOnly,
	})

	s.settle("parameters: {container: move-new}, volumeName: 'pv-{tenant}', claimName: renamed, writers: " + everyone)
	s.WaitGone(claim)
	s.Get(&corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(tenant, "renamed")})
	s.waitVolumes(1)
}

func TestASelectorTypoIsHeldUntilApproved(t *testing.T) {
	s := newSite(t, "typo")
	tenants := s.tenants(12)
	s.Namespace("typo-newcomer", nil)
	s.settle("readers: " + everyone)

	typo := "readers: {selector: {matchLabels: {site: tpyo}}, namespaces: [typo-newcomer]}"
	share := s.grant(typo)
	assert.Contains(t, s.WaitReason(share, v1alpha1.ReasonRemovalHeld).Message, "orlop approve share/typo")
	s.pair("typo-newcomer") // additions go on
	assert.InDelta(t, 12, s.host.Metrics().Sum("orlop_held_removals", "name=typo"), 0)
	assert.Equal(t, v1alpha1.ReasonRemovalHeld, s.access(tenants[0])[0].Pending)
	s.WaitFor(share, func() bool { return share.Status.Bound == 1 })
	s.host.WaitIdle()

	mark := s.Mark()
	s.host.Restart()
	s.host.WaitIdle()
	assert.Empty(t, s.host.Writes(mark))
	for _, tenant := range tenants {
		s.pair(tenant)
	}

	s.settle("readers: {selector: {matchLabels: {site: typo}}, namespaces: [typo-newcomer]}")
	s.waitVolumes(13)
	assert.Contains(t, s.Orlop("approve", "share/typo").Stderr, "holds nothing")

	s.WaitReason(s.grant(typo), v1alpha1.ReasonRemovalHeld)
	assert.Contains(t, s.Orlop("approve").Stdout, "share/typo")
	assert.Contains(t, s.MustOrlop("approve", "--list"), "share/typo")
	assert.Contains(t, s.Orlop("approve", "--list", "share/typo").Stderr, "--list takes no object")
	s.waitReadiness("Share", map[string]float64{v1alpha1.ReasonRemovalHeld: 0})
	assert.Contains(t, s.Orlop("approve", "share/typo", "--id", "another").Stderr, "has changed")
	assert.Contains(t, s.MustOrlop("approve", "shares", "typo"), "removing 12 of 13 claims")
	s.waitVolumes(1)
	s.WaitReady(share)
	assert.Contains(t, s.host.Logs(), "removal approved")
}

func TestAnApprovalCoversOnlyItsOwnSet(t *testing.T) {
	s := newSite(t, "exact")
	s.tenants(12)
	s.settle("readers: " + everyone)
	s.WaitReason(s.grant("readers: {namespaces: [SITE-0]}"), v1alpha1.ReasonRemovalHeld)
	s.host.Stop()
	s.MustOrlop("approve", "share/exact")
	share := s.grant("")
	s.host.Start()
	assert.Contains(t, s.WaitReason(share, v1alpha1.ReasonRemovalHeld).Message, "12 of 12")
	s.waitVolumes(12)
}

func TestUsersOwnDeletionsAreNotHeld(t *testing.T) {
	s := newSite(t, "own")
	tenants := s.tenants(24)
	share := s.settle("perTenant: true, deletionPolicy: Delete, writers: " + everyone)
	left, _ := s.pair(tenants[0])
	for _, tenant := range tenants[:13] {
		s.Delete(&corev1.Namespace{ObjectMeta: e2e.Named(tenant)})
	}
	s.waitVolumes(11)
	s.Delete(share)
	s.WaitGone(share)
	s.waitVolumes(0)
	assert.Contains(t, storage(t).Containers(t, account), container(left), "data never goes with a tenant")
}

func TestDataGoesOnlyWithProof(t *testing.T) {
	s := newSite(t, "proof")
	tenants := s.tenants(2)
	blobs := storage(t).Client(t, account)
	deleteShare := func(spec string) []string {
		share := s.settle(spec)
		s.Delete(share)
		s.WaitGone(share)
		return storage(t).Containers(t, account)
	}
	assert.Contains(t, deleteShare("parameters: {container: proof-retained}, readers: "+everyone), "proof-retained")

	deleting := "deletionPolicy: Delete, readers: " + everyone + ", parameters: "
	assert.NotContains(t, deleteShare(deleting+"{container: proof-ours}"), "proof-ours")
	assert.Contains(t, deleteShare(deleting+"{container: proof-retained}"), "proof-retained", "another Share made it")

	_, err := blobs.CreateContainer(t.Context(), "proof-theirs", nil)
	require.NoError(t, err)
	assert.Contains(t, deleteShare(deleting+"{container: proof-theirs}"), "proof-theirs")

	s.Apply(s.manifest("proof-view", "parameters: {container: proof-used, existing: true}"))
	t.Cleanup(func() { s.Delete(&v1alpha1.Share{ObjectMeta: e2e.Named("proof-view")}) })
	assert.Contains(t, deleteShare(deleting+"{container: proof-used}"), "proof-used")

	s.Apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: proof-by-hand},
  spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany],
  storageClassName: by-hand, csi: {driver: blob.csi.azure.com, volumeHandle: by-hand,
    volumeAttributes: {containerName: proof-mounted}}}}`)
	assert.Contains(t, deleteShare(deleting+"{container: proof-mounted}"), "proof-mounted")

	s.settle("perTenant: true, deletionPolicy: Delete, writers: " + everyone)
	withdrawn, _ := s.pair(tenants[0])
	kept, _ := s.pair(tenants[1])
	left := deleteShare("perTenant: true, deletionPolicy: Delete, writers: {namespaces: [SITE-1]}")
	assert.NotContains(t, left, container(withdrawn))
	assert.NotContains(t, left, container(kept))
}

func TestABackendInUseStays(t *testing.T) {
	s := newSite(t, "inuse")
	share, backend := s.settle("readers: "+everyone), s.backendObject()
	s.WaitReady(backend)
	s.Delete(backend)
	assert.Contains(t, s.WaitReason(backend, v1alpha1.ReasonDeleting).Message, share.Name)
	s.pair(s.tenants(1)[0])
	s.Delete(share)
	s.WaitGone(backend)
}

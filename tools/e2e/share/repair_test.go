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

func TestPairComesBackOnTheSameData(t *testing.T) {
	s := newSite(t, "back")
	tenant := s.tenants(1)[0]
	s.settle("perTenant: true, writers: " + everyone)
	volume, claim := s.pair(tenant)
	data, uid := container(volume), volume.UID

	s.Delete(claim)
	volume, claim = s.replaced(claim)
	assert.Equal(t, uid, volume.UID, "a Released PV is bound again")
	s.waitEvent("ClaimRestored")

	pod := s.hold(tenant)
	s.Delete(claim)
	assert.Contains(t, s.WaitReason(s.share(), v1alpha1.ReasonReplacementPending).Message, pod.Name)
	s.Delete(pod)
	volume, claim = s.replaced(claim)

	s.Delete(volume)
	volume, claim = s.replaced(claim)
	assert.NotEqual(t, uid, volume.UID)
	assert.Equal(t, data, container(volume))

	// A PV that is forced out from under a running pod leaves its claim Lost.
	s.hold(tenant)
	uid, claimUID := volume.UID, claim.UID
	s.Delete(volume)
	s.Patch(volume, "{metadata: {finalizers: null}}")
	s.WaitFor(volume, func() bool { return volume.UID != uid && volume.Status.Phase == corev1.VolumeBound })
	volume, claim = s.pair(tenant)
	assert.Equal(t, claimUID, claim.UID)
	assert.Equal(t, data, container(volume))
}

func TestDriftIsRepairedAndOthersFieldsStay(t *testing.T) {
	s := newSite(t, "drift")
	tenant := s.tenants(1)[0]
	s.settle("claimLabels: {for: '{tenant}'}, readers: " + everyone)
	volume, claim := s.pair(tenant)
	options := volume.Spec.MountOptions

	s.Patch(volume, "{metadata: {labels: {theirs: kept}}, spec: {mountOptions: null, accessModes: [ReadWriteMany], "+
		"persistentVolumeReclaimPolicy: Delete}}")
	s.WaitFor(volume, func() bool { return volume.Spec.AccessModes[0] == corev1.ReadOnlyMany })
	assert.Equal(t, options, volume.Spec.MountOptions)
	assert.Equal(t, corev1.PersistentVolumeReclaimRetain, volume.Spec.PersistentVolumeReclaimPolicy)
	assert.Equal(t, "kept", volume.Labels["theirs"])
	assert.Equal(t, claim.UID, volume.Spec.ClaimRef.UID)

	s.Patch(claim, "{metadata: {labels: null}}")
	s.WaitFor(claim, func() bool { return claim.Labels["for"] == tenant })

	uid := claim.UID
	s.Apply(`{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: drift},
  spec: {backend: drift, capacity: 2048Gi, readers: {namespaces: [drift-0]}}}`)
	s.WaitFor(volume, func() bool { return volume.Spec.Capacity.Storage().String() == "2Ti" })
	s.WaitFor(claim, func() bool { return claim.Labels["for"] == "" })
	assert.Equal(t, uid, claim.UID, "a new capacity replaces nothing")
}

func TestAFightIsSlowedAndReported(t *testing.T) {
	s := newSite(t, "fight")
	tenant := s.tenants(1)[0]
	share := s.settle("readers: " + everyone)
	volume, _ := s.pair(tenant)
	s.Eventually(func(t testbed.T) {
		s.Patch(volume, "{spec: {mountOptions: [rw]}}")
		s.Get(share)
		require.NotEmpty(t, share.Status.Unsettled)
		assert.Equal(t, v1alpha1.ReasonContested, share.Status.Unsettled[0].Reason)
	})
}

func TestPauseStopsWrites(t *testing.T) {
	s := newSite(t, "pause")
	tenants := s.tenants(2)
	share := s.settle("readers: " + everyone)
	volume, claim := s.pair(tenants[0])

	s.Patch(share, `{metadata: {annotations: {orlop.dev/paused: "true"}}}`)
	s.WaitReason(share, v1alpha1.ReasonPaused)
	s.host.WaitIdle()
	mark := s.Mark()
	s.Delete(claim)
	s.WaitGone(s.claim(tenants[0]))
	s.host.WaitIdle()
	assert.Empty(t, s.host.Writes(mark))
	s.Patch(share, `{metadata: {annotations: {orlop.dev/paused: null}}}`)
	s.replaced(claim)

	s.Patch(volume, `{metadata: {annotations: {orlop.dev/paused: "true"}}, spec: {mountOptions: [by-hand]}}`)
	assert.Contains(t, s.WaitReason(share, v1alpha1.ReasonPaused).Message, volume.Name)
	s.Get(volume)
	assert.Equal(t, []string{"by-hand"}, volume.Spec.MountOptions)
}

func TestADeletedContainerIsMadeAgain(t *testing.T) {
	s := newSite(t, "recheck")
	tenant := s.tenants(1)[0]
	s.host.Stop()
	s.host = s.StartHost(e2e.HostOptions{Args: []string{"--check-interval", "1s"}})
	s.settle("perTenant: true, writers: " + everyone)
	volume, claim := s.pair(tenant)

	_, err := storage(t).Client(t, account).DeleteContainer(t.Context(), container(volume), nil)
	require.NoError(t, err)
	assert.Contains(t, s.waitEvent("VolumeRecreated"), container(volume))
	assert.Contains(t, storage(t).Containers(t, account), container(volume))
	s.unchanged(volume, claim)
}

func TestReleaseLeavesEverythingAndCanBeUndone(t *testing.T) {
	s := newSite(t, "letgo")
	tenant := s.tenants(1)[0]
	spec := "perTenant: true, writers: " + everyone
	share := s.settle(spec)
	_, claim := s.pair(tenant)
	uid := claim.UID

	assert.Contains(t, s.MustOrlop("release", "share/letgo"), "persistentvolumeclaim/letgo in "+tenant)
	s.Delete(share)
	s.WaitGone(share)
	s.host.WaitIdle()
	volume, claim := s.pair(tenant)
	assert.Empty(t, volume.Labels)
	assert.Empty(t, claim.Labels)
	assert.NotContains(t, volume.Annotations, v1alpha1.AnnotationOwner)

	s.settle(spec)
	volume, claim = s.pair(tenant)
	assert.Equal(t, uid, claim.UID)
	assert.Equal(t, "orlop", volume.Labels[v1alpha1.LabelManagedBy])
}

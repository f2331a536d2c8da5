package compat_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// heldShare loses all its tenants before the upgrade, which the brake holds.
const heldShare = "survey"

func TestUpgrade(t *testing.T) {
	t.Parallel()
	eachVersion(t, func(t *testing.T, old version) {
		t.Log("The release sets up a site, and backs it up.")
		s := newSite(t, old)
		s.startTenantPod()
		s.holdRemoval()
		saved := s.backUp("released")
		s.host.WaitIdle()
		before, hashes, metrics := s.snapshot(), s.templateHashes(), servedMetrics(s.host.Metrics())
		requireEveryMetric(t, old, metrics)
		s.array.ResetStats()

		t.Log("Today's host and plugins take over, disturb nothing, and restore the backup.")
		s.switchTo(today(t), today(t))
		reportBreaks(t, differences(before, s.snapshot()))
		for name, hash := range s.templateHashes() {
			if was, existed := hashes[name]; existed {
				assert.Equal(t, was, hash, "the template hash of %s", name)
			}
		}
		reportBreaks(t, metricBreaks(metrics, servedMetrics(s.host.Metrics())))
		s.assertRestores("released", saved)

		t.Log("The release's plugins serve today's host.")
		s.switchTo(today(t), old)
		reportBreaks(t, differences(before, s.snapshot()))
		s.addTenant()
		s.demoteWriter()
		s.editDriver()
		s.assertRestores("mixed", s.backUp("mixed"))
		changed := strings.Join(differences(before, s.snapshot()), "\n")
		for _, name := range []string{"Claim intake/census", "DaemonSet orlop-system/", "Pod orlop-system/"} {
			assert.Contains(t, changed, name, "a snapshot must show what these edits did")
		}

		t.Log("With today's plugins again, what was held goes ahead once it is approved.")
		s.host.WaitIdle()
		before = s.snapshot()
		s.switchTo(today(t), today(t))
		reportBreaks(t, differences(before, s.snapshot()))
		s.approveRollouts()
		s.assertPinnedDriverCanStart()
		s.MustOrlop("approve", "share/"+heldShare)
		s.WaitGone(&corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("economics", heldShare)})

		t.Log("The release reads today's backup, and gives no claim more than it had.")
		s.backUp("today")
		s.assertReadsNoFolderTooWide(old, "today-folder")

		require.NotEmpty(t, s.array.Calls())
		assert.False(t, slices.ContainsFunc(s.array.Calls(), arraysim.Call.IsWrite), "the array's host was rewritten")
	})
}

func (s *site) startTenantPod() {
	pod := &corev1.Pod{ObjectMeta: e2e.In("ingest", "loader"), Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "load", Image: "example.test/load:1"}},
		Volumes: []corev1.Volume{{Name: "census", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "census"},
		}}},
	}}
	s.Create(pod)
	s.WaitFor(pod, func() bool { return pod.Status.Phase == corev1.PodRunning })
}

func (s *site) holdRemoval() {
	share := &v1alpha1.Share{ObjectMeta: e2e.Named(heldShare)}
	s.Patch(share, `{spec: {readers: {namespaces: [nobody]}}}`)
	s.WaitReason(share, v1alpha1.ReasonRemovalHeld)
}

func (s *site) addTenant() {
	s.Namespace("climate", map[string]string{"team": "analysts"})
	assert.True(s.t, s.boundVolume("climate", "census").Spec.CSI.ReadOnly)
	container, _ := s.folderOf("climate", "scratch")
	assert.Contains(s.t, s.azurite.Containers(s.t, account), container)
}

func (s *site) demoteWriter() {
	writable := s.boundVolume("intake", "census")
	require.False(s.t, writable.Spec.CSI.ReadOnly)
	share := &v1alpha1.Share{ObjectMeta: e2e.Named("census")}
	s.Patch(share, `{spec: {writers: {namespaces: [ingest]}, readers: {namespaces: [intake]}}}`)

	readOnly := []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("intake", "census")}
	s.WaitFor(claim, func() bool { return slices.Equal(claim.Spec.AccessModes, readOnly) })
	volume := s.boundVolume("intake", "census")
	assert.Equal(s.t, readOnly, volume.Spec.AccessModes)
	assert.True(s.t, volume.Spec.CSI.ReadOnly)
	assert.Subset(s.t, volume.Spec.MountOptions, s.boundVolume("health", "census").Spec.MountOptions, "as a reader's")
	assert.Equal(s.t, "census", volume.Spec.CSI.VolumeAttributes["containerName"])
	s.WaitReady(share)
}

const driver = "rbd.csi.ceph.com"

func (s *site) editDriver() {
	source := e2e.Object("csi.ceph.io/v1", "Driver", e2e.DefaultNamespace, driver)
	s.Patch(source, `{spec: {log: {verbosity: 4}}}`)
	nodePlugin := &appsv1.DaemonSet{ObjectMeta: e2e.In(e2e.DefaultNamespace, driver+"-nodeplugin")}
	s.WaitFor(nodePlugin, func() bool {
		return slices.Contains(nodePlugin.Spec.Template.Spec.Containers[0].Args, "--v=4")
	})
	s.WaitReady(source)
}

// approveRollouts lets the templates in [correctedTemplates] through.
func (s *site) approveRollouts() {
	for _, owner := range s.owners() {
		if readyReason(owner) != v1alpha1.ReasonRolloutHeld {
			continue
		}
		held := s.snapshot()
		s.MustOrlop("approve", strings.ToLower(owner.GetKind())+"/"+owner.GetName(), "-n", owner.GetNamespace())
		s.WaitReady(owner)
		assert.NotEmpty(s.t, differences(held, s.snapshot()), "no workload of %s has rolled", describe(owner))
	}
}

func (s *site) assertPinnedDriverCanStart() {
	nodePlugin := &appsv1.DaemonSet{ObjectMeta: e2e.In(e2e.DefaultNamespace, "pinned.cephfs.csi.ceph.com-nodeplugin")}
	s.Get(nodePlugin)
	assert.NotContains(s.t, nodePlugin.Spec.Template.Spec.Containers[0].Args, "--enable-fencing=false")
}

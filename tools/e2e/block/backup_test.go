package block_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// vault lasts as long as the Backups in it.
var vault = e2e.Once(testbed.TempDir)

// backUp saves tenant a, and returns the problems.
func (s *site) backUp(name string, want v1alpha1.Phase) string {
	s.t.Helper()
	backup := &v1alpha1.Backup{ObjectMeta: e2e.Named(name)}
	s.Apply(fmt.Sprintf("{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: %s}, "+
		"spec: {backend: vault, includeNamespaces: [%s-a]}}", name, s.name))
	s.WaitFor(backup, func() bool { return backup.Status.Phase.Final() })
	require.Equal(s.t, want, backup.Status.Phase, "%+v", backup.Status)
	return fmt.Sprint(backup.Status.Problems)
}

func (s *site) restore(name, spec string, want v1alpha1.Phase) string {
	s.t.Helper()
	restore := &v1alpha1.Restore{ObjectMeta: e2e.Named(name)}
	s.Apply(fmt.Sprintf("{apiVersion: orlop.dev/v1alpha1, kind: Restore, metadata: {name: %s}, "+
		"spec: {backupName: saved, %s}}", name, spec))
	s.WaitFor(restore, func() bool { return restore.Status.Phase.Final() })
	require.Equal(s.t, want, restore.Status.Phase, "%+v", restore.Status)
	return fmt.Sprint(restore.Status.Problems)
}

// The snapshot programs are real. A driver that keeps folders stands in for IBM's.
func TestAVolumeIsSavedAsASnapshotAndRestoredWithItsParameters(t *testing.T) {
	s := newSite(t, "snap", arraysim.Options{})
	s.Apply(fmt.Sprintf("{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: vault}, "+
		`spec: {provider: bucket, config: {url: "file://%s"}}}`, vault(t)))
	const spec = "perTenant: true, capacity: 2Gi, parameters: {pool: p1, spaceEfficiency: thin, fsType: xfs}, "
	s.WaitReady(s.share(spec + toBoth))
	assert.Contains(t, s.backUp("unsaved", v1alpha1.PhasePartiallyFailed), "has no VolumeSnapshotClass")

	driver, original := csi.NewStandIn(t, "block.csi.ibm.com"), s.bound("a")
	driver.Attach(t, s.Env)
	folder := driver.AddVolume(t, original.Spec.CSI.VolumeHandle, 2*gib)
	testbed.WriteFile(t, folder, "ledger", []byte("then"))
	s.backUp("saved", v1alpha1.PhaseCompleted)
	testbed.WriteFile(t, folder, "ledger", []byte("now"))
	requireCopy := func(namespace, name string) {
		dir := driver.ClaimDir(s.Env, namespace, name)
		data, err := os.ReadFile(filepath.Join(dir, "ledger"))
		require.NoError(t, err)
		assert.Equal(t, "then", string(data))
		assert.Equal(t, map[string]string{
			"pool": "p1", "SpaceEfficiency": "thin",
		}, driver.Parameters(filepath.Base(dir)))
		volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(filepath.Base(dir))}
		s.Get(volume)
		assert.Equal(t, "xfs", volume.Spec.CSI.FSType)
		assert.Equal(t, original.Spec.CSI.ControllerPublishSecretRef, volume.Spec.CSI.ControllerPublishSecretRef)
		assert.Equal(t, original.Spec.AccessModes, volume.Spec.AccessModes)
		assert.Equal(t, "2Gi", volume.Spec.Capacity.Storage().String())
	}

	preview := s.MustOrlop("restore", "create", "look", "--from-backup", "saved", "--namespace-mappings", "snap-a:look",
		"--dry-run")
	assert.Contains(t, preview, "from the snapshot")
	s.restore("copy", "namespaceMapping: {snap-a: snap-copy}", v1alpha1.PhaseCompleted)
	requireCopy("snap-copy", "snap")
	assert.Contains(t, s.restore("in-place", "", v1alpha1.PhaseCompleted), "with the data as it is now")
	assert.Contains(t, s.restore("overwrite", "dataPolicy: Overwrite", v1alpha1.PhasePartiallyFailed), "cannot write")
	assert.Contains(t, s.restore("to-b", "namespaceMapping: {snap-a: snap-b}", v1alpha1.PhasePartiallyFailed),
		"cannot fill")

	t.Log("once the volume is lost, no restore in place claims to have brought it back")
	require.NoError(t, s.array.RemoveVolume(uidOf(original)))
	s.recheck()
	s.Eventually(func(t testbed.T) {
		handles := s.Kubectl("get", "pv", "-o", "jsonpath={..volumeHandle}")
		assert.NotContains(t, handles.Stdout, uidOf(original))
	})
	assert.Contains(t, s.restore("lost", "", v1alpha1.PhasePartiallyFailed), "has been made anew")
	s.restore("beside", "resourcePrefix: old-", v1alpha1.PhaseCompleted)
	s.host.WaitIdle()
	requireCopy("snap-a", "old-snap")

	t.Log("a tenant that has lost its access gets no copy")
	s.WaitReady(s.share(spec + "writers: {namespaces: [$-b]}"))
	assert.Contains(t, s.restore("withdrawn", "resourcePrefix: late-", v1alpha1.PhaseCompleted), "no longer grants it")
	assert.NotContains(t, s.Kubectl("get", "pvc", "-n", "snap-a").Stdout, "late-snap")
}

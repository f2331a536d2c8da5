package backup_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func (s *site) textIn(namespace, claim, file string) string {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(driver(s.t).ClaimDir(s.Env, namespace, claim), file))
	require.NoError(s.t, err)
	return string(data)
}

// These take turns, since each steers the one driver or counts its snapshots.
func TestSnapshots(t *testing.T) {
	t.Parallel()
	t.Run("one outlives its namespace, and goes with its backup", snapshotOutlivesItsNamespace)
	t.Run("errors are retried until the timeout", snapshotErrorsAreRetried)
	t.Run("one that is cut has its own time to become ready, and keeps its node", slowSnapshotIsKept)
	t.Run("a user's own comes back with its data", usersSnapshotComesBack)
}

func snapshotOutlivesItsNamespace(t *testing.T) {
	s, disks := newSite(t, "snap"), driver(t)
	s.apply(csiClaim)
	volume, before := disks.ClaimDir(s.Env, "snap", "data"), disks.Snapshots()
	testbed.WriteFile(t, volume, "file", []byte("then"))
	s.pod("db", "annotations: {post.hook.backup.velero.io/command: thaw}")

	disks.HoldReadiness(true)
	backup := s.startBackup("snap", "snap", "")
	s.WaitFor(backup, func() bool { return backup.Status.Stage == v1alpha1.StageResources })
	assert.Equal(t, []string{"app: thaw"}, commands(node(t), "snap"),
		"the thaw follows the cut, and does not wait for readiness")
	assert.NoFileExists(t, s.file("snap", "orlop-backup.json"))
	disks.HoldReadiness(false)
	s.ends(backup, &backup.Status.RunStatus, v1alpha1.PhaseCompleted)

	testbed.WriteFile(t, volume, "file", []byte("now"))
	inPlace := s.restore("snap-in-place", "backupName: snap, existingResourcePolicy: update", v1alpha1.PhaseCompleted)
	assert.Contains(t, problems(inPlace.Status.RunStatus), "never overwrites data")
	assert.Equal(t, "now", s.textIn("snap", "data", "file"))

	namespace := &corev1.Namespace{ObjectMeta: e2e.Named("snap")}
	s.Delete(namespace)
	s.WaitGone(namespace)
	s.copyTo("snap-copy", "snap", "", v1alpha1.PhaseCompleted)
	assert.Equal(t, "then", s.textIn("snap-copy", "data", "file"))

	s.MustOrlop("backup", "delete", "snap")
	assert.Equal(t, before, disks.Snapshots())
	assert.Empty(t, s.Kubectl("get", "volumesnapshots,volumesnapshotcontents,volumebackups", "-A", "-l",
		"orlop.dev/backup=snap", "-o", "name").Stdout)
	assert.Equal(t, "then", s.textIn("snap-copy", "data", "file"))
}

func snapshotErrorsAreRetried(t *testing.T) {
	s, disks := newSite(t, "flaky"), driver(t)
	s.apply(csiClaim)
	disks.ClaimDir(s.Env, "flaky", "data")
	disks.FailSnapshots(errors.New("the array is busy"))
	defer disks.FailSnapshots(nil)

	patient := s.startBackup("flaky-1", "flaky", "")
	s.Eventually(func(t testbed.T) {
		assert.Contains(t, s.For(t).Orlop("backup", "describe", "flaky-1").Stdout, "the array is busy")
	})
	hasty := s.backup("flaky-2", "timeout: 1s", v1alpha1.PhasePartiallyFailed)
	assert.Contains(t, problems(hasty.Status.RunStatus),
		"flaky/data: save its data: its snapshot is not ready after 1s")
	disks.FailSnapshots(nil)
	s.ends(patient, &patient.Status.RunStatus, v1alpha1.PhaseCompleted)
}

func slowSnapshotIsKept(t *testing.T) {
	s, disks := newSite(t, "slow"), driver(t)
	s.apply(csiClaim)
	disks.ClaimDir(s.Env, "slow", "data")
	disks.HoldReadiness(true)
	defer disks.HoldReadiness(false)
	backup := s.startBackup("slow", "slow", "timeout: 10s")
	s.WaitFor(backup, func() bool { return backup.Status.Stage == v1alpha1.StageResources })
	// The snapshot-controller does this for a driver that keeps snapshots on nodes.
	const onNode = "snapshot.storage.kubernetes.io/managed-by=node-1"
	require.Zero(t, s.Kubectl("label", "volumesnapshotcontents", "-l", "orlop.dev/backup=slow", onNode).Code)

	// This one ends only once the first has outlasted its timeout.
	hasty := s.backup("slow-2", "snapshotReadyTimeout: 12s", v1alpha1.PhasePartiallyFailed)
	assert.Contains(t, problems(hasty.Status.RunStatus), "is cut, and not ready after 12s")
	disks.HoldReadiness(false)
	s.ends(backup, &backup.Status.RunStatus, v1alpha1.PhaseCompleted)

	contents := &unstructured.UnstructuredList{}
	contents.SetAPIVersion("snapshot.storage.k8s.io/v1")
	contents.SetKind("VolumeSnapshotContentList")
	selector, err := labels.Parse(onNode)
	require.NoError(t, err)
	labelled := client.MatchingLabelsSelector{Selector: selector}
	seen, err := s.Client.Watch(t.Context(), contents, labelled, e2e.FromCache())
	require.NoError(t, err)
	defer seen.Stop()
	s.copyTo("slow-copy", "slow", "", v1alpha1.PhaseCompleted)
	for deadline := time.After(testbed.Patience); ; {
		select {
		case event := <-seen.ResultChan():
			if strings.HasPrefix(event.Object.(client.Object).GetName(), "orlop-") {
				return
			}
		case <-deadline:
			require.FailNow(t, "the imported content has no label for its node")
		}
	}
}

func usersSnapshotComesBack(t *testing.T) {
	s, disks := newSite(t, "keepsake"), driver(t)
	s.apply(csiClaim)
	disks.ClaimDir(s.Env, "keepsake", "data")
	s.apply(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: mine, namespace: $NS},
  spec: {volumeSnapshotClassName: %s, source: {persistentVolumeClaimName: data}}}`, csi.SnapshotClass)
	awaitReady := func(namespace string) {
		mine := e2e.Object("snapshot.storage.k8s.io/v1", "VolumeSnapshot", namespace, "mine")
		s.WaitFor(mine, func() bool {
			status, _ := mine.Object["status"].(map[string]any)
			return status["readyToUse"] == true
		})
	}
	awaitReady("keepsake")
	before := disks.Snapshots()
	s.backup("keepsake", "enableVolumeBackup: false", v1alpha1.PhaseCompleted)
	restore := s.copyTo("keepsake-copy", "keepsake", "", v1alpha1.PhaseCompleted)
	awaitReady("keepsake-copy")
	assert.Equal(t, before, disks.Snapshots(), "no new snapshot was taken in its name")
	assert.Contains(t, problems(restore.Status.RunStatus), "keepsake-copy/data: restore: it gets a new, empty volume")
}

func TestCopyNeverReachesTheOriginalsContainer(t *testing.T) {
	t.Parallel()
	s, blobs := newSite(t, "twin"), map[string]string{"report": "v1"}
	s.blobBackend(storage(t).Endpoint(account))
	s.share(blobs)
	backup := s.backup("twin", "", v1alpha1.PhaseCompleted)
	assert.Equal(t, v1alpha1.DataProgress{TotalBytes: 2, BytesDone: 2}, backup.Status.Progress.DataProgress)
	assert.Equal(t, "v1", string(untar(t,
		[]byte(s.MustOrlop("backup", "download", "twin", "--volume", "twin/files", "-o", "-")))["report"]))
	s.share(map[string]string{"report": "v2"})

	// The Share chooses its writers by a label that the copy would have too.
	restore := s.copyTo("twin-copy", "twin", "", v1alpha1.PhaseCompleted)
	assert.Contains(t, problems(restore.Status.RunStatus), "the label site is left off")
	require.NotEqual(t, "twin-files", s.container("twin-copy"))
	assert.Equal(t, blobs, s.blobs(s.container("twin-copy")))
	files := claim("twin-copy", "files")
	s.Get(files)
	share := &v1alpha1.Share{ObjectMeta: e2e.Named(filepath.Base(files.Annotations[v1alpha1.AnnotationOwner]))}
	s.WaitReady(share)
	assert.Equal(t, v1alpha1.DeletionPolicyRetain, share.Spec.DeletionPolicy)

	s.Patch(&v1alpha1.Share{ObjectMeta: e2e.Named("twin")}, "spec: {writers: {namespaces: [twin-named]}}")
	assert.Contains(t, s.copyTo("twin-named", "twin", "", v1alpha1.PhaseFailed).Status.FailureReason,
		"would write to the original's data")
	assert.False(t, s.exists(&corev1.Namespace{ObjectMeta: e2e.Named("twin-named")}))

	inPlace := s.restore("twin-in-place", "backupName: twin", v1alpha1.PhaseCompleted)
	assert.Contains(t, problems(inPlace.Status.RunStatus), "Share twin grants it")
	assert.Equal(t, map[string]string{"report": "v2"}, s.blobs("twin-files"))
}

func TestRetainedVolume(t *testing.T) {
	t.Parallel()
	s := newSite(t, "static")
	s.apply(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: static}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: static,
    persistentVolumeReclaimPolicy: Retain, hostPath: {path: /srv}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: $NS}
spec: {storageClassName: static, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`)
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named("static")}
	bindThenRelease := func(namespace string) {
		data := claim(namespace, "data")
		s.WaitFor(data, func() bool { return data.Status.Phase == corev1.ClaimBound })
		assert.Equal(t, "static", data.Spec.VolumeName)
		if !s.exists(&v1alpha1.Backup{ObjectMeta: e2e.Named("static")}) {
			assert.Contains(t, problems(s.backup("static", "", v1alpha1.PhaseCompleted).Status.RunStatus),
				"not a CSI volume")
		}
		s.Delete(data)
		s.WaitFor(volume, func() bool { return volume.Status.Phase == corev1.VolumeReleased })
	}
	bindThenRelease("static")

	s.copyTo("static-copy", "static", "", v1alpha1.PhaseCompleted)
	copied := claim("static-copy", "data")
	s.Get(copied)
	assert.Empty(t, copied.Spec.VolumeName, "a copy does not get the original's volume")
	s.Delete(copied)

	s.restore("static-back", "backupName: static", v1alpha1.PhaseCompleted)
	bindThenRelease("static")

	s.Delete(volume)
	s.WaitGone(volume)
	s.copyTo("static-moved", "static", "", v1alpha1.PhaseCompleted)
	bindThenRelease("static-moved")
}

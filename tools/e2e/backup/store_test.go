package backup_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed/s3server"
)

const note = "{apiVersion: v1, kind: ConfigMap, metadata: {name: note, namespace: $NS}, data: {text: kept}}"

func (s *site) read(backup, name string) []byte {
	s.t.Helper()
	data, err := os.ReadFile(s.file(backup, name))
	require.NoError(s.t, err)
	return data
}

func (s *site) write(backup, name string, data []byte) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(s.file(backup, name), data, 0o600))
}

// putEntry repacks a tarball with one entry added or replaced, and corrects the manifest.
func (s *site) putEntry(backup, name string, content []byte) {
	s.t.Helper()
	var plain, packed bytes.Buffer
	entries := tar.NewWriter(&plain)
	files := untar(s.t, s.read(backup, backup+".tar.gz"))
	files[name] = content
	for name, content := range files {
		require.NoError(s.t, entries.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := entries.Write(content)
		require.NoError(s.t, err)
	}
	require.NoError(s.t, entries.Close())
	zipper := gzip.NewWriter(&packed)
	_, err := zipper.Write(plain.Bytes())
	require.NoError(s.t, err)
	require.NoError(s.t, zipper.Close())

	var manifest map[string]any
	require.NoError(s.t, json.Unmarshal(s.read(backup, "orlop-backup.json"), &manifest))
	sum := sha256.Sum256(packed.Bytes())
	manifest["objects"] = v1alpha1.StoredFile{
		Name: backup + ".tar.gz", Size: int64(packed.Len()), ExpandedSize: int64(plain.Len()),
		SHA256: hex.EncodeToString(sum[:]),
	}
	text, err := json.Marshal(manifest)
	require.NoError(s.t, err)
	s.write(backup, backup+".tar.gz", packed.Bytes())
	s.write(backup, "orlop-backup.json", text)
}

func TestDamagedBackupIsRefusedBeforeAnythingIsRestored(t *testing.T) {
	t.Parallel()
	s := newSite(t, "damage")
	s.apply(note)
	s.blobBackend(storage(t).Endpoint(account))
	s.share(map[string]string{"blob": "x"})
	s.backup("damage", "", v1alpha1.PhaseCompleted)
	const tarball, volume, manifest = "damage.tar.gz", "volumes/damage/files/data.tar.gz", "orlop-backup.json"
	sound := map[string][]byte{
		tarball: s.read("damage", tarball), volume: s.read("damage", volume), manifest: s.read("damage", manifest),
	}
	halve := func(name string) func() { return func() { s.write("damage", name, sound[name][:len(sound[name])/2]) } }
	for _, c := range []struct {
		name, message string
		damage        func()
	}{
		{"truncated", "truncated", halve(tarball)},
		{"volume", "data.tar.gz is truncated", halve(volume)},
		{"manifest", "orlop-backup.json", halve(manifest)},
		{"altered", "altered", func() {
			data := bytes.Clone(sound[tarball])
			data[len(data)/2] ^= 1
			s.write("damage", tarball, data)
		}},
		{"escape", "leaves the archive", func() { s.putEntry("damage", "resources/../../outside.json", []byte("{}")) }},
		{"huge", "past the limit", func() {
			s.putEntry("damage", "resources/configmaps/namespaces/damage/huge.json", make([]byte, 16<<20+1))
		}},
	} {
		c.damage()
		restore := s.copyTo("damage-"+c.name, "damage", "", v1alpha1.PhaseFailed)
		assert.Contains(t, s.WaitReason(restore, v1alpha1.ReasonArchiveDamaged).Message, c.message)
		assert.False(t, s.exists(&corev1.Namespace{ObjectMeta: e2e.Named("damage-" + c.name)}), c.name)
		verified := s.Orlop("backup", "verify", "damage")
		assert.Equal(t, 1, verified.Code)
		assert.Contains(t, verified.Stderr, c.message)
		for name, data := range sound {
			s.write("damage", name, data)
		}
	}
	s.MustOrlop("backup", "verify", "damage")
}

func TestFailingStoreDamagesNoEarlierBackup(t *testing.T) {
	s, g := gatewaySite(t, "full")
	s.apply(note)
	first := s.startBackup("full-1", "full-blobs", "")
	s.ends(first, &first.Status.RunStatus, v1alpha1.PhaseCompleted)
	stored := s.blobs("full-store")

	g.refusal.Store(http.StatusInsufficientStorage)
	second := s.startBackup("full-2", "full-blobs", "timeout: 2s")
	s.ends(second, &second.Status.RunStatus, v1alpha1.PhaseFailed)
	assert.Contains(t, second.Status.FailureReason, "write backups/full-2/full-2.tar.gz to Backend full-blobs")
	s.WaitFor(second, func() bool { return len(second.Finalizers) == 0 })
	assert.Equal(t, stored, s.blobs("full-store"), "the failed backup left nothing, and changed nothing")

	third := s.startBackup("full-3", "full-blobs", "")
	s.WaitReason(third, v1alpha1.ReasonRetrying)
	g.refusal.Store(0)
	s.ends(third, &third.Status.RunStatus, v1alpha1.PhaseCompleted)
}

func TestUnreachableStoreIsWaitedFor(t *testing.T) {
	s := newSite(t, "away")
	first := s.backup("away-1", "", v1alpha1.PhaseCompleted)
	require.NoError(t, os.Rename(s.dir, s.dir+".gone"))
	second := s.startBackup("away-2", "away", "")
	s.WaitReason(second, v1alpha1.ReasonRetrying)
	s.WaitReady(first)
	require.NoError(t, os.Rename(s.dir+".gone", s.dir))
	s.ends(second, &second.Status.RunStatus, v1alpha1.PhaseCompleted)
	s.MustOrlop("backup", "verify", "away-1")
}

func TestTheStoreIsTheRecord(t *testing.T) {
	t.Parallel()
	s := newSite(t, "record")
	s.apply(note)
	backup := s.backup("record", "", v1alpha1.PhaseCompleted)
	stored, uid := s.read("record", "record.tar.gz"), backup.UID
	store := &v1alpha1.Backend{ObjectMeta: e2e.Named("record")}

	// Paused, the store is not synced, so the name stays free for another Backup.
	s.Patch(store, `metadata: {annotations: {orlop.dev/paused: "true"}}`)
	s.WaitReason(store, v1alpha1.ReasonPaused)
	s.Delete(backup)
	s.WaitGone(backup)
	assert.Contains(t, s.MustOrlop("backup", "list", "--backend", "record"), "Completed")
	twin := s.backup("record", "", v1alpha1.PhaseFailed)
	s.WaitReason(twin, v1alpha1.ReasonNameTaken)
	s.copyTo("record-copy", "record", "", v1alpha1.PhaseCompleted)
	s.MustOrlop("backup", "delete", "record")
	assert.Equal(t, stored, s.read("record", "record.tar.gz"),
		"neither deleting the object nor its failed twin touched the archive")

	s.Patch(store, `{metadata: {annotations: null}, spec: {readOnly: true}}`)
	backup = &v1alpha1.Backup{ObjectMeta: e2e.Named("record")}
	s.WaitReady(backup)
	assert.Equal(t, string(uid), backup.Annotations[v1alpha1.AnnotationImported])
	s.WaitReason(s.backup("record-2", "", v1alpha1.PhaseFailed), v1alpha1.ReasonReadOnly)
	assert.Contains(t, s.Orlop("backup", "delete", "record").Stderr, "read-only")
	s.copyTo("record-other", "record", "", v1alpha1.PhaseCompleted)

	path := filepath.Join(t.TempDir(), "out.tar.gz")
	s.MustOrlop("backup", "download", "record", "-o", path)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	assert.Contains(t, s.Orlop("backup", "download", "record", "-o", path).Stderr, "--force")

	s.Patch(store, `spec: {readOnly: false}`)
	s.MustOrlop("backup", "delete", "record")
	assert.NoFileExists(t, s.file("record", "orlop-backup.json"))
	assert.False(t, s.exists(backup))
}

func TestS3Store(t *testing.T) {
	s3server.Need(t)
	t.Parallel()
	s, server := newSite(t, "s3"), s3server.Start(t)
	s.apply(note)
	s.Create(&corev1.Secret{ObjectMeta: e2e.In("orlop-system", "s3"), StringData: server.Credentials})
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: s3-bucket},
  spec: {provider: bucket, secretRef: {namespace: orlop-system, name: s3}, config: {url: %q}}}`,
		server.CreateBucket(t, "vault"))
	t.Cleanup(func() { s.Delete(&v1alpha1.Backend{ObjectMeta: e2e.Named("s3-bucket")}) })

	s.MustOrlop("backup", "create", "s3", "--backend", "s3-bucket", "--include-namespaces", "s3", "--wait")
	s.copyTo("s3-copy", "s3", "", v1alpha1.PhaseCompleted)
	copied := configMap("s3-copy", "note")
	s.Get(copied)
	assert.Equal(t, "kept", copied.Data["text"])
	s.MustOrlop("backup", "delete", "s3")
	assert.NotContains(t, s.MustOrlop("backup", "list", "--backend", "s3-bucket"), "s3")
}

// resync has a store read at once, as any edit of its Backend does.
func (s *site) resync(backend string) {
	s.t.Helper()
	s.Patch(&v1alpha1.Backend{ObjectMeta: e2e.Named(backend)}, "metadata: {annotations: {sync: "+rand.Text()+"x}}")
}

func TestADamagedBackupDoesNotStayReady(t *testing.T) {
	t.Parallel()
	s := newSite(t, "worn")
	backup := s.backup("worn", "", v1alpha1.PhaseCompleted)
	sound := s.read("worn", "worn.tar.gz")
	s.write("worn", "worn.tar.gz", sound[1:])
	s.resync("worn")
	assert.Contains(t, s.WaitReason(backup, v1alpha1.ReasonArchiveDamaged).Message, "worn.tar.gz has")
	s.write("worn", "worn.tar.gz", sound)
	s.resync("worn")
	s.WaitReady(backup)
}

func TestArchivedAndSnapshottedBlobsBreakNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "cold")
	s.blobBackend(storage(t).Endpoint(account))
	for _, name := range []string{"cold-1", "cold-2"} {
		s.MustOrlop("backup", "create", name, "--backend", "cold-blobs", "--include-namespaces", "cold", "--wait")
	}
	for _, file := range []string{"owner.json", "orlop-backup.json", "cold-1.tar.gz"} {
		_, err := s.blob("cold-store", "backups/cold-1/"+file).SetTier(t.Context(), blob.AccessTierArchive, nil)
		require.NoError(t, err)
	}
	_, err := s.blob("cold-store", "backups/cold-2/cold-2.tar.gz").CreateSnapshot(t.Context(), nil)
	require.NoError(t, err)

	listed := s.Orlop("backup", "list", "--backend", "cold-blobs")
	assert.Regexp(t, `(?s)cold-2 .*Completed.*cold-1 .*Unreadable`, listed.Stdout)
	assert.Contains(t, listed.Stderr, "move the blob out of the archive tier")
	s.MustOrlop("backup", "delete", "cold-1", "cold-2")
	assert.Empty(t, s.blobs("cold-store"))
}

func TestDeletionTakesAKilledUploadAlong(t *testing.T) {
	t.Parallel()
	s := newSite(t, "stub")
	s.backup("stub", "", v1alpha1.PhaseCompleted)
	require.NoError(t, os.MkdirAll(s.file("stub", "volumes/a/b"), 0o700))
	s.write("stub", "volumes/a/b/data.tar.gz.18c0000000000001.tmp", []byte("secret"))
	s.MustOrlop("backup", "delete", "stub")
	assert.NoDirExists(t, s.file("stub", ""))
}

func TestABackupInTheClearSaysSoInAStoreThatHadAKey(t *testing.T) {
	t.Parallel()
	s := newSite(t, "keyless")
	assert.NotContains(t, problems(s.backup("keyless-1", "", v1alpha1.PhaseCompleted).Status.RunStatus), "clear")
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "recipient.txt"), []byte("age1example\n"), 0o600))
	assert.Regexp(t, `it is in the clear, since Backend keyless has no repository.*age1example`,
		problems(s.backup("keyless-2", "", v1alpha1.PhaseCompleted).Status.RunStatus))
}

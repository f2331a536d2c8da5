package node_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/sandbox"
)

const (
	completed = v1alpha1.PhaseCompleted
	partly    = v1alpha1.PhasePartiallyFailed

	// oddName means something to a shell, to the kubelet and to restic's patterns.
	oddName    = `reports/-a [1]*"$(RESTIC_PASSWORD)" ü.txt`
	firstState = `cd /data; mkdir reports; head -c 3000000 /dev/urandom > large; head -c 1000000 /dev/urandom > passing
echo plain-content > '` + oddName + `'; echo other > reports/other; : > empty`
	ownersAndLinks = `cd /data; chown 1001:1002 . large; chmod 2750 . reports; chmod 4700 large; chmod 0 empty
ln -s large link; ln reports/other hard; touch -d '2020-02-03 04:05:06' large`
	secondState = `cd /data; rm passing; echo new > reports/new; echo changed later > '` + oddName + `'`
)

func untar(t *testing.T, zipped, name string) string {
	cmd := exec.Command("tar", "-xzO", name)
	cmd.Stdin = strings.NewReader(zipped)
	result := e2e.Exec(t, cmd)
	require.Zero(t, result.Code, result.Stderr)
	return result.Stdout
}

func TestEachStateOfAShareAndAClaimComesBack(t *testing.T) {
	t.Parallel()
	v := newVault(t, "shop")
	driver, shop, reader := folders(t), v.name, v.Namespace(v.name+"-reader", nil).Name
	share := v.Share("files", "{writers: {namespaces: [%s]}, readers: {namespaces: [%s]}}", shop, reader)
	v.Create(&corev1.Secret{ObjectMeta: e2e.In(shop, "till"), Data: map[string][]byte{"pin": []byte("secret-value")}})
	web, db := v.RunPod(shop, "web", share.Name), v.RunPod(shop, "db", v.claim("db"))
	v.MustSh(web, firstState)
	v.MustSh(db, firstState+"\n"+ownersAndLinks)
	web1, db1 := v.contents(web), v.everything(db)
	first := v.backup("1", "moveSnapshotData: true", completed)
	v.MustSh(web, secondState)
	v.MustSh(db, secondState)
	web2, db2 := v.contents(web), v.everything(db)
	second := v.backup("2", "moveSnapshotData: true", completed)

	assert.EqualValues(t, 3, first.Status.Progress.VolumesBackedUp)
	assert.InDelta(t, 8e6, first.Status.Progress.BytesAdded, 1e5, "the Share's volume is saved once for its two claims")
	assert.Less(t, second.Status.Progress.BytesAdded, int64(20_000))
	v.Eventually(func(t testbed.T) { assert.Empty(t, driver.SnapshotsOf(driver.ClaimDir(v.Env, shop, "db"))) })
	v.checkNothingIsInTheClear("secret-value", "c2VjcmV0LXZhbHVl", "plain-content", "reports/other", "AGE-SECRET")
	v.checkOpensWithoutOrlop(first)
	store := map[string][]byte{}
	for _, key := range v.keys("") {
		store[key] = v.Stored(v.name, key)
	}

	t.Run("the second in a new cluster", func(t *testing.T) {
		t.Parallel()
		next := v.inNewCluster(t, store)
		next.restore(second, completed, "includeNamespaces: [%s], storageClassMapping: {%s: disks}",
			shop, csi.StorageClass)
		assert.Equal(t, web2, next.contents(next.running(shop, "web")))
		assert.Equal(t, db2, next.everything(next.running(shop, "db")))
		next.checkOfferedClaimIsSavedOnce("db")
	})
	t.Run("the first as a copy and in place, until it expires", func(t *testing.T) {
		t.Parallel()
		v := v
		v.Site, v.t = v.For(t), t
		twin := realnode.Unique("twin")
		v.restore(first, completed, "includeNamespaces: [%s], namespaceMapping: {%[1]s: %s}", shop, twin)
		assert.Equal(t, web1, v.contents(v.running(twin, "web")))
		assert.Equal(t, db1, v.everything(v.running(twin, "db")))

		refused := v.restore(first, partly, "includeNamespaces: [%s], dataPolicy: Overwrite", reader)
		assert.Contains(t, problemsOf(refused.Status.RunStatus), "it only reads its volume")
		kept := v.restore(first, completed, "includeNamespaces: [%s]", shop)
		assert.Contains(t, problemsOf(kept.Status.RunStatus), "with the data as it is now")
		assert.Equal(t, web2, v.contents(web))
		one := v.restore(first, partly, "includeNamespaces: [%s], dataPolicy: Overwrite, paths: [%q, absent]",
			shop, oddName)
		assert.Regexp(t, `paths names "absent".*/db: restore: no Job can mount it`, problemsOf(one.Status.RunStatus))
		assert.EqualValues(t, 2, one.Status.Errors)
		assert.Equal(t, "plain-content\nnew\nempty\nlarge\nreports\n",
			v.MustSh(web, "cd /data; cat '"+oddName+"' reports/new; ls"))

		before := v.StoredBytes(v.name)
		v.keepOnlyTheNewest(first, second)
		assert.Greater(t, before-v.StoredBytes(v.name), int64(2e6),
			"only the first backup had the two files named passing")
		v.waitTidy()
		v.MustOrlop("backup", "verify", second.Name)
		for _, claim := range []string{shop + "/db", reader + "/" + share.Name} {
			tarball := v.MustOrlop("backup", "download", second.Name, "--volume", claim, "-o", "-")
			assert.Equal(t, "new\n", untar(t, tarball, "reports/new"))
		}
	})
}

// keepOnlyTheNewest gives two backups to a Schedule, and waits until its retention has deleted the older.
func (v vault) keepOnlyTheNewest(older, newer *v1alpha1.Backup) {
	v.mustKubectl("label", "backups", older.Name, newer.Name, v1alpha1.LabelSchedule+"="+v.name)
	v.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: %s},
  spec: {schedule: "0 0 29 2 *", retention: {maxCount: 1}, template: {backend: %[1]s}}}`, v.name))
	v.WaitGone(older)
}

// checkOfferedClaimIsSavedOnce offers a claim that a Job has filled, and backs it up with its reader's.
func (v vault) checkOfferedClaimIsSavedOnce(claim string) {
	reader := v.Namespace(v.name+"-reader", nil).Name
	v.Apply(fmt.Sprintf(`
{apiVersion: orlop.dev/v1alpha1, kind: VolumeOffer, metadata: {namespace: %s, name: %s},
  spec: {claimName: %[2]s, readers: {namespaces: [%[3]s]}}}
---
{apiVersion: orlop.dev/v1alpha1, kind: VolumeRequest, metadata: {namespace: %[3]s, name: lent},
  spec: {offer: {namespace: %[1]s, name: %[2]s}}}`, v.name, claim, reader))
	v.WaitBound(reader, "lent")

	only := fmt.Sprintf("includeResources: [{kind: pvc, name: %s}, {kind: pvc, name: lent}]", claim)
	backup := v.backup("offered", only+", moveSnapshotData: true", completed)
	assert.Contains(v.t, problemsOf(backup.Status.RunStatus), "its data is that of claim "+v.name+"/"+claim)
	assert.EqualValues(v.t, 1, backup.Status.Progress.VolumesBackedUp)

	restore := v.restore(backup, completed, "includeNamespaces: [%s], dataPolicy: Overwrite", reader)
	assert.Contains(v.t, problemsOf(restore.Status.RunStatus), "it only showed the data of claim")
	assert.Empty(v.t, restore.Status.Volumes, "nothing is written through the reader's claim")
}

func (v vault) checkNothingIsInTheClear(texts ...string) {
	for _, key := range v.keys("") {
		stored := v.Stored(v.name, key)
		if unzipped, err := gzip.NewReader(bytes.NewReader(stored)); err == nil {
			stored, _ = io.ReadAll(unzipped) // What can be read counts.
		}
		for _, text := range texts {
			assert.False(v.t, bytes.Contains(stored, []byte(text)), "%s has %s", key, text)
		}
	}
}

// checkOpensWithoutOrlop takes the steps of docs/backup/format.md.
func (v vault) checkOpensWithoutOrlop(backup *v1alpha1.Backup) {
	key := testbed.WriteFile(v.t, v.t.TempDir(), "key.txt", []byte(v.key))
	encrypted := v.Stored(v.name, fmt.Sprintf("backups/%s/%[1]s.tar.gz.age", backup.Name))
	objects := v.tool(string(encrypted), "age", "--decrypt", "--identity", key)
	assert.Contains(v.t, untar(v.t, objects, "resources/secrets/namespaces/"+v.name+"/till.json"), "c2VjcmV0LXZhbHVl")

	repository := fmt.Sprintf("s3:%s/%s/restic/%s/claims/%[2]s/db", v.S3.Endpoint, v.name, backup.Status.Cluster)
	assert.Equal(v.t, "plain-content\n", v.tool("", "restic", "--repo", repository, "--no-cache", "--no-lock",
		"dump", "--tag", string(backup.UID), "latest", "/data/"+oddName))
}

// inNewCluster starts a site that has a copy of the store, and a CSI driver of another name.
func (v vault) inNewCluster(t *testing.T, store map[string][]byte) vault {
	site := realnode.Start(t, realnode.Options{
		Providers: []string{"nfs-claims"},
		Values:    `controllers: ["*", self-service, backup, restore, snapshot, volume-backup]`,
	})
	next := vault{Site: site, t: t, name: v.name, key: v.key}
	csi.StartOn(t, next.Env, next.Node, csi.NFSDriverName, "disks")
	next.AddStore(v.name)
	for key, data := range store {
		put := &s3.PutObjectInput{Bucket: &v.name, Key: &key, Body: bytes.NewReader(data)}
		_, err := next.S3.Client.PutObject(t.Context(), put)
		require.NoError(t, err)
	}
	next.AddRepository(v.name, v.key)
	return next
}

func TestAShareOnAnArrayGoesByWayOfASnapshot(t *testing.T) {
	t.Parallel()
	v := newVault(t, "disk")
	driver, flash := folders(t), v.name+"-flash"
	v.Namespace(v.name+"-reader", nil)
	array := arraysim.New(t, arraysim.Options{
		Listener: v.Node.Listen(t, sandbox.Address+":0"), Limits: arraysim.Fast(),
	})
	v.Create(&corev1.Secret{ObjectMeta: e2e.In(realnode.Namespace, flash), StringData: array.Secret()})
	v.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: %s},
  spec: {provider: ibm-block, secretRef: {namespace: %s, name: %[1]s}, config: %[3]s}}`,
		flash, realnode.Namespace, array.PolicyConfig()))
	for name, mode := range map[string]string{"ledger": "Filesystem", "raw": "Block"} {
		v.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: %s-%s},
  spec: {backend: %s, claimName: %[2]s, capacity: 1Gi, parameters: {pool: p1, volumeMode: %[4]s},
    writers: {namespaces: [%[1]s]}}}`, v.name, name, flash, mode))
		driver.AddVolume(t, filepath.Base(driver.ClaimDir(v.Env, v.name, name)), 1<<30)
	}
	db := v.RunPod(v.name, "db", "ledger")
	v.MustSh(db, firstState+"\n"+ownersAndLinks)
	then := v.everything(db)
	backup := v.backup("1", "", completed)
	assert.Regexp(t, "/raw: move its data: it is a raw block volume", problemsOf(backup.Status.RunStatus))
	v.MustSh(db, secondState)

	const only = "excludeResources: [{kind: PersistentVolumeClaim, name: raw}], includeNamespaces: [%s], "
	assert.Contains(t, problemsOf(v.restore(backup, completed, only, v.name).Status.RunStatus), "data as it is now")
	busy := v.restore(backup, partly, only+"dataPolicy: Overwrite", v.name)
	assert.Contains(t, problemsOf(busy.Status.RunStatus), "while the pod db has it")
	twin := realnode.Unique("twin")
	v.restore(backup, completed, only+"namespaceMapping: {%[1]s: %s}", v.name, twin)
	assert.Equal(t, then, v.everything(v.running(twin, "db")))
	v.Delete(db)
	v.WaitGone(db)
	v.restore(backup, completed, only+"dataPolicy: FillMissing", v.name)
	assert.Equal(t, "changed later\nempty\nhard\nlarge\nlink\npassing\nreports\n",
		v.MustSh(v.running(v.name, "db"), "cd /data; cat '"+oddName+"'; ls -A"))
	v.MustOrlop("backup", "delete", backup.Name, "--timeout", "5m")
	v.waitTidy()
}

func TestAMissingOrChangedKeyIsNamedAndCostsNothing(t *testing.T) {
	t.Parallel()
	v := newVault(t, "keys")
	v.Namespace(v.name+"-reader", nil)
	good := v.backup("good", "", completed)
	stored, secret, backend := v.keys(""), realnode.KeySecret(v.name), &v1alpha1.Backend{ObjectMeta: e2e.Named(v.name)}
	setKey := func(key string) { v.Update(secret, func() { secret.Data["identity"] = []byte(key) }) }

	file := testbed.WriteFile(t, t.TempDir(), "store.yaml",
		[]byte(v.Kubectl("get", "backend", v.name, "-o=yaml").Stdout))
	assert.Equal(t, "example.test/restic/restic:0.18.1\n",
		v.MustOrlop("images", "-f", file, "--image-mirror", "docker.io=example.test"))

	setKey(realnode.NewKey(t))
	assert.Contains(t, v.WaitReason(backend, v1alpha1.ReasonKeyMismatch).Message, good.Status.Recipient)
	assert.Contains(t, v.backup("changed", "", v1alpha1.PhaseFailed).Status.FailureReason, secret.Name)
	assert.Contains(t, v.restore(good, v1alpha1.PhaseFailed, "").Status.FailureReason, good.Status.Recipient)
	assert.Contains(t, v.Orlop("backup", "download", good.Name, "-o", "-").Stderr, "wrong key")

	setKey("hunter2")
	assert.NotContains(t, v.WaitReason(backend, "Invalid").Message, "hunter2")
	waiting := v.startBackup("waiting", "")
	assert.Contains(t, v.WaitReason(waiting, v1alpha1.ReasonBackendNotReady).Message, secret.Name)
	assert.Equal(t, stored, v.keys(""))

	setKey(strings.ReplaceAll(v.key, "\n", "\r\n"))
	v.await(waiting, &waiting.Status.RunStatus, completed)
	v.MustOrlop("backup", "verify", good.Name)

	v.Patch(backend, "spec: {secretRef: null, config: {url: 'file:///tmp/"+v.name+"'}}")
	assert.Contains(t, v.WaitReason(backend, "Invalid").Message, "cannot have a repository")
	v.Patch(backend, "spec: {repository: null}")
	v.WaitReady(backend)
	plain := v.backup("plain", "moveSnapshotData: true", v1alpha1.PhaseFailed)
	assert.Contains(t, plain.Status.FailureReason, "moveSnapshotData needs a repository")
}

func TestAnUnreadableFileAndAnErasedRepositoryCostOnlyThemselves(t *testing.T) {
	t.Parallel()
	v := newVault(t, "loss")
	reader := v.Namespace(v.name+"-reader", nil).Name
	blobs := v.Azurite.Client(t, realnode.Account)
	for _, tenant := range []string{v.name, reader} {
		v.Share("home", "{claimName: home, parameters: {container: %s}, writers: {namespaces: [%[1]s]}}", tenant)
		for _, name := range []string{"warm", "cold"} {
			_, err := blobs.UploadBuffer(t.Context(), tenant, name, []byte(tenant), nil)
			require.NoError(t, err)
		}
	}
	cold := blobs.ServiceClient().NewContainerClient(v.name).NewBlobClient("cold")
	_, err := cold.SetTier(t.Context(), "Archive", nil)
	require.NoError(t, err)
	backup := v.backup("1", "", partly)
	assert.Contains(t, problemsOf(backup.Status.RunStatus), `the file "cold" is left out`)
	assert.EqualValues(t, 1, backup.Status.Errors)

	for _, key := range v.keys("restic/" + backup.Status.Cluster + "/shares/" + reader) {
		_, err := v.S3.Client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &v.name, Key: &key})
		require.NoError(t, err)
	}
	assert.Contains(t, v.Orlop("backup", "verify", backup.Name).Stderr, "or has been erased")
	tarball := v.MustOrlop("backup", "download", backup.Name, "--volume", v.name+"/home", "-o", "-")
	assert.Equal(t, v.name, untar(t, tarball, "warm"))
	v.MustOrlop("backup", "delete", backup.Name, "--timeout", "5m")
	assert.NotRegexp(t, "backups/|/snapshots/|/data/", strings.Join(v.keys(""), " "))
}

package chaos_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/chaos/proxy"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/s3server"
)

const backupSiteManifests = `
{apiVersion: v1, kind: Namespace, metadata: {name: ann}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: bob}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: azure}, spec: {provider: azure-blob,
  secretRef: {namespace: %[1]s, name: azure}, config: {auth: sas, endpoint: %[2]q, container: vault}}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: home}, spec: {backend: azure, capacity: 1Gi,
  perTenant: true, parameters: {container: "home-{tenant}"}, writers: {namespaces: [ann, bob]}}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: data}, spec: {backend: azure, capacity: 1Gi,
  parameters: {container: data}, writers: {namespaces: [ann]}}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: public}, spec: {backend: azure, capacity: 1Gi,
  parameters: {container: data, subdirectory: public}, readers: {namespaces: [bob]}}}`

var (
	savedTenants = []string{"ann", "bob"}
	// savedClaims says where each claim leads: a container, or a folder in one.
	savedClaims = []struct{ tenant, claim, folder string }{
		{"ann", "home", "home-ann"}, {"bob", "home", "home-bob"},
		{"ann", "data", "data"}, {"bob", "public", "data/public"},
	}
	fileNames = []string{"a", "b", "c", "d", "e", "dir/f", "dir/g", "public-not"}
)

// backupSite is a cluster whose Shares stay as they are, while their files change.
type backupSite struct {
	*site
	files *model.Files
	// backup and restore are running, or nil.
	backup  *v1alpha1.Backup
	restore *v1alpha1.Restore
	// unrestored are the Completed backups that have yet to be restored, the oldest first.
	unrestored []*v1alpha1.Backup
	// faultsEnded says that no fault can excuse the failure of what begins now, and restoreMustPass that this was
	// so when the restore began.
	faultsEnded, restoreMustPass bool
	outcomes                     map[string]int
	ordered, judged              int

	// stores are the Backends that take turns. bucket and its proxy are nil without encryptedStore.
	stores      []string
	bucket      *s3server.Server
	bucketProxy *proxy.Proxy
	// These are of the latest backup's store.
	storeProvider string
	storeFaults   *proxy.Faults
}

// newBackupSite returns once a backup in each store has been restored without faults.
func newBackupSite(t *testing.T) *backupSite {
	s := &backupSite{
		site:  startSite(t, "backups", []string{"azure-blob", "bucket"}, "*,backup,restore,volume-backup"),
		files: model.NewFiles(), outcomes: map[string]int{}, stores: []string{"azure"},
	}
	s.createContainer("vault")
	s.keepReplicas()
	s.apply(backupSiteManifests, orlopNamespace, s.azure.URL+"/"+account)
	if s.startEncryptedStore(); s.bucket != nil {
		s.stores = append(s.stores, encryptedStore)
	}
	for _, c := range savedClaims {
		s.await(func() error { _, err := s.containerOf(c.tenant, c.claim); return err })
	}
	for i, c := range savedClaims {
		for _, name := range fileNames {
			s.setBlob(c.folder+"/"+name, s.content(randomFor(i)))
		}
	}
	for range s.stores {
		s.orderBackup()
		s.finish()
	}
	require.Equal(t, len(s.stores), s.judged, "a backup has failed without a fault: %v", s.outcomes)
	return s
}

// content differs each time, and may be long enough to be cut off.
func (s *backupSite) content(random *rand.Rand) string {
	return strings.Repeat(fmt.Sprintln("version", s.nextNumber()), pick(random, 1, 10, 10_000))
}

func (s *backupSite) setBlob(path, content string) {
	container, blob, _ := strings.Cut(path, "/")
	var err error
	if storage := s.storage.Client(s.t, account); content == model.Absent {
		_, err = storage.DeleteBlob(s.t.Context(), container, blob, nil)
	} else {
		_, err = storage.UploadBuffer(s.t.Context(), container, blob, []byte(content), nil)
	}
	if !bloberror.HasCode(err, bloberror.BlobNotFound) {
		require.NoError(s.t, err)
	}
	s.files.Set(path, content)
}

// work has a tenant change something, and keeps a backup and a restore going.
func (s *backupSite) work(random *rand.Rand) {
	s.faultsEnded = false
	s.restoreMustPass = false
	path := pick(random, savedClaims...).folder + "/" + pick(random, fileNames...)
	s.setBlob(path, pick(random, s.content(random), s.content(random), model.Absent))
	tenant, name := pick(random, savedTenants...), pick(random, "a", "b", "c")
	text := fmt.Sprint("version ", s.nextNumber())
	s.apply("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {text: %s}}",
		tenant, name, text)
	s.files.Set("objects-"+tenant+"/"+name, text)

	if s.follow(); s.backup == nil && len(s.unrestored) < 3 {
		s.orderBackup()
	}
}

// finish lets the faults end, and waits until every Completed backup has been restored and judged.
func (s *backupSite) finish() {
	s.awaitFaultsEnd()
	s.faultsEnded = true
	// Each backup and restore gets the whole of the testbed's time limit.
	for s.follow(); s.backup != nil || s.restore != nil; {
		backup, restore := s.backup, s.restore
		err := s.poll(func() error {
			if s.follow(); s.backup == backup && s.restore == restore {
				return errors.New("a backup or a restore does not end")
			}
			return nil
		})
		if err != nil {
			s.t.Log(s.Orlop("status").Stdout)
		}
		testbed.Must(s.t, err)
	}
}

func (s *backupSite) orderBackup() {
	store, exclusion := s.stores[s.ordered%len(s.stores)], ""
	s.storeProvider, s.storeFaults = "azure-blob", &s.azure.Faults
	if store == encryptedStore {
		s.storeProvider, s.storeFaults = "bucket", &s.bucketProxy.Faults
		exclusion = "{kind: PersistentVolumeClaim}"
	}
	s.ordered++
	s.backup = &v1alpha1.Backup{ObjectMeta: e2e.Named(fmt.Sprint("backup-", s.nextNumber()))}
	s.files.Began(s.backup.Name)
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: %s},
  spec: {backend: %s, includeNamespaces: [ann, bob], excludeResources: [%s]}}`, s.backup.Name, store, exclusion)
}

func (s *backupSite) orderRestore() {
	s.restore = &v1alpha1.Restore{ObjectMeta: e2e.Named(fmt.Sprint("copy-", s.nextNumber()))}
	s.restoreMustPass = s.faultsEnded
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Restore, metadata: {name: %[1]s}, spec: {
  backupName: %[2]s, namespaceMapping: {ann: ann-%[1]s, bob: bob-%[1]s}}}`, s.restore.Name, s.unrestored[0].Name)
}

// follow takes note of what has ended, and starts the next restore.
func (s *backupSite) follow() {
	if s.backup != nil && s.hasEnded(s.backup, &s.backup.Status.RunStatus) {
		s.files.Ended(s.backup.Name)
		s.outcomes[fmt.Sprintf("backups in the store %s: %s", s.backup.Spec.Backend, s.backup.Status.Phase)]++
		if s.backup.Status.Phase == v1alpha1.PhaseCompleted {
			s.unrestored = append(s.unrestored, s.backup)
		}
		s.backup = nil
	}
	if s.restore != nil && s.hasEnded(s.restore, &s.restore.Status.RunStatus) {
		s.outcomes[fmt.Sprint("restores: ", s.restore.Status.Phase)]++
		if s.restore.Status.Phase == v1alpha1.PhaseCompleted {
			s.judge(s.restore.Name, s.unrestored[0])
			s.unrestored = s.unrestored[1:]
		} else {
			require.False(s.t, s.restoreMustPass, "%s is Completed, and cannot be restored", s.unrestored[0].Name)
		}
		s.restore = nil
	}
	if s.restore == nil && len(s.unrestored) > 0 {
		s.orderRestore()
	}
}

func (s *backupSite) hasEnded(object client.Object, run *v1alpha1.RunStatus) bool {
	if s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(object), object) != nil || !run.Phase.Final() {
		return false
	}
	s.trace.Println(object.GetName(), "is", run.Phase, run.FailureReason, run.Problems)
	return true
}

// judge reads a restore's copies past the proxies, as their pods would.
func (s *backupSite) judge(restore string, backup *v1alpha1.Backup) {
	s.judged++
	for _, c := range savedClaims {
		if backup.Spec.Backend == encryptedStore {
			break
		}
		var container string
		s.await(func() (err error) {
			container, err = s.containerOf(c.tenant+"-"+restore, c.claim)
			return err
		})
		require.False(s.t, strings.HasPrefix(c.folder+"/", container+"/"), "%s leads to the original", restore)
		testbed.Must(s.t, s.files.CheckRestored(backup.Name, c.folder, s.download(container)))
	}
	for _, tenant := range savedTenants {
		var list corev1.ConfigMapList
		s.await(func() error { return s.Client.List(s.t.Context(), &list, client.InNamespace(tenant+"-"+restore)) })
		texts := map[string]string{}
		for _, object := range list.Items {
			texts[object.Name] = object.Data["text"]
		}
		testbed.Must(s.t, s.files.CheckRestored(backup.Name, "objects-"+tenant, texts))
	}
}

func (s *backupSite) containerOf(namespace, name string) (string, error) {
	var claim corev1.PersistentVolumeClaim
	if err := s.Client.Get(s.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &claim); err != nil {
		return "", err
	}
	if claim.Status.Phase != corev1.ClaimBound {
		return "", fmt.Errorf("%s/%s is not bound", namespace, name)
	}
	var volume corev1.PersistentVolume
	if err := s.Client.Get(s.t.Context(), client.ObjectKey{Name: claim.Spec.VolumeName}, &volume); err != nil {
		return "", err
	}
	return volume.Spec.CSI.VolumeAttributes["containerName"], nil
}

func (s *backupSite) download(container string) map[string]string {
	storage, contents := s.storage.Client(s.t, account), map[string]string{}
	for _, name := range s.blobsIn(container) {
		blob, err := storage.DownloadStream(s.t.Context(), container, name, nil)
		require.NoError(s.t, err)
		content, err := io.ReadAll(blob.Body)
		require.NoError(s.t, errors.Join(err, blob.Body.Close()))
		require.NotEmpty(s.t, content, "%s/%s: no tenant writes an empty file", container, name)
		contents[name] = string(content)
	}
	return contents
}

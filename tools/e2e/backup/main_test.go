// Package backup_test runs backups and restores on a real control plane, with the
// real snapshot programs, Azurite and an S3 server.
package backup_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/e2e/kubelet"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const (
	account      = "acct1"
	otherAccount = "acct2"
	controllers  = "backend,share,backup,restore,snapshot,volume-backup,schedule"
)

var options = e2e.Options{
	Providers:       []string{"bucket", "azure-blob"},
	Host:            e2e.HostOptions{Controllers: controllers},
	Cluster:         testbed.ClusterOptions{AdmitServiceAccounts: true},
	KubeControllers: []string{"statefulset", "job"},
}

func TestMain(m *testing.M) { e2e.Main(m, options) }

var (
	storage = e2e.Once(func(t testbed.T) *azurite.Server {
		return azurite.Start(t, azurite.Options{Accounts: []string{account, otherAccount}})
	})
	// A Backend outlives its test, so its folder must too.
	stores = e2e.Once(testbed.TempDir)
	driver = e2e.Once(func(t testbed.T) *csi.Driver { return csi.Start(t, e2e.Shared(t)) })
	node   = e2e.Once(func(t testbed.T) *kubelet.Node { return kubelet.Start(t, e2e.Shared(t)) })
)

// site is one test's namespace and its store, both of one name.
type site struct {
	*e2e.Env
	t    *testing.T
	name string
	// dir is the store's folder.
	dir string
}

func newSite(t *testing.T, name string) *site {
	t.Helper()
	return siteIn(t, e2e.Shared(t), name, filepath.Join(stores(t), name))
}

func siteIn(t *testing.T, env *e2e.Env, name, dir string) *site {
	t.Helper()
	s := &site{Env: env, t: t, name: name, dir: dir}
	require.NoError(t, os.MkdirAll(dir, 0o700))
	s.SharedHost()
	s.apply(`
apiVersion: v1
kind: Namespace
metadata: {name: $NS, labels: {site: $NS}}
---
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: $NS}
spec: {provider: bucket, config: {url: "file://%s"}}`, dir)
	s.WaitExists(&corev1.ServiceAccount{ObjectMeta: e2e.In(name, "default")})
	return s
}

// apply applies documents in which $NS stands for the site's name.
func (s *site) apply(format string, args ...any) {
	s.t.Helper()
	s.Apply(strings.ReplaceAll(fmt.Sprintf(format, args...), "$NS", s.name))
}

// startBackup orders a backup of the namespace. spec is more fields, in flow style.
func (s *site) startBackup(name, backend, spec string) *v1alpha1.Backup {
	s.t.Helper()
	s.apply("{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: %s}, spec: {backend: %s, "+
		"includeNamespaces: [$NS], %s}}", name, backend, spec)
	return &v1alpha1.Backup{ObjectMeta: e2e.Named(name)}
}

func (s *site) backup(name, spec string, want v1alpha1.Phase) *v1alpha1.Backup {
	s.t.Helper()
	backup := s.startBackup(name, s.name, spec)
	s.ends(backup, &backup.Status.RunStatus, want)
	return backup
}

func (s *site) startRestore(name, spec string) *v1alpha1.Restore {
	s.t.Helper()
	s.apply("{apiVersion: orlop.dev/v1alpha1, kind: Restore, metadata: {name: %s}, spec: {%s}}", name, spec)
	return &v1alpha1.Restore{ObjectMeta: e2e.Named(name)}
}

func (s *site) restore(name, spec string, want v1alpha1.Phase) *v1alpha1.Restore {
	s.t.Helper()
	restore := s.startRestore(name, spec)
	s.ends(restore, &restore.Status.RunStatus, want)
	return restore
}

// copyTo restores a backup into the namespace of the Restore's name.
func (s *site) copyTo(namespace, backup, spec string, want v1alpha1.Phase) *v1alpha1.Restore {
	s.t.Helper()
	return s.restore(namespace, fmt.Sprintf("backupName: %s, namespaceMapping: {$NS: %s}, %s", backup,
		namespace, spec), want)
}

func (s *site) ends(object client.Object, run *v1alpha1.RunStatus, want v1alpha1.Phase) {
	s.t.Helper()
	s.WaitFor(object, func() bool { return run.Phase.Final() })
	require.Equal(s.t, want, run.Phase, "%s %v", run.FailureReason, run.Problems)
}

func (s *site) exists(object client.Object) bool {
	s.t.Helper()
	err := s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(object), object)
	require.NoError(s.t, client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

func (s *site) file(backup, name string) string { return filepath.Join(s.dir, "backups", backup, name) }

// entries returns the files in a backup's tarball.
func (s *site) entries(backup string) map[string][]byte {
	s.t.Helper()
	return untar(s.t, []byte(s.MustOrlop("backup", "download", backup, "-o", "-")))
}

func untar(t *testing.T, data []byte) map[string][]byte {
	t.Helper()
	plain, err := gzip.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	files := map[string][]byte{}
	for entries := tar.NewReader(plain); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		if header.Typeflag == tar.TypeReg {
			files[header.Name], err = io.ReadAll(entries)
			require.NoError(t, err)
		}
	}
}

func problems(run v1alpha1.RunStatus) string { return fmt.Sprint(run.Problems) }

func configMap(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: e2e.In(namespace, name)}
}

func claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(namespace, name)}
}

const csiClaim = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: $NS}
spec: {storageClassName: ` + csi.StorageClass + `, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`

// blobBackend adds the Backend $NS-blobs, which is also a store.
func (s *site) blobBackend(endpoint string) {
	s.t.Helper()
	s.apply(`
apiVersion: v1
kind: Secret
metadata: {name: $NS, namespace: orlop-system}
stringData: {azurestorageaccountname: %s, azurestorageaccountkey: %q}
---
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: $NS-blobs}
spec:
  provider: azure-blob
  secretRef: {namespace: orlop-system, name: $NS}
  config: {endpoint: %q, container: $NS-store}`, account, storage(s.t).Key(account), endpoint)
}

// share gives the namespace, by its label, the claim "files" on a container with these blobs.
func (s *site) share(blobs map[string]string) {
	s.t.Helper()
	s.apply(`
apiVersion: orlop.dev/v1alpha1
kind: Share
metadata: {name: $NS}
spec:
  backend: $NS-blobs
  capacity: 1Gi
  claimName: files
  parameters: {container: $NS-files}
  writers: {selector: {matchLabels: {site: $NS}}}`)
	container := s.container(s.name)
	for name, text := range blobs {
		_, err := storage(s.t).Client(s.t, account).UploadBuffer(s.t.Context(), container, name, []byte(text), nil)
		require.NoError(s.t, err)
	}
}

// container returns where a namespace's claim "files" leads.
func (s *site) container(namespace string) string {
	s.t.Helper()
	files := claim(namespace, "files")
	s.WaitFor(files, func() bool { return files.Status.Phase == corev1.ClaimBound })
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(files.Spec.VolumeName)}
	s.Get(volume)
	return volume.Spec.CSI.VolumeAttributes["containerName"]
}

func (s *site) blobs(container string) map[string]string {
	s.t.Helper()
	ctx, service, found := context.Background(), storage(s.t).Client(s.t, account), map[string]string{}
	for pager := service.NewListBlobsFlatPager(container, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		require.NoError(s.t, err)
		for _, blob := range page.Segment.BlobItems {
			download, err := service.DownloadStream(ctx, container, *blob.Name, nil)
			require.NoError(s.t, err)
			data, err := io.ReadAll(download.Body)
			require.NoError(s.t, err)
			require.NoError(s.t, download.Body.Close())
			found[*blob.Name] = string(data)
		}
	}
	return found
}

// pod adds a running pod. metadata is more fields, in flow style.
func (s *site) pod(name, metadata string) {
	s.t.Helper()
	node(s.t)
	s.apply("{apiVersion: v1, kind: Pod, spec: {containers: [{name: app, image: app}, {name: side, image: side}]}, "+
		"metadata: {name: %s, namespace: $NS, %s}}", name, metadata)
	s.awaitPods(s.name, name, 1)
}

// awaitPods waits until so many pods whose names have a prefix are running, and returns them.
func (s *site) awaitPods(namespace, prefix string, count int) (running []corev1.Pod) {
	s.t.Helper()
	s.Eventually(func(t testbed.T) {
		var pods corev1.PodList
		require.NoError(t, s.Client.List(s.t.Context(), &pods, client.InNamespace(namespace)))
		running = nil
		for _, pod := range pods.Items {
			if strings.HasPrefix(pod.Name, prefix) && pod.Status.Phase == corev1.PodRunning {
				running = append(running, pod)
			}
		}
		require.Len(t, running, count)
	})
	return running
}

// commands returns what ran in a namespace, as "container: words".
func commands(n *kubelet.Node, namespace string) []string {
	var ran []string
	for _, exec := range n.Execs(namespace) {
		ran = append(ran, exec.Container+": "+strings.Join(exec.Command, "|"))
	}
	return ran
}

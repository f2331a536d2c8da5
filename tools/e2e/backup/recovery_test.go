package backup_test

import (
	"crypto/rand"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/e2e/kubelet"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const shop = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tills.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Till, plural: tills}
  versions:
  - {name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: example.test/v1
kind: Till
metadata: {name: front, namespace: $NS}
spec: {serial: 9007199254740993}
---
apiVersion: v1
kind: Secret
metadata: {name: key, namespace: $NS}
stringData: {key: "s3cr3t ✓"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: $NS}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        pre.hook.backup.velero.io/command: '["freeze", "/data"]'
        post.hook.backup.kahu.io/command: thaw
        post.hook.restore.velero.io/command: reindex
    spec:
      containers: [{name: web, image: web, envFrom: [{secretRef: {name: key}}]}]
      volumes:
      - {name: data, persistentVolumeClaim: {claimName: data}}
      - {name: files, persistentVolumeClaim: {claimName: files}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: $NS}
spec: {selector: {app: web}, ports: [{port: 80}]}
---` + csiClaim

func TestRecoveryInANewCluster(t *testing.T) {
	t.Parallel()
	disks, dir := csi.NewDriver(t), testbed.TempDir(t)
	files := map[string]string{"ledger.db": rand.Text(), "empty": ""}
	blobs := map[string]string{"a.txt": "alpha", "dir/größe 1.bin": strings.Repeat(rand.Text(), 20_000), "nothing": ""}

	require.True(t, t.Run("the old cluster backs up, and is destroyed", func(t *testing.T) {
		s := siteIn(t, e2e.Start(t, options), "shop", dir)
		disks.Attach(t, s.Env)
		machine := kubelet.Start(t, s.Env)
		s.blobBackend(storage(t).Endpoint(account))
		s.share(blobs)
		s.apply(shop)
		till := e2e.Object("example.test/v1", "Till", "shop", "front")
		s.Get(till)
		s.apply(`{apiVersion: v1, kind: ConfigMap, data: {vat: "25"}, metadata: {name: rates, namespace: shop,
  ownerReferences: [{apiVersion: example.test/v1, kind: Till, name: front, uid: %s, controller: true}]}}`,
			till.GetUID())
		volume := disks.ClaimDir(s.Env, "shop", "data")
		for name, text := range files {
			testbed.WriteFile(t, volume, name, []byte(text))
		}
		s.awaitPods("shop", "web", 1)

		assert.Contains(t, s.MustOrlop("backup", "create", "shop-1", "--backend", "shop", "--include-namespaces",
			"shop", "--wait"),
			"the data of 2 claims")
		assert.Equal(t, []string{"web: freeze|/data", "web: thaw"}, commands(machine, "shop"))
		assert.Regexp(t, `shop/data +Snapshot +Completed`, s.MustOrlop("backup", "describe", "shop-1"))
		require.NoError(t, os.RemoveAll(volume))
	}))

	t.Run("tar can read the archive, and only its owner can", func(t *testing.T) {
		unpacked := t.TempDir()
		require.NoError(t, testbed.Run(exec.Command("tar", "-xzf", filepath.Join(dir, "backups/shop-1/shop-1.tar.gz"),
			"-C", unpacked)))
		for _, path := range []string{
			"deployments.apps/namespaces/shop/web.json",
			"deployments.apps/v1-preferredversion/namespaces/shop/web.json",
		} {
			text, err := os.ReadFile(filepath.Join(unpacked, "resources", path))
			require.NoError(t, err)
			assert.Equal(t, "Deployment", e2e.Decode(t, string(text))[0].GetKind())
		}
		require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			require.NoError(t, err)
			assert.Zero(t, info.Mode().Perm()&0o077, path)
			return nil
		}))
	})

	t.Run("a new cluster restores", func(t *testing.T) {
		s := siteIn(t, e2e.Start(t, options), "shop", dir)
		disks.Attach(t, s.Env)
		machine := kubelet.Start(t, s.Env)
		s.blobBackend(storage(t).Endpoint(account))
		s.WaitReady(&v1alpha1.Backup{ObjectMeta: e2e.Named("shop-1")})
		assert.Regexp(t, `shop-1 +shop +Completed`, s.MustOrlop("backup", "list"))
		assert.Contains(t, s.MustOrlop("backup", "verify", "shop-1"), "intact")

		order := []string{"restore", "create", "again", "--from-backup", "shop-1", "--namespace-mappings", "shop:again"}
		mark := s.Mark()
		preview := s.MustOrlop(append(order, "--dry-run")...)
		assert.Regexp(t, `create +Till again/front`, preview)
		assert.Regexp(t, `copy +PersistentVolumeClaim again/files`, preview)
		for _, request := range s.Cluster.Audit(t, mark) {
			assert.False(t, request.IsWrite() && strings.HasPrefix(request.User, testbed.AdminUser) &&
				strings.Contains(request.URI, "again"), request)
		}
		require.False(t, s.exists(&corev1.Namespace{ObjectMeta: e2e.Named("again")}))

		assert.Contains(t, s.MustOrlop(append(order, "--wait")...), "Restore again Completed")
		till, rates, key := e2e.Object("example.test/v1", "Till", "again", "front"), configMap("again", "rates"),
			&corev1.Secret{ObjectMeta: e2e.In("again", "key")}
		web := &appsv1.Deployment{ObjectMeta: e2e.In("again", "web")}
		s.Get(till)
		s.Get(rates)
		s.Get(key)
		s.Get(web)
		s.Get(&corev1.Service{ObjectMeta: e2e.In("again", "web")})
		assert.Equal(t, map[string]any{"serial": int64(9007199254740993)}, till.Object["spec"])
		assert.Equal(t, map[string]string{"vat": "25"}, rates.Data)
		assert.Equal(t, "s3cr3t ✓", string(key.Data["key"]))
		assert.True(t, metav1.IsControlledBy(rates, till), "the ConfigMap belongs to the new Till")
		pod := s.awaitPods("again", "web", 1)[0]
		set := &appsv1.ReplicaSet{ObjectMeta: e2e.In("again", metav1.GetControllerOf(&pod).Name)}
		s.Get(set)
		assert.True(t, metav1.IsControlledBy(&pod, set) && metav1.IsControlledBy(set, web))
		assert.Equal(t, []string{"web: reindex"}, commands(machine, "again"))

		for name, text := range files {
			data, err := os.ReadFile(filepath.Join(disks.ClaimDir(s.Env, "again", "data"), name))
			require.NoError(t, err)
			assert.Equal(t, text, string(data))
		}
		require.NotEqual(t, "shop-files", s.container("again"))
		assert.Equal(t, blobs, s.blobs(s.container("again")))

		require.Len(t, disks.Snapshots(), 1)
		s.MustOrlop("backup", "delete", "shop-1")
		assert.Empty(t, disks.Snapshots(), "the manifest was enough to delete the snapshot")
		assert.NoFileExists(t, s.file("shop-1", "shop-1.tar.gz"))
	})
}

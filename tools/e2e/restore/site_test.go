package restore_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/profiles"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// startSite starts a cluster that has only a store, and what every cluster has of its own.
func startSite(t *testing.T, dir, identity string) cluster {
	c := cluster{Env: e2e.Start(t, options), t: t, name: "lab"}
	c.addStore(dir)
	c.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-info, namespace: kube-public},
  data: {of: `+identity+"}}",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: coredns, namespace: kube-system},
  data: {of: `+identity+"}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: motd, namespace: default}, data: {of: "+identity+"}}",
		`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader, namespace: default},
  spec: {holderIdentity: `+identity+"}}")
	return c
}

// fire makes the backup that a Schedule "nightly" of the whole cluster would.
func (c cluster) fire(name string) {
	c.apply("{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: " + name +
		", labels: {orlop.dev/schedule: nightly}}, spec: {backend: vault}}")
	c.WaitReady(&v1alpha1.Backup{ObjectMeta: e2e.Named(name)})
}

func TestALostSite(t *testing.T) {
	t.Parallel()
	dir := testbed.TempDir(t)
	data, workspace := container{t, account, "lab"}, container{t, account, "kim"}
	require.True(t, t.Run("the old cluster backs up, and is lost", func(t *testing.T) {
		c := startSite(t, dir, "old")
		c.addAccount("blobs", account, storage(t).Endpoint(account))
		c.Namespace("lab", nil)
		c.addCensus("")
		c.Namespace("kim", nil)
		c.Create(profiles.Named("kim"))
		c.apply(crd("Widget", "widgets", "", "v1", "v2", "v3"),
			"{apiVersion: example.test/v1, kind: Widget, metadata: {name: w, namespace: lab}, size: 3}",
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: kubeflow, namespace: orlop-system},
  data: {instances.json:
  '{"name": "workspace", "classification": "unclassified", "secretRef": "blobs/orlop-system",
    "capacity": 1, "owner": "AAW"}'}}`,
			`{apiVersion: azureblob.orlop.dev/v1alpha1, kind: KubeflowStorage, metadata: {name: kubeflow},
  spec: {instancesFrom: {namespace: orlop-system, name: kubeflow},
  sharedFrom: {namespace: orlop-system, name: kubeflow},
    endpoint: "`+storage(t).URL+`/{account}"}}`)
		c.containerBehind("kim", "workspace").write(files{"notebook": "mine"})
		c.WaitReady(e2e.Object("azureblob.orlop.dev/v1alpha1", "KubeflowStorage", "", "kubeflow"))
		c.backUp("lab", censusNamespaces)
		c.fire("nightly-20260101000000")
	}))
	data.write(files{"top": "newer"})
	newer := data.read()
	workspace.lose()

	c := startSite(t, dir, "new")
	c.apply(crd("Widget", "widgets", "", "v1"),
		own("Backend", "broken",
			"provider: azure-blob, secretRef: {namespace: orlop-system, name: absent}, config: {container: backups}"))
	c.fire("nightly-20260102000000")

	// A drill gets copies, and leaves nothing behind.
	c.addAccount("blobs", account, storage(t).Endpoint(account))
	c.restore("drill", "copyShares: true", completed)
	copied := c.containerOf("lab")
	assert.NotEqual(t, data, copied)
	assert.Equal(t, census, copied.read())
	widget := e2e.Object("example.test/v1", "Widget", "lab", "w")
	c.Get(widget)
	assert.EqualValues(t, 3, widget.Object["size"], "it was saved in v3, which this cluster lacks")
	c.MustOrlop("restore", "undo", "drill", "--yes")
	assert.NotContains(t, storage(t).Containers(t, account), copied.name)
	c.remove(&v1alpha1.Backend{ObjectMeta: e2e.Named("blobs")})
	c.remove(&corev1.Secret{ObjectMeta: e2e.In(e2e.DefaultNamespace, "blobs")})

	preview := c.MustOrlop("restore", "create", "--from-schedule", "nightly", "--dry-run")
	assert.Regexp(t, `create +Share lab-year`, preview)
	assert.Contains(t, preview, "grants write access to lab; read access to lab-all")
	api := &corev1.Service{ObjectMeta: e2e.In("default", "kubernetes")}
	c.Get(api)
	before := api.ResourceVersion

	recovery := c.order("recovery", "scheduleName: nightly, existingResourcePolicy: update")
	told := c.ends(recovery, completed)
	assert.Equal(t, "nightly-20260101000000", recovery.Status.BackupName)
	assert.Contains(t, told, "the newer nightly-20260102000000 passed over")
	assert.Contains(t, told, "Backend broken: search: it cannot be read")
	assert.Contains(t, told, "grants write access to lab; read access to lab-all")
	for _, tenant := range []string{"lab", "lab-all", "lab-year"} {
		assert.Equal(t, data, c.containerOf(tenant))
	}
	assert.Equal(t, "2021", c.volumeOf("lab-year", "files").Annotations[v1alpha1.AnnotationPath])
	assert.Equal(t, newer, data.read())
	assert.Equal(t, workspace, c.containerBehind("kim", "workspace"))
	assert.Equal(t, files{"notebook": "mine"}, workspace.read())
	c.WaitReady(e2e.Object("azureblob.orlop.dev/v1alpha1", "KubeflowStorage", "", "kubeflow"))

	lease := &coordinationv1.Lease{ObjectMeta: e2e.In("default", "leader")}
	c.Get(lease)
	c.Get(api)
	assert.Equal(t, before, api.ResourceVersion)
	assert.Equal(t, "new", *lease.Spec.HolderIdentity)
	assert.Equal(t, "new", c.dataOf("kube-public", "cluster-info")["of"])
	assert.Equal(t, "new", c.dataOf("kube-system", "coredns")["of"])
	assert.Equal(t, "old", c.dataOf("default", "motd")["of"])

	// The site lives here now: its own backups count, and so does what it withdraws.
	c.fire("nightly-20260103000000")
	assert.Contains(t,
		c.Orlop("restore", "create", "--from-schedule", "nightly", "--include-namespaces", "lab", "--dry-run").Stderr,
		"nightly-20260103000000")
	c.remove(shareNamed("lab-year"))
	assert.Contains(t, c.restore("again", "", completed), "Share lab-year was deleted")
	assert.False(t, c.has(claimIn("lab-year", "files")))
}

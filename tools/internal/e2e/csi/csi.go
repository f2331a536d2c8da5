// Package csi gives a cluster volumes with snapshots: the real
// snapshot-controller, csi-snapshotter and csi-provisioner, over a small driver
// that keeps each volume and snapshot in a folder.
//
//	driver := csi.Start(t, env)
//	env.Apply(claim) // with storageClassName: csi.StorageClass
//	dir := driver.ClaimDir(env, "shop", "data")
//
// The driver outlives a cluster, and [Driver.Attach] gives it to the next one.
package csi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// The names of what [Driver.Attach] creates. Both classes have the policy
// Delete, and neither is marked as the default.
const (
	DriverName    = "folders.csi.orlop.dev"
	StorageClass  = "folders"
	SnapshotClass = StorageClass
)

const classes = `
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: %[1]s}
spec: {attachRequired: false}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: %[2]s}
provisioner: %[1]s
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata: {name: %[2]s}
driver: %[1]s
deletionPolicy: Delete
`

// Install builds the three programs if need be, and returns their folder.
func Install() (string, error) {
	return testbed.BuildPinned("csi", "csi", "-ldflags=-s -w", "tool")
}

// Start starts a driver and attaches it to a cluster, until t ends.
func Start(t testbed.T, env *e2e.Env) *Driver {
	t.Helper()
	driver := NewDriver(t)
	driver.Attach(t, env)
	return driver
}

// CRDs returns the snapshot CRDs as YAML documents. It builds nothing.
func CRDs(t testbed.T) string {
	t.Helper()
	const client = "github.com/kubernetes-csi/external-snapshotter/client/v8"
	module := testbed.Path(t, "tools/pinned/csi")
	testbed.Must(t, testbed.Run(testbed.PinnedGo(module, "mod", "download", client)))
	var dir, crds strings.Builder
	locate := testbed.PinnedGo(module, "list", "-m", "-f", "{{.Dir}}", client)
	locate.Stdout = &dir
	testbed.Must(t, testbed.Run(locate))
	for _, plural := range []string{"volumesnapshotclasses", "volumesnapshotcontents", "volumesnapshots"} {
		crd, err := os.ReadFile(filepath.Join(strings.TrimSpace(dir.String()),
			"config/crd/snapshot.storage.k8s.io_"+plural+".yaml"))
		testbed.Must(t, err)
		fmt.Fprintf(&crds, "---\n%s\n", crd)
	}
	return crds.String()
}

// Attach installs the CRDs and classes in a cluster, and runs the three programs
// against it until t ends.
func (d *Driver) Attach(t testbed.T, env *e2e.Env) {
	t.Helper()
	programs, err := Install()
	testbed.Must(t, err)
	env.For(t).Apply(CRDs(t) + "---" + fmt.Sprintf(classes, d.name, d.class))

	logs := testbed.TempDir(t)
	sidecar := []string{"--csi-address=" + d.socket, "--timeout=" + testbed.Patience.String()}
	// Otherwise it waits 30 s for the CRDs of group snapshots.
	controller := []string{"--feature-gates=CSIVolumeGroupSnapshot=false"}
	for program, args := range map[string][]string{
		"snapshot-controller": controller, "csi-snapshotter": sidecar, "csi-provisioner": sidecar,
	} {
		cmd := exec.Command(filepath.Join(programs, program), append([]string{
			"--kubeconfig=" + env.Cluster.Kubeconfig, "--kube-api-qps=500", "--kube-api-burst=1000",
			"--retry-interval-start=100ms", "--retry-interval-max=2s",
		}, args...)...)
		process := testbed.StartProcess(t, cmd, filepath.Join(logs, program+".log"))
		t.Cleanup(func() {
			if t.Failed() || !process.Running() {
				t.Logf("the end of %s's log:\n%s", program, process.Tail(15))
			}
		})
	}
}

// ClaimDir waits until a claim is bound, and returns its volume's folder.
func (d *Driver) ClaimDir(env *e2e.Env, namespace, name string) string {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(namespace, name)}
	env.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(claim.Spec.VolumeName)}
	env.WaitFor(volume, func() bool { return volume.Spec.CSI != nil && volume.Spec.CSI.Driver == d.name })
	return filepath.Join(d.dir, volume.Spec.CSI.VolumeHandle)
}

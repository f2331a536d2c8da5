package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/node"
)

const (
	largeFiles     = 4
	smallFileBytes = 2048
)

// volume is a CSI claim on the real node, full of data that does not compress.
type volume struct {
	*realnode.Site
	t           testbed.T
	driver      *csi.Driver
	tenant, dir string
	largeBytes  int64
	smallFiles  int
}

// backupCost is what one backup took.
type backupCost struct {
	// total is from the Backup's creation to its end, and untilPod the part before its Job's container ran.
	// Neither has copying, the time that the test's CSI driver took to copy the volume.
	total, untilPod, copying time.Duration
	hostCPU                  float64
	addedBytes               float64
}

// repository measures backups into a store with a repository. It needs the real node.
func (b *bench) repository(t testbed.T) {
	if err := node.Available(); err != nil {
		fmt.Fprintln(os.Stderr, "  not measured, for want of the real node:", err)
		return
	}
	site := realnode.Start(t, realnode.Options{})
	driver := csi.StartOn(t, site.Env, site.Node, csi.DriverName, csi.StorageClass)
	tenth := newVolume(t, site, driver, b.size(1<<30/10), b.size(2000))
	full := newVolume(t, site, driver, b.size(1<<30), b.size(20_000))

	var bareStart, bare, total, untilPod, copying, bareCopying, tenthCPU, fullCPU samples
	for range b.rounds {
		run := tenth.backUp(tenth.newStore())
		tenthCPU = append(tenthCPU, run.hostCPU)
	}
	tenthMemory := full.hostMetric("process_resident_memory_bytes") / mebibyte
	var store string
	var first backupCost
	for range b.rounds {
		copied := driver.CopyTime()
		start, work := full.bareRestic()
		copied = driver.CopyTime() - copied
		bareCopying.add(copied)
		bareStart.add(start - copied)
		bare.add(work)
		store = full.newStore()
		first = full.backUp(store)
		total.add(first.total)
		untilPod.add(first.untilPod)
		copying.add(first.copying)
		fullCPU = append(fullCPU, first.hostCPU)
	}
	fullMemory := full.hostMetric("process_resident_memory_bytes") / mebibyte
	unchanged := full.backUp(store)
	full.write(100)
	changed := full.backUp(store)

	// Only the start that a pod needs without Orlop is taken off, so Orlop's own waits count.
	b.report.add("A volume's first backup less a pod's start, against bare restic",
		(total.median()-bareStart.median())/bare.median(), 1.2, "x", map[string]samples{
			"Orlop, s": total, "Orlop until its pod runs, s": untilPod,
			"restic, s": bare, "snapshot and pod's start without Orlop, s": bareStart,
			"the driver's copies for Orlop, s": copying, "the driver's copies without Orlop, s": bareCopying,
		})
	b.report.add("Growth of the store for an unchanged volume", 100*unchanged.addedBytes/first.addedBytes, 1, "%", nil)
	b.report.add("Growth of the store for a change of 1%", 100*changed.addedBytes/first.addedBytes, 3, "%", nil)
	b.report.add("Host's memory after ten times the data", fullMemory/tenthMemory, 1.2, "x",
		map[string]samples{"a tenth, MiB": {tenthMemory}, "all, MiB": {fullMemory}})
	b.report.add("Host's CPU for ten times the data", fullCPU.median()/tenthCPU.median(), 2, "x",
		map[string]samples{"a tenth, s": tenthCPU, "all, s": fullCPU})
}

func newVolume(t testbed.T, site *realnode.Site, driver *csi.Driver, largeBytes, smallFiles int) *volume {
	v := &volume{Site: site, t: t, driver: driver, tenant: site.Tenant("data"), smallFiles: smallFiles}
	v.Apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: data},
  spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}`,
		v.tenant, csi.StorageClass))
	v.dir, v.largeBytes = driver.ClaimDir(site.Env, v.tenant, "data"), int64(largeBytes/largeFiles)
	v.write(1)
	return v
}

// write fills one part in so many: a stretch in the middle of each large file, and small files throughout.
func (v *volume) write(parts int) {
	fill := func(name string, offset, length int64) {
		path := filepath.Join(v.dir, name)
		require.NoError(v.t, os.MkdirAll(filepath.Dir(path), 0o755))
		file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o644)
		require.NoError(v.t, err)
		_, err = io.CopyN(io.NewOffsetWriter(file, offset), rand.Reader, length)
		require.NoError(v.t, err)
		require.NoError(v.t, file.Close())
	}
	for i := range largeFiles {
		length := v.largeBytes / int64(parts)
		fill(fmt.Sprint("large-", i), (v.largeBytes-length)/2, length)
	}
	for i := 0; i < v.smallFiles; i += parts {
		fill(fmt.Sprint("small/", i/200, "/", i), 0, smallFileBytes)
	}
}

func (v *volume) newStore() string {
	store := realnode.Unique("store")
	v.AddStore(store)
	v.AddRepository(store, realnode.NewKey(v.t))
	return store
}

// bareRestic does a Job's work by hand: it starts a pod on a snapshot of the claim, and runs restic there.
func (v *volume) bareRestic() (start, work time.Duration) {
	bucket := realnode.Unique("bare")
	v.S3.CreateBucket(v.t, bucket)
	flushDisk()
	began := time.Now()
	snapshot := v.Apply(fmt.Sprintf(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot,
  metadata: {namespace: %s, name: %s}, spec: {volumeSnapshotClassName: %s, source: {persistentVolumeClaimName: data}}}`,
		v.tenant, bucket, csi.SnapshotClass))[0]
	v.WaitFor(snapshot, func() bool {
		ready, _, _ := unstructured.NestedBool(snapshot.Object, "status", "readyToUse")
		return ready
	})
	claim := v.Apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s},
  spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}},
    dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: %[2]s}}}`,
		v.tenant, bucket, csi.StorageClass))[0]
	pod := v.RunPod(v.tenant, bucket, claim.GetName(), func(spec *corev1.PodSpec) {
		c := &spec.Containers[0]
		c.Image, c.Env = controller.DefaultMoverImage, []corev1.EnvVar{
			{Name: "RESTIC_REPOSITORY", Value: "s3:" + node.ForPods(v.S3.Endpoint) + "/" + bucket},
			{Name: "RESTIC_PASSWORD", Value: rand.Text()}, {Name: "RESTIC_CACHE_DIR", Value: "/tmp"},
		}
		for name, value := range v.S3.Credentials {
			c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
		}
	})
	start = time.Since(began)
	v.MustSh(pod, "restic init; restic backup /data")
	work = time.Since(began) - start
	v.Delete(pod, claim, snapshot)
	v.awaitCleanUp()
	return start, work
}

// flushDisk keeps the gigabytes that one run wrote from being written out in the next run's time.
func flushDisk() { syscall.Sync() }

// awaitCleanUp keeps the deletion of one run's snapshot and volume out of the next run's time.
func (v *volume) awaitCleanUp() {
	v.Eventually(func(t testbed.T) {
		require.Empty(t, v.driver.Snapshots())
		var volumes corev1.PersistentVolumeList
		require.NoError(t, v.Client.List(context.Background(), &volumes))
		for _, volume := range volumes.Items {
			require.Equal(t, "data", volume.Spec.ClaimRef.Name)
		}
	})
}

func (v *volume) backUp(store string) (run backupCost) {
	backup := &v1alpha1.Backup{ObjectMeta: e2e.Named(realnode.Unique(store)), Spec: v1alpha1.BackupSpec{
		Backend: store, MoveSnapshotData: true, Filters: v1alpha1.Filters{IncludeNamespaces: []string{v.tenant}},
	}}
	flushDisk()
	copied := v.driver.CopyTime()
	stored, cpu, began := v.StoredBytes(store), v.hostMetric("process_cpu_seconds_total"), time.Now()
	v.Create(backup)
	v.Eventually(func(t testbed.T) {
		var pods corev1.PodList
		require.NoError(t, v.Client.List(context.Background(), &pods, client.InNamespace(realnode.MoverNamespace)))
		require.True(t, slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodPending
		}))
	})
	run.untilPod = time.Since(began)
	v.WaitFor(backup, func() bool { return backup.Status.Phase.Final() })
	run.total = time.Since(began)
	run.copying = v.driver.CopyTime() - copied // It waits while the driver deletes the snapshot.
	run.total, run.untilPod = run.total-run.copying, run.untilPod-run.copying
	require.Equal(v.t, v1alpha1.PhaseCompleted, backup.Status.Phase, "%+v", backup.Status)
	run.hostCPU, run.addedBytes = v.hostMetric("process_cpu_seconds_total")-cpu, float64(v.StoredBytes(store)-stored)
	v.awaitCleanUp()
	return run
}

func (v *volume) hostMetric(name string) float64 {
	pod := v.Leader()
	page := v.Kubectl("get", "--raw", "/api/v1/namespaces/"+pod.Namespace+"/pods/"+pod.Name+":8080/proxy/metrics")
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(page.Stdout)
	require.NotNil(v.t, match, page.Stderr)
	value, err := strconv.ParseFloat(match[1], 64)
	require.NoError(v.t, err)
	return value
}

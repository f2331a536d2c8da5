package node_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/sandbox"
)

// valve stands before a store. Once it has let allowed large transfers pass, it holds the others.
type valve struct {
	address       string
	allowed, held atomic.Int64
}

func (v vault) addValve() *valve {
	target, err := url.Parse(v.S3.Endpoint)
	require.NoError(v.t, err)
	gate, proxy := &valve{}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var from, to int64
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &to) // Without one, both stay 0.
		if max(r.ContentLength, to-from) > 100_000 && gate.allowed.Add(-1) < 0 {
			gate.held.Add(1)
			for tick := time.Tick(50 * time.Millisecond); gate.allowed.Load() <= 0 && v.t.Context().Err() == nil; {
				<-tick
			}
		}
		proxy.ServeHTTP(w, r)
	})}
	listener := v.Node.Listen(v.t, sandbox.Address+":0")
	gate.address = listener.Addr().String()
	go func() { _ = server.Serve(listener) }() // It returns at Close.
	v.t.Cleanup(func() { _ = server.Close() })

	backend := &v1alpha1.Backend{ObjectMeta: e2e.Named(v.name)}
	v.Patch(backend, fmt.Sprintf("spec: {config: {url: 's3://%s?endpoint=http://%s'}}", v.name, gate.address))
	v.WaitReady(backend)
	return gate
}

// heldJob waits until the valve holds a transfer, and returns the pod that runs.
func (v vault) heldJob(gate *valve) (pod *corev1.Pod) {
	v.Eventually(func(t testbed.T) {
		require.Positive(t, gate.held.Load())
		var pods corev1.PodList
		require.NoError(t, v.Client.List(v.t.Context(), &pods,
			client.InNamespace(realnode.MoverNamespace), client.MatchingFields{"status.phase": "Running"}))
		require.Len(t, pods.Items, 1)
		pod = &pods.Items[0]
	})
	return pod
}

// killRestic gives restic no time to remove its lock. The pod ends with it, and so may the command.
func (v vault) killRestic(pod *corev1.Pod, gate *valve) {
	v.Kubectl("exec", "--namespace", pod.Namespace, pod.Name, "--", "sh", "-c", "kill -9 $(pidof restic)")
	gate.held.Store(0)
	v.WaitGone(pod)
}

func (v vault) refuseNewPods() (quota client.Object) {
	return v.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: none, namespace: ` +
		realnode.MoverNamespace + `}, spec: {hard: {pods: 0}}}`)[0]
}

func (v vault) restartHost() {
	for _, host := range v.OrlopPods() {
		v.Delete(host)
	}
	v.WaitOrlop()
}

// jobThatRuns waits for the Job whose script has a step.
func (v vault) jobThatRuns(step string) (job *batchv1.Job) {
	v.Eventually(func(t testbed.T) {
		var jobs batchv1.JobList
		require.NoError(t, v.Client.List(v.t.Context(), &jobs, client.InNamespace(realnode.MoverNamespace)))
		require.Len(t, jobs.Items, 1)
		job = &jobs.Items[0]
		require.Contains(t, job.Spec.Template.Spec.Containers[0].Command[4], "\n"+step+` "`)
	})
	return job
}

// It disturbs all Jobs and the host, so it runs alone.
func TestJobsThatAreBlockedOrKilledLeaveNothingInTheWay(t *testing.T) {
	v := newVault(t, "crash")
	folders(t)
	v.Namespace(v.name+"-reader", nil)
	gate, share := v.addValve(), v.Share("files", "writers: {namespaces: [%s]}", v.name)
	web := v.RunPod(v.name, "web", share.Name)
	v.MustSh(web, "cd /data; head -c 24000000 /dev/urandom > large; echo old > kept")

	quota := v.refuseNewPods()
	backup := v.startBackup("1", "")
	assert.Contains(t, v.WaitReason(backup, v1alpha1.ReasonJobBlocked).Message, "quota")
	v.mustKubectl("cordon", testbed.NodeName)
	t.Cleanup(func() { v.Kubectl("uncordon", testbed.NodeName) })
	v.Delete(quota)
	blockedBy := func(cause string) {
		v.Eventually(func(t testbed.T) {
			assert.Contains(t, v.For(t).WaitReason(backup, v1alpha1.ReasonJobBlocked).Message, cause)
		})
	}
	blockedBy("unschedulable")
	setImage := func(image string) {
		v.mustKubectl("set", "image", "pods", "--all", "--namespace", realnode.MoverNamespace, "restic="+image)
	}
	setImage(gate.address + "/absent:1") // The valve is no registry.
	v.mustKubectl("uncordon", testbed.NodeName)
	blockedBy("/absent:1")
	setImage(controller.DefaultMoverImage)

	job := v.heldJob(gate)
	assert.Equal(t, "CapEff:\t0000000000000002\n", v.MustSh(job, "grep CapEff /proc/1/status"), "only DAC_OVERRIDE")
	assert.NotZero(t, v.Sh(job, "ls /var/run/secrets").Code)
	assert.NotContains(t, v.MustSh(job, "cat /proc/1/environ /proc/$(pidof restic)/environ"), "AGE-SECRET")
	assert.False(t, v.CanWrite(job))
	v.WaitFor(backup, func() bool { return backup.Status.Progress.TotalBytes > 0 })
	require.Contains(t, strings.Join(v.keys("restic/"), " "), "/locks/")
	v.killRestic(job, gate)

	job = v.heldJob(gate)
	v.restartHost()
	assert.Equal(t, job.UID, v.heldJob(gate).UID, "the Job outlives the host")
	gate.allowed.Store(1000)
	v.await(backup, &backup.Status.RunStatus, completed)
	v.waitTidy()

	v.MustSh(web, "cd /data; echo newer > kept")
	want := v.contents(web)
	v.MustSh(web, "rm /data/large")
	gate.held.Store(0)
	gate.allowed.Store(1)
	restore := v.startRestore(backup, "dataPolicy: FillMissing")
	job = v.heldJob(gate)
	v.Eventually(func(t testbed.T) { v.For(t).MustSh(job, "test -s /data/large") })
	v.killRestic(job, gate)
	v.heldJob(gate)
	quota = v.refuseNewPods()
	gate.allowed.Store(1000)
	readBack := v.jobThatRuns("check_journal")
	v.restartHost()
	v.WaitGone(readBack) // The fill is repeated, and has its own read-back.
	v.Delete(quota)
	v.await(restore, &restore.Status.RunStatus, completed)
	assert.Equal(t, want, v.contents(web), "the half-written file is not taken for one to keep")

	v.MustOrlop("backup", "delete", backup.Name, "--timeout", "5m")
	assert.Less(t, v.StoredBytes(v.name), int64(10_000))
	v.waitTidy()
}

func TestAJobThatCannotMountFailsOnlyItsClaimAndLeavesNothing(t *testing.T) {
	t.Parallel()
	v := newVault(t, "stuck")
	v.Namespace(v.name+"-reader", nil)
	driver := folders(t)
	dir := driver.ClaimDir(v.Env, v.name, v.claim("db"))
	testbed.WriteFile(t, dir, csi.Unmountable, nil)
	backup := v.startBackup("1", "moveSnapshotData: true, timeout: 40s")
	v.Eventually(func(t testbed.T) {
		assert.Contains(t, v.For(t).WaitReason(backup, v1alpha1.ReasonJobBlocked).Message, "the file system is damaged")
	})
	v.await(backup, &backup.Status.RunStatus, partly)
	assert.Contains(t, problemsOf(backup.Status.RunStatus), "the file system is damaged")
	v.waitTidy()
	v.Eventually(func(t testbed.T) { assert.Empty(t, driver.SnapshotsOf(dir)) })
}

func (v vault) addClass(name string, policy corev1.PersistentVolumeReclaimPolicy) {
	class := &storagev1.StorageClass{ObjectMeta: e2e.Named(csi.StorageClass)}
	v.Get(class)
	class.ObjectMeta, class.ReclaimPolicy = e2e.Named(name), &policy
	v.Create(class)
}

func TestARestoreThatMakesNoClaimLeavesNoVolume(t *testing.T) {
	t.Parallel()
	v := newVault(t, "kept")
	v.Namespace(v.name+"-reader", nil)
	testbed.WriteFile(t, folders(t).ClaimDir(v.Env, v.name, v.claim("db")), "large", incompressible(300_000))
	backup := v.backup("1", "moveSnapshotData: true", completed)
	v.addClass(v.name, corev1.PersistentVolumeReclaimRetain)
	twin := v.Tenant("twin")
	into := fmt.Sprintf("namespaceMapping: {%s: %s}, storageClassMapping: {%s: %[1]s}", v.name, twin, csi.StorageClass)
	waitVolumes := func(count int) {
		v.Eventually(func(t testbed.T) {
			classes := v.Kubectl("get", "pv", "-o", "jsonpath={.items[*].spec.storageClassName}")
			require.Zero(t, classes.Code, classes.Stderr)
			require.Equal(t, count, strings.Count(classes.Stdout, v.name))
		})
	}

	gate := v.addValve()
	restore := v.startRestore(backup, "%s", into)
	v.Eventually(func(t testbed.T) { require.Positive(t, gate.held.Load()) })
	waitVolumes(1)
	v.Delete(restore)
	v.WaitGone(restore)
	gate.allowed.Store(1000)
	waitVolumes(0)

	v.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: none, namespace: ` + twin + `},
  spec: {hard: {persistentvolumeclaims: 0}}}`)
	restore = v.restore(backup, partly, "%s", into)
	assert.Contains(t, problemsOf(restore.Status.RunStatus), "quota")
	waitVolumes(0)
}

func incompressible(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data) // It never fails.
	return data
}

func TestABackupLeavesAFreePVOfItsClaimsClassAlone(t *testing.T) {
	t.Parallel()
	v := newVault(t, "spare")
	v.Namespace(v.name+"-reader", nil)
	driver := folders(t)
	v.addClass("spare", corev1.PersistentVolumeReclaimDelete)
	const size = "storageClassName: spare, accessModes: [ReadWriteOnce]"
	v.Apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: ` + v.name + `, name: db},
  spec: {` + size + `, resources: {requests: {storage: 1Gi}}}}`)
	driver.ClaimDir(v.Env, v.name, "db")
	v.Apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: spare},
  spec: {` + size + `, capacity: {storage: 5Gi}, nfs: {server: nas.test, path: /spare}}}`)

	backup := v.backup("1", "moveSnapshotData: true", partly)

	assert.Contains(t, problemsOf(backup.Status.RunStatus), "the free PersistentVolume spare")
	free := &corev1.PersistentVolume{ObjectMeta: e2e.Named("spare")}
	v.Get(free)
	assert.Nil(t, free.Spec.ClaimRef)
	v.waitTidy()
}

package node_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// vault is a test's own store with a repository, and a tenant of the same name.
type vault struct {
	*realnode.Site
	t         *testing.T
	name, key string
}

func newVault(t *testing.T, prefix string) vault {
	site := realnode.Shared(t)
	v := vault{Site: site, t: t, name: site.Tenant(prefix), key: realnode.NewKey(t)}
	v.AddStore(v.name)
	v.AddRepository(v.name, v.key)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(v.Kubectl("get", "jobs,pods,pvc,events", "--namespace", realnode.MoverNamespace).Stdout)
		}
	})
	return v
}

// claim makes a CSI claim of the tenant's, and returns its name.
func (v vault) claim(name string) string {
	v.Apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s},
  spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`,
		v.name, name, csi.StorageClass))
	return name
}

func (v vault) startBackup(suffix, more string) *v1alpha1.Backup {
	backup := &v1alpha1.Backup{ObjectMeta: e2e.Named(v.name + "-" + suffix)}
	v.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: %s},
  spec: {backend: %s, includeNamespaces: [%[2]s, %[2]s-reader], %s}}`, backup.Name, v.name, more))
	return backup
}

func (v vault) backup(suffix, more string, phase v1alpha1.Phase) *v1alpha1.Backup {
	v.t.Helper()
	backup := v.startBackup(suffix, more)
	v.await(backup, &backup.Status.RunStatus, phase)
	return backup
}

func (v vault) startRestore(backup *v1alpha1.Backup, more string, args ...any) *v1alpha1.Restore {
	restore := &v1alpha1.Restore{ObjectMeta: e2e.Named(realnode.Unique(v.name))}
	v.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Restore, metadata: {name: %s},
  spec: {backupName: %s, backend: %s, %s}}`, restore.Name, backup.Name, v.name, fmt.Sprintf(more, args...)))
	return restore
}

func (v vault) restore(backup *v1alpha1.Backup, phase v1alpha1.Phase, more string, args ...any) *v1alpha1.Restore {
	v.t.Helper()
	restore := v.startRestore(backup, more, args...)
	v.await(restore, &restore.Status.RunStatus, phase)
	return restore
}

// await gives each of several Jobs in a row the testbed's patience.
func (v vault) await(object client.Object, run *v1alpha1.RunStatus, phase v1alpha1.Phase) {
	v.t.Helper()
	for seen := ""; !run.Phase.Final(); {
		v.WaitFor(object, func() bool {
			var jobs batchv1.JobList
			require.NoError(v.t, v.Client.List(v.t.Context(), &jobs, client.InNamespace(realnode.MoverNamespace)))
			before := seen
			for _, job := range jobs.Items {
				if strings.HasPrefix(job.OwnerReferences[0].Name, object.GetName()) &&
					!strings.Contains(seen, job.Name) {
					seen += job.Name
				}
			}
			return run.Phase.Final() || seen != before
		})
	}
	require.Equal(v.t, phase, run.Phase, "%+v", *run)
}

func (v vault) mustKubectl(args ...string) {
	v.t.Helper()
	result := v.Kubectl(args...)
	require.Zero(v.t, result.Code, result.Stderr)
}

func (v vault) running(namespace, name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: e2e.In(namespace, name)}
	v.WaitRunning(pod)
	return pod
}

// contents lists the checksum of each file.
func (v vault) contents(pod *corev1.Pod) string {
	return v.MustSh(pod, "cd /data; find . -type f -exec sha256sum {} + | sort")
}

// everything adds owners, modes, times and links.
func (v vault) everything(pod *corev1.Pod) string {
	return v.contents(pod) + v.MustSh(pod, "cd /data; find . -exec stat -c '%N %u:%g %a %Y %h' {} + | sort")
}

func (v vault) keys(prefix string) []string {
	return slices.Sorted(maps.Keys(v.StoredSizes(v.name, prefix)))
}

// tool runs age or restic on this machine.
func (v vault) tool(stdin, program string, args ...string) string {
	dir, err := testbed.Restic()
	require.NoError(v.t, err)
	cmd := exec.Command(filepath.Join(dir, program), args...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Env = []string{"RESTIC_PASSWORD=" + strings.TrimSpace(v.key[strings.Index(v.key, "AGE-SECRET"):])}
	for name, value := range v.S3.Credentials {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	result := e2e.Exec(v.t, cmd)
	require.Zero(v.t, result.Code, result.Stderr)
	return result.Stdout
}

// waitTidy waits until nothing is left of the test's Jobs.
func (v vault) waitTidy() {
	v.t.Helper()
	v.Eventually(func(t testbed.T) {
		for _, list := range []client.ObjectList{
			&batchv1.JobList{}, &corev1.SecretList{}, &corev1.PersistentVolumeClaimList{},
			&corev1.PersistentVolumeList{},
		} {
			require.NoError(t, v.Client.List(v.t.Context(), list, client.HasLabels{"orlop.dev/mover"}))
			require.NoError(t, meta.EachListItem(list, func(item runtime.Object) error {
				require.NotContains(t, item.(metav1.Object).GetOwnerReferences()[0].Name, v.name, "%T", item)
				return nil
			}))
		}
		snapshots := v.Kubectl("get", "volumesnapshots,volumesnapshotcontents", "-A", "--show-labels")
		require.NotContains(t, snapshots.Stdout, v.name)
	})
	require.NotContains(v.t, strings.Join(v.keys("restic/"), " "), "/locks/")
}

// folders has the name of IBM's driver, so that it serves block Shares too.
var folders = e2e.Once(func(t testbed.T) *csi.Driver {
	site := realnode.SharedFor(t)
	return csi.StartOn(t, site.Env, site.Node, "block.csi.ibm.com", csi.StorageClass)
})

func problemsOf(run v1alpha1.RunStatus) string { return fmt.Sprint(run.Problems) }

package csi_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const claim = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %s, namespace: default}
spec: {storageClassName: folders, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, %s}
`

func TestSnapshotKeepsTheBytesOfItsMoment(t *testing.T) {
	cluster := testbed.StartCluster(t, testbed.ClusterOptions{})
	cluster.StartControllerManager(t)
	env := e2e.Attach(t, cluster)
	driver := csi.Start(t, env)
	env.Apply(fmt.Sprintf(claim, "data", ""))
	dir := driver.ClaimDir(env, "default", "data")
	testbed.WriteFile(t, dir, "orders", []byte("before"))

	driver.FailSnapshots(errors.New("the pool is full"))
	driver.HoldReadiness(true)
	snapshot := env.Apply(`
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshot
metadata: {name: first, namespace: default}
spec: {volumeSnapshotClassName: folders, source: {persistentVolumeClaimName: data}}
`)[0]
	status := func(field ...string) any {
		value, _, _ := unstructured.NestedFieldNoCopy(snapshot.Object, append([]string{"status"}, field...)...)
		return value
	}
	env.WaitFor(snapshot, func() bool { return status("error") != nil })
	assert.Contains(t, status("error", "message"), "the pool is full")
	driver.FailSnapshots(nil)
	env.WaitFor(snapshot, func() bool { return status("creationTime") != nil })
	assert.Equal(t, false, status("readyToUse"))
	testbed.WriteFile(t, dir, "orders", []byte("after"))
	driver.HoldReadiness(false)

	env.Apply(fmt.Sprintf(claim, "copy",
		"dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: first}"))
	restored, err := os.ReadFile(filepath.Join(driver.ClaimDir(env, "default", "copy"), "orders"))
	require.NoError(t, err)
	assert.Equal(t, "before", string(restored))

	assert.Len(t, driver.Snapshots(), 1)
	env.Delete(snapshot)
	env.Eventually(func(t testbed.T) { assert.Empty(t, driver.Snapshots()) })
}

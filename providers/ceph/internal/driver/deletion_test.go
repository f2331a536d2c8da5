package driver_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

const forced = "annotations: {orlop.dev/delete-in-use: 'true'}"

func volume(name, driver, clusterID string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, "+
		"spec: {csi: {driver: %s, volumeAttributes: {clusterID: %s}}}}", name, driver, clusterID)
}

func TestADriverWaitsForItsVolumes(t *testing.T) {
	w := newWorld(t, volume("files", cephfs, "a"), "{apiVersion: v1, kind: PersistentVolume, metadata: {name: local}}")
	assert.Empty(t, w.renderDeletion(driver(rbd, "")).HoldDeletion)

	for i := range 7 {
		w.put(volume(fmt.Sprint("pv-", i), rbd, "a"))
	}
	hold := w.renderDeletion(driver(rbd, "")).HoldDeletion
	assert.Contains(t, hold, "pv-0, pv-1, pv-2, pv-3, pv-4 and 2 more")
	assert.Contains(t, hold, "kubectl -n storage annotate drivers.csi.ceph.io "+rbd+" orlop.dev/delete-in-use=true")
	assert.Empty(t, w.renderDeletion(withMeta(driver(rbd, ""), forced)).HoldDeletion)

	w.put("{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: " + rbd + "}}")
	assert.Empty(t, w.renderDeletion(driver(rbd, "")).HoldDeletion, "another installation serves them")
}

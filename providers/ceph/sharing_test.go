package ceph_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph"
)

const cephFSVolume = `{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "first"}, "spec": {"csi": {
	"driver": "cephfs.csi.ceph.com", "volumeHandle": "first",
	"volumeAttributes": {"clusterID": "lab", "fsName": "files", "subvolumePath": "/volumes/csi/csi-vol-1/a"}}}}`

func shareCephFS(t *testing.T, changes map[string]string) (provider.Mount, error) {
	first := provider.Mount{
		Driver: "rook-ceph.cephfs.csi.ceph.com", Handle: "0001-0003-lab-0000000000000001-1",
		NodeStageSecret: provider.SecretRef{Namespace: "rook-ceph", Name: "node"},
		Attributes: map[string]string{
			"clusterID": "lab", "fsName": "files", "subvolumeName": "csi-vol-1",
			"subvolumePath":      "/volumes/csi/csi-vol-1/a",
			"kernelMountOptions": "rw,ms_mode=secure",
		},
	}
	maps.Copy(first.Attributes, changes)
	resp, err := ceph.New().ShareVolume(t.Context(),
		provider.ShareVolumeRequest{First: first, ReadOnly: true, UniqueName: "second"})
	return resp.Mount, err
}

func TestASecondCephFSVolumeIsAStaticOneOnTheSubvolume(t *testing.T) {
	second, err := shareCephFS(t, nil)
	require.NoError(t, err)
	assert.Equal(t, provider.Mount{
		Driver: "rook-ceph.cephfs.csi.ceph.com", Handle: "second", Options: []string{"ro"},
		NodeStageSecret: provider.SecretRef{Namespace: "rook-ceph", Name: "node"},
		Attributes: map[string]string{
			"clusterID": "lab", "fsName": "files", "staticVolume": "true", "rootPath": "/volumes/csi/csi-vol-1/a",
			"kernelMountOptions": "ms_mode=secure",
		},
	}, second)

	second, err = shareCephFS(t, map[string]string{"staticVolume": "true", "rootPath": "/volumes/csi/csi-vol-1/a/part"})
	require.NoError(t, err)
	assert.Equal(t, "/volumes/csi/csi-vol-1/a/part", second.Attributes["rootPath"], "a static PV is not widened")
}

func TestACephFSVolumeThatASecondPVWouldShowWronglyIsRefused(t *testing.T) {
	for cause, changes := range map[string]map[string]string{
		"encrypted":     {"encrypted": "true"},
		"subvolumePath": {"subvolumePath": ""},
		"rootPath":      {"staticVolume": "true"},
		"snapshot":      {"subvolumeName": "csi-vol-2"},
		"live data":     {"staticVolume": "true", "rootPath": "/a", "backingSnapshotID": "monday"},
	} {
		_, err := shareCephFS(t, changes)
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, provider.CodeUnsupported, provider.CodeOf(err), cause)
	}
}

func TestOnlyCephFSIsShared(t *testing.T) {
	description, err := ceph.New().Describe(t.Context(), provider.DescribeRequest{})
	require.NoError(t, err)
	for driver, shared := range map[string]bool{
		"cephfs.csi.ceph.com": true, "rook-ceph.cephfs.csi.ceph.com": true,
		"rbd.csi.ceph.com": false, "nfs.csi.ceph.com": false,
	} {
		assert.Equal(t, shared, description.Shares(driver), driver)
	}
}

func TestAStaticCephFSVolumeNeedsAUsersKey(t *testing.T) {
	resp, err := ceph.New().ShareVolume(t.Context(), provider.ShareVolumeRequest{First: provider.Mount{
		NodeStageSecret: provider.SecretRef{Namespace: "rook-ceph", Name: "rook-csi-cephfs-node"},
		Attributes:      map[string]string{"clusterID": "lab", "subvolumePath": "/a"},
	}})
	require.NoError(t, err)
	assert.Equal(t, []string{"userID", "userKey"}, resp.StageSecretKeys)
	assert.Equal(t, "rook-ceph/rook-csi-cephfs-node-user", resp.FallbackStageSecret.String())
}

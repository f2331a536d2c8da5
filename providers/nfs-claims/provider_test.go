package nfsclaims_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/providertest"
	nfsclaims "github.com/orlop-storage/orlop/providers/nfs-claims"
)

const volumes = `
{apiVersion: v1, kind: PersistentVolume, metadata: {name: csi}, spec: {mountOptions: ["rw,hard"], csi:
  {driver: nfs.csi.k8s.io, volumeHandle: "nas#export#csi##",
    volumeAttributes: {server: nas, share: /export, subdir: csi}}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: in-tree}, spec: {nfs: {server: nas, path: /export/a}}}`

func TestConformance(t *testing.T) {
	fixture, err := providertest.ParseFixture([]byte(volumes))
	require.NoError(t, err)
	providertest.Run(t, nfsclaims.New(), "./cmd/orlop-provider-nfs-claims", fixture)
}

func share(t *testing.T, first provider.Mount) provider.ShareVolumeResponse {
	first.Driver = "nfs.csi.k8s.io"
	resp, err := nfsclaims.New().ShareVolume(t.Context(), provider.ShareVolumeRequest{
		First: first, FirstName: "pvc-1", FirstNamespace: "ml", ReadOnly: true, UniqueName: "second",
	})
	require.NoError(t, err)
	return resp
}

func TestAReaderGetsTheSameFolderAndNothingThatChangesIt(t *testing.T) {
	second := share(t, provider.Mount{Options: []string{"nfsvers=4.1", "rw"}, Attributes: map[string]string{
		"Server": "nas", "share": "/export", "subDir": "${pvc.metadata.name}",
		"csi.storage.k8s.io/pvc/name": "models",
		"mountOptions":                "rw,hard", "mountPermissions": "0777", "uid": "1", "GID": "2",
		"onDelete": "delete",
	}}).Mount

	assert.Equal(t, provider.Mount{
		Driver: "nfs.csi.k8s.io", Handle: "second", Options: []string{"nfsvers=4.1", "ro"},
		Attributes: map[string]string{
			"Server": "nas", "share": "/export", "subDir": "${pvc.metadata.name}",
			"csi.storage.k8s.io/pvc/name": "models",
			"mountOptions":                "hard",
		},
	}, second)
}

func TestAFolderThatAClassGivesToAllIsCommon(t *testing.T) {
	for folder, tc := range map[string]struct {
		uuid   string
		common bool
	}{
		"pvc-1": {"", false}, "ml/models": {"pvc-1", false}, "data/pvc-1": {"pvc-1", false},
		"datasets": {"pvc-1", true}, "html": {"pvc-1", true},
	} {
		first := provider.Mount{
			Handle:     "nas#export#" + folder + "#" + tc.uuid + "#",
			Attributes: map[string]string{"server": "nas", "share": "/export", "subdir": folder},
		}
		assert.Equal(t, tc.common, share(t, first).Common, folder)
	}
}

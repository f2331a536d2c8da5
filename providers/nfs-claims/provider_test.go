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

func TestAFolderIsCommonUnlessItWasMadeForTheClaim(t *testing.T) {
	for name, c := range map[string]struct {
		attribute, folder, claim string
		common                   bool
	}{
		"the default":                     {"subdir", "pvc-1", "", false},
		"the PV's name in a pattern":      {"subdir", "data/ml-pvc-1", "models", false},
		"namespace and claim":             {"subdir", "data/ml/models", "models", false},
		"an old driver's":                 {"share", "/export/pvc-1", "", false},
		"a fixed folder":                  {"subdir", "datasets", "models", true},
		"a fixed one with the namespace":  {"subdir", "ml-datasets", "models", true},
		"the namespace's, for all claims": {"subdir", "ml", "models", true},
		"a claim named as its namespace":  {"subdir", "ml", "ml", true},
		"namespace ml-web's claim models": {"subdir", "ml-web-models", "web-models", true},
		"in-tree, by default":             {"path", "/export/ml-models-pvc-1", "", false},
		"in-tree, by a pattern":           {"path", "/export/datasets", "", true},
		"in-tree, out of its own folder":  {"path", "/export/pvc-1/../datasets", "", true},
	} {
		attributes := map[string]string{"server": "nas", "share": "/", "csi.storage.k8s.io/pvc/name": c.claim}
		attributes[c.attribute] = c.folder
		assert.Equal(t, c.common, share(t, provider.Mount{Attributes: attributes}).Common, name)
	}
}

package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/plan"
)

func second(t *testing.T, first provider.Mount) provider.ShareVolumeResponse {
	first.Driver = plan.Driver
	resp, err := plan.Second(provider.ShareVolumeRequest{
		First: first, FirstName: "pvc-1", FirstNamespace: "ml", ReadOnly: true, UniqueName: "second",
	})
	require.NoError(t, err)
	return resp
}

func TestASecondVolumeSpellsOutWhatTheFirstHasInItsHandle(t *testing.T) {
	mount := second(t, provider.Mount{
		Handle:     "group#account#pvc-1##ml#subscription",
		Attributes: map[string]string{"skuName": "Standard_LRS", "resourcegroup": "other", "mountPermissions": "0777"},
	}).Mount

	assert.Equal(t, "second", mount.Handle)
	assert.Equal(t, map[string]string{
		"skuName": "Standard_LRS", "resourcegroup": "other", "storageAccount": "account", "containerName": "pvc-1",
		"secretNamespace": "ml", "subscriptionID": "subscription",
	}, mount.Attributes)
}

func TestAReaderKeepsTheFolderAndSharesNoCache(t *testing.T) {
	for _, tc := range []struct {
		protocol      string
		first, second []string
	}{
		{"fuse2", []string{"-o", "allow_other,rw", "--subdirectory=a"},
			[]string{"-o allow_other", "--subdirectory=a", "-o ro"}},
		{"fuse2", []string{"--read-only=false --tmp-path=/cache"}, []string{"--tmp-path=/cache-second", "-o ro"}},
		{"fuse2", []string{"--block-cache-path /cache/"}, []string{"--block-cache-path /cache/second", "-o ro"}},
		{"nfs", []string{"nconnect=4", "rw"}, []string{"nconnect=4", "ro"}},
	} {
		first := provider.Mount{
			Options: tc.first, Attributes: map[string]string{"containerName": "c", "protocol": tc.protocol},
		}
		assert.Equal(t, tc.second, second(t, first).Mount.Options)
	}
}

func TestAContainerThatAClassGivesToAllIsCommon(t *testing.T) {
	for handle, common := range map[string]bool{
		"g#a#pvc-1##ml#": false, "g#a#ml-pvc-1#pvc-1#ml#": false, "g#a#ml-data#pvc-1#ml#": true,
		"g#a#datasets#pvc-1#ml#": true, "g#a#html#pvc-1#ml#": true,
		"g#a#pvc-1": false, "g#a#pvc-1##ml": false,
	} {
		assert.Equal(t, common, second(t, provider.Mount{Handle: handle}).Common, handle)
	}
}

package azureblob_test

import (
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	azureblob "github.com/orlop-storage/orlop/providers/azure-blob"
)

var readerMount = config{"secretRef": config{"namespace": "csi", "name": "reader"}}

func TestAFolderGoesWithItsMarkersAndSnapshots(t *testing.T) {
	p, backend := azureblob.New(), backendWith(t, nil, keySecret(t))
	volume := provider.Volume{Name: "folders", ShareUID: "uid"}
	_, err := p.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{
		Backend: backend, Volumes: []provider.Volume{volume},
	})
	require.NoError(t, err)
	client := containerClient(t, volume.Name)
	for _, name := range []string{
		"2021", "2021/sub", "2021/", "2021/sub/file", "2021/100% #?", "2022", "2022/file", "20211",
	} {
		var options blockblob.UploadBufferOptions
		content := "data"
		if name == "2021" || strings.HasSuffix(name, "sub") {
			content, options.Metadata = "", map[string]*string{"hdi_isfolder": new("true")}
		}
		_, err := client.NewBlockBlobClient(name).UploadBuffer(t.Context(), []byte(content), &options)
		require.NoError(t, err)
	}
	_, err = client.NewBlobClient("2021/sub/file").CreateSnapshot(t.Context(), nil)
	require.NoError(t, err)

	for _, folder := range []string{"2021", "2022"} {
		resp, err := p.DeleteFolder(t.Context(), provider.DeleteFolderRequest{
			Backend: backend, Volume: volume, Path: folder,
		})
		require.NoError(t, err)
		assert.Equal(t, provider.OutcomeDeleted, resp.Outcome)
	}

	page, err := client.NewListBlobsFlatPager(nil).NextPage(t.Context())
	require.NoError(t, err)
	var left []string
	for _, item := range page.Segment.BlobItems {
		left = append(left, *item.Name)
	}
	assert.Equal(t, []string{"20211", "2022"}, left, "a file with the folder's name lies outside it")
}

func TestAMountSecretFromBeforeARotationIsFound(t *testing.T) {
	const oldKey = "b2xkLWtleQ=="
	key, ref := storage(t).Key(account), provider.SecretRef{Namespace: "csi", Name: "reader"}
	for name, tc := range map[string]struct {
		secret  provider.Credentials
		refused bool
	}{
		"key":     {secret: provider.Credentials{"azurestorageaccountkey": key}},
		"SAS":     {secret: provider.Credentials{"azurestorageaccountsastoken": accountSAS(t, key)}},
		"old key": {provider.Credentials{"azurestorageaccountkey": oldKey}, true},
		"old SAS": {provider.Credentials{"azurestorageaccountsastoken": accountSAS(t, oldKey)}, true},
	} {
		resp, err := azureblob.New().CheckMounts(t.Context(), provider.CheckMountsRequest{
			Backend: backendWith(t, config{"readerMount": readerMount}, keySecret(t)),
			Secrets: []provider.MountSecret{{Secret: ref, Credentials: tc.secret}},
		})
		require.NoError(t, err, name)
		fault := resp.Faults.For(provider.Mount{NodeStageSecret: ref}, true)
		assert.Equal(t, tc.refused, provider.CodeOf(fault) == provider.CodeDenied, "%s: %v", name, fault)
		assert.Equal(t, tc.refused, len(resp.Faults) > 0, name)
	}
}

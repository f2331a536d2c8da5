package azureblob_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	azureblob "github.com/orlop-storage/orlop/providers/azure-blob"
)

// manyBlocks is more than one block of an upload.
const manyBlocks = 17 << 20

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func put(t *testing.T, backend provider.Backend, key string, body io.Reader) error {
	_, err := azureblob.New().PutFile(t.Context(), provider.PutFileRequest{Backend: backend, Key: key, Body: body})
	return err
}

func get(t *testing.T, backend provider.Backend, key string) []byte {
	t.Helper()
	file, err := azureblob.New().GetFile(t.Context(), provider.GetFileRequest{Backend: backend, Key: key})
	require.NoError(t, err)
	return readAll(t, file.Body)
}

func TestALargeFileAppearsWholeOrNotAtAll(t *testing.T) {
	backend, data := backendWith(t, config{"container": "vault-large"}, keySecret(t)), noise(manyBlocks)
	require.NoError(t, put(t, backend, "backups/one.tar", bytes.NewReader(data)))

	for _, cause := range []error{io.ErrUnexpectedEOF, fmt.Errorf("the sender went away: %w", io.EOF)} {
		for _, size := range []int{10, manyBlocks} {
			require.Error(t, put(t, backend, "backups/one.tar",
				io.MultiReader(bytes.NewReader(make([]byte, size)), iotest.ErrReader(cause))))
		}
	}
	assert.True(t, bytes.Equal(data, get(t, backend, "backups/one.tar")))
}

func TestPrefixesKeepStoresApart(t *testing.T) {
	east := backendWith(t, config{"container": "vault-both", "prefix": "/east/"}, keySecret(t))
	eastern := backendWith(t, config{"container": "vault-both", "prefix": "eastern"}, keySecret(t))
	require.NoError(t, put(t, east, "a b/#1?%41", strings.NewReader("east")))
	require.NoError(t, put(t, eastern, "file", strings.NewReader("")))

	listed, err := azureblob.New().ListFiles(t.Context(), provider.ListFilesRequest{Backend: east})
	require.NoError(t, err)
	assert.Equal(t, []provider.File{{Key: "a b/#1?%41", Size: 4}}, listed.Files)
	assert.Equal(t, provider.CodeInvalid, provider.CodeOf(put(t, east, `..\eastern\file`, strings.NewReader("x"))))
}

func TestBackupsAndTenantsNeverShareAContainer(t *testing.T) {
	p, volumes := azureblob.New(), backendWith(t, nil, keySecret(t))
	require.NoError(t, put(t, backendWith(t, config{"container": "vault-first"}, keySecret(t)), "key",
		strings.NewReader("x")))
	share := provider.Share{Name: "home"}
	ensured, err := p.EnsureVolumes(t.Context(),
		provider.EnsureVolumesRequest{Backend: volumes, Volumes: []provider.Volume{
			{Name: "vault-first", Share: share, Tenant: "vault-first", Adopt: true},
			{Name: "tenant-first", Share: share, Tenant: "tenant-first"},
		}})
	require.NoError(t, err)
	require.NotNil(t, ensured.Results[0].Err)
	assert.Contains(t, ensured.Results[0].Err.Message, "holds backups")

	err = put(t, backendWith(t, config{"container": "tenant-first"}, keySecret(t)), "key", strings.NewReader("x"))
	assert.ErrorContains(t, err, "is a volume of Share home")
}

func TestAStoreNeedsRightsOnItsContainerOnly(t *testing.T) {
	signed, err := newContainer(t, "vault-scoped").GetSASURL(sas.ContainerPermissions{
		Read: true, Write: true, Delete: true, List: true,
	}, time.Now().Add(time.Hour), nil)
	require.NoError(t, err)
	_, token, _ := strings.Cut(signed, "?")
	backend := backendWith(t, config{"container": "vault-scoped"}, provider.Credentials{
		"azurestorageaccountsastoken": token,
	})

	_, err = azureblob.New().CheckBackend(t.Context(), provider.CheckBackendRequest{Backend: backend})
	require.NoError(t, err)
	require.NoError(t, put(t, backend, "key", strings.NewReader("data")))
	assert.Equal(t, "data", string(get(t, backend, "key")))
}

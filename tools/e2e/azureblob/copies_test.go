package azureblob_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	azureblob "github.com/orlop-storage/orlop/providers/azure-blob"
)

func write(t *testing.T, c *container.Client, name string, data []byte, options *blockblob.UploadBufferOptions) {
	t.Helper()
	_, err := c.NewBlockBlobClient(name).UploadBuffer(t.Context(), data, options)
	require.NoError(t, err)
}

// content is all of a blob that a copy keeps.
type content struct {
	Sum                          [sha256.Size]byte
	Type, Encoding, CacheControl *string
	Metadata                     map[string]*string
}

// contents returns the blobs below prefix, by their names without it.
func contents(t *testing.T, c *container.Client, prefix string) map[string]content {
	t.Helper()
	page, err := c.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{
		Prefix: &prefix, Include: container.ListBlobsInclude{Metadata: true},
	}).NextPage(t.Context())
	require.NoError(t, err)
	all := map[string]content{}
	// Asking for an encoding stops Go from undoing the blob's own.
	ctx := policy.WithHTTPHeader(t.Context(), http.Header{"Accept-Encoding": {"identity"}})
	for _, item := range page.Segment.BlobItems {
		download, err := c.NewBlobClient(*item.Name).DownloadStream(ctx, nil)
		require.NoError(t, err)
		all[(*item.Name)[len(prefix):]] = content{
			Sum: sha256.Sum256(readAll(t, download.Body)), Metadata: item.Metadata,
			Type: download.ContentType, Encoding: download.ContentEncoding, CacheControl: download.CacheControl,
		}
	}
	return all
}

func copyOut(t *testing.T, volume, path string) (archive []byte, total int64) {
	t.Helper()
	out, err := azureblob.New().CopyOut(t.Context(), provider.CopyOutRequest{
		Backend: backendWith(t, nil, keySecret(t)), Volume: volume, Path: path,
	})
	require.NoError(t, err)
	return readAll(t, out.Body), out.Bytes
}

func copyBack(t *testing.T, volume, path string, archive []byte) (provider.CopyBackResponse, error) {
	return azureblob.New().CopyBack(t.Context(), provider.CopyBackRequest{
		Backend: backendWith(t, nil, keySecret(t)), Volume: volume, Path: path, Body: bytes.NewReader(archive),
	})
}

func TestACopyKeepsBytesHeadersAndMetadata(t *testing.T) {
	from, to := newContainer(t, "copy-from"), newContainer(t, "copy-to")
	described := &blockblob.UploadBufferOptions{
		HTTPHeaders: &blob.HTTPHeaders{
			BlobContentType: new("text/csv"), BlobContentEncoding: new("gzip"), BlobCacheControl: new("no-cache"),
		},
		Metadata: map[string]*string{"SurveyYear": new("2021")},
	}
	write(t, from, "2021/large.csv", noise(manyBlocks), described)
	write(t, from, "2021/small.csv", noise(100), described)
	write(t, from, "2021/folder", nil,
		&blockblob.UploadBufferOptions{Metadata: map[string]*string{"hdi_isfolder": new("true")}})
	odd := []string{"empty", "folder/résumé #1?.txt", "slash/", "two//slashes"}
	for i := range 40 {
		odd = append(odd, fmt.Sprint("many/", i))
	}
	for _, name := range odd {
		write(t, from, "2021/"+name, nil, nil)
	}
	write(t, from, "2021-private/outside", noise(7), nil)

	archive, total := copyOut(t, "copy-from", "2021")
	assert.EqualValues(t, manyBlocks+100, total)
	result, err := copyBack(t, "copy-to", "", archive)
	require.NoError(t, err)
	assert.Equal(t, provider.CopyBackResponse{Written: len(odd) + 3}, result)
	assert.Equal(t, contents(t, from, "2021/"), contents(t, to, ""))
}

func TestACutCopyCanBeRepeatedAndOverwritesNothing(t *testing.T) {
	from, to := newContainer(t, "cut-from"), newContainer(t, "cut-to")
	for name, size := range map[string]int{"a-small": 10, "b-large": 2 << 20, "c-small": 10, "d-large": 2 << 20} {
		write(t, from, name, noise(size), nil)
	}
	write(t, to, "in/a-small", []byte("newer"), nil)
	write(t, to, "in/b-large", []byte("newer"), nil)
	want := contents(t, from, "")
	maps.Copy(want, contents(t, to, "in/"))
	archive, _ := copyOut(t, "cut-from", "")

	_, err := copyBack(t, "cut-to", "in", archive[:3<<20])
	require.ErrorContains(t, err, "not a whole tar")
	assert.NotContains(t, contents(t, to, "in/"), "d-large")

	result, err := copyBack(t, "cut-to", "in", archive)
	require.NoError(t, err)
	assert.Equal(t, provider.CopyBackResponse{Written: 1, Skipped: 3}, result)
	assert.Equal(t, want, contents(t, to, "in/"))
}

func TestNoFileLeavesItsFolder(t *testing.T) {
	to := newContainer(t, "escape-to")
	for _, header := range []tar.Header{
		{Name: "../out"}, {Name: "/out"}, {Name: `..\out`}, {
			Name: "link", Typeflag: tar.TypeSymlink, Linkname: "../out",
		},
		{Name: "a%2F..%2F..%2Fout", PAXRecords: map[string]string{"SCHILY.xattr.user.azure.name": "a/../../out"}},
	} {
		var archive bytes.Buffer
		writer := tar.NewWriter(&archive)
		require.NoError(t, writer.WriteHeader(&header))
		require.NoError(t, writer.Close())
		_, err := copyBack(t, "escape-to", "in", archive.Bytes())
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err), header.Name)
	}
	assert.Empty(t, contents(t, to, ""))
}

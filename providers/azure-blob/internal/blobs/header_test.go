package blobs

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

// throughTar returns a header as it is read back from a tar stream.
func throughTar(t *testing.T, header *tar.Header) *tar.Header {
	t.Helper()
	var stream bytes.Buffer
	require.NoError(t, tar.NewWriter(&stream).WriteHeader(header), header.Name)
	read, err := tar.NewReader(&stream).Next()
	require.NoError(t, err, header.Name)
	return read
}

func TestABlobComesBackFromItsHeader(t *testing.T) {
	none, folder := map[string]*string{}, map[string]*string{"Hdi_isFolder": new("True")}
	for _, c := range []struct {
		blob    file
		tarName string
	}{
		{file{name: "a/b é.txt", size: 3, metadata: none}, "a/b é.txt"},
		{file{name: "100%2F", metadata: map[string]*string{"Owner": new("a=b"), "empty": new("")}}, "100%2F"},
		{file{name: "page", metadata: none, headers: blob.HTTPHeaders{
			BlobContentType: new("text/html"), BlobContentEncoding: new("gzip"), BlobContentLanguage: new("nb"),
			BlobContentDisposition: new("inline"), BlobCacheControl: new("no-store"),
		}}, "page"},
		{file{name: "folder", metadata: folder}, "folder/"},
		{file{name: "marked but not empty", size: 1, metadata: folder}, "marked but not empty"},
		{file{name: "a/", metadata: none}, "a%2F"},
		{file{name: "a/", metadata: folder}, "a%2F/"},
		{file{name: "a/b//c", metadata: none}, "a/b/%2Fc"},
		{file{name: "a/../b", metadata: none}, "a/%2E%2E%2Fb"},
		{file{name: ".", metadata: none}, "%2E"},
	} {
		t.Run(c.tarName, func(t *testing.T) {
			properties := container.BlobProperties{ContentLength: &c.blob.size}
			listed := entry{name: c.blob.name, properties: properties, metadata: c.blob.metadata}
			header := throughTar(t, tarHeader(listed, c.blob.headers))
			assert.Equal(t, c.tarName, header.Name)

			got, isBlob, err := fileOf(header)
			require.NoError(t, err)
			assert.True(t, isBlob)
			assert.Equal(t, c.blob, got)
		})
	}
}

func TestEveryShortNameComesBackUnlessItLeavesTheVolume(t *testing.T) {
	names := []string{""}
	for i := 0; len(names[i]) < 5; i++ {
		for _, letter := range `a./%\` {
			names = append(names, names[i]+string(letter))
		}
	}
	for _, name := range names[1:] {
		header := throughTar(t, tarHeader(entry{name: name}, blob.HTTPHeaders{}))
		require.True(t, fs.ValidPath(header.Name), "%q is stored as %q", name, header.Name)
		got, _, err := fileOf(header)
		if escapes(name) {
			require.Error(t, err, name)
			continue
		}
		require.NoError(t, err, name)
		require.Equal(t, name, got.name)
	}
}

func TestFileOfAHeaderThatAnotherWroteOrEdited(t *testing.T) {
	for _, c := range []struct {
		kind                        byte
		name, record, want, refusal string
	}{
		{kind: tar.TypeReg, name: "./a/b", want: "a/b"},
		{kind: tar.TypeDir, name: "a/"},
		{kind: tar.TypeDir, name: "./"},
		{kind: tar.TypeReg, name: "b/%2Fc", record: "a/b//c", want: "b//c"},
		{kind: tar.TypeSymlink, name: "link", refusal: "neither a file nor a folder"},
		{kind: tar.TypeReg, name: "../a", refusal: "not a clean path"},
		{kind: tar.TypeReg, name: `..\a`, refusal: "not a clean path"},
		{kind: tar.TypeReg, name: "/a", refusal: "not a clean path"},
		{kind: tar.TypeReg, name: "%2E%2E%2Fb", record: "a/../b", refusal: "not a clean path"},
		{kind: tar.TypeReg, name: "a%2F", record: "other/", refusal: "not a clean path"},
		{kind: tar.TypeReg, name: "%zz", record: "a/", refusal: "not a clean path"},
	} {
		t.Run(strings.TrimSpace(c.name+" "+c.record), func(t *testing.T) {
			header := &tar.Header{Typeflag: c.kind, Name: c.name, PAXRecords: map[string]string{recordName: c.record}}
			got, isBlob, err := fileOf(header)
			if c.refusal == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.refusal)
				assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
			}
			assert.Equal(t, c.want, got.name)
			assert.Equal(t, c.want != "", isBlob)
		})
	}
}

func TestRecordsKeepTheNamesThatBackupsHold(t *testing.T) {
	listed := entry{name: "a/", metadata: map[string]*string{"Owner": new("ml")}}
	assert.Equal(t, map[string]string{
		"SCHILY.xattr.user.azure.name":           "a/",
		"SCHILY.xattr.user.azure.metadata.Owner": "ml",
		"SCHILY.xattr.user.azure.content-type":   "text/plain",
	}, tarHeader(listed, blob.HTTPHeaders{BlobContentType: new("text/plain"), BlobCacheControl: new("")}).PAXRecords)
}

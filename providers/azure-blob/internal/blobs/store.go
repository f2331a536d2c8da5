package blobs

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/orlop-storage/orlop/core/provider"
)

// Put stores a file of a backup, and makes the container if need be. Blocks stay
// invisible until the last request commits them, so it appears whole or not at all.
func (f Folder) Put(ctx context.Context, key string, body io.Reader, sizeHint int64) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if failure := f.account.EnsureForBackups(ctx, f.container); failure != nil {
		return failure
	}
	// A fifth of the blocks is for a file that outgrows its hint.
	size := min(max(blockSize, sizeHint/(blockblob.MaxBlocks*4/5)), largestBlock)
	options := &blockblob.UploadStreamOptions{BlockSize: size, Concurrency: blockWorkers}
	_, err := f.blob(key).UploadStream(ctx, upload{body}, options)
	if err != nil {
		return f.explain("write", key, err)
	}
	return nil
}

// Get opens a file.
func (f Folder) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	_, body, err := f.download(ctx, key)
	if err != nil {
		return nil, f.explain("read", key, err)
	}
	return body, nil
}

// List returns the files whose keys start with prefix. The container appears
// with the first backup, so an absent one has none.
func (f Folder) List(ctx context.Context, prefix string) ([]provider.File, error) {
	if hasDotDot(prefix) {
		return nil, provider.Invalidf("prefix", "%q would leave the store", prefix)
	}
	var files []provider.File
	err := f.walk(ctx, prefix, func(e entry) error {
		if !e.isDirectory() {
			files = append(files, provider.File{Key: e.name, Size: e.size()})
		}
		return nil
	})
	if err != nil && !bloberror.HasCode(err, bloberror.ContainerNotFound) {
		return nil, f.explain("list", prefix, err)
	}
	// An account with a hierarchical namespace sorts "/" first.
	slices.SortFunc(files, func(a, b provider.File) int { return strings.Compare(a.Key, b.Key) })
	return files, nil
}

// Delete removes a file with its snapshots, if it is there.
func (f Folder) Delete(ctx context.Context, key string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	_, err := f.blob(key).Delete(ctx, nil)
	if bloberror.HasCode(err, bloberror.SnapshotsPresent) {
		withSnapshots := &blob.DeleteOptions{DeleteSnapshots: new(blob.DeleteSnapshotsOptionTypeInclude)}
		_, err = f.blob(key).Delete(ctx, withSnapshots)
	}
	if err != nil && !bloberror.HasCode(err, bloberror.BlobNotFound, bloberror.ContainerNotFound) {
		return f.explain("delete", key, err)
	}
	return nil
}

func checkKey(key string) error {
	if key == "." || !fs.ValidPath(key) || hasDotDot(key) {
		return provider.Invalidf("key", "%q is not a clean, relative path", key)
	}
	return nil
}

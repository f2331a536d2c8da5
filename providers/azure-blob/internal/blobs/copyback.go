package blobs

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"golang.org/x/sync/errgroup"

	"github.com/orlop-storage/orlop/core/provider"
)

// largestBlock bounds memory whatever size a header claims. It allows 12 TiB.
const largestBlock = 256 << 20

// restorer writes one tar into a folder.
type restorer struct {
	folder           Folder
	overwrite        bool
	small            *errgroup.Group
	written, skipped atomic.Int64
}

// CopyBack writes a tar's files. Without overwrite it leaves alone those that exist.
func (f Folder) CopyBack(ctx context.Context, body io.Reader, overwrite bool) (provider.CopyBackResponse, error) {
	// An empty tar would not notice that the container is missing.
	if _, err := f.account.Container(f.container).GetProperties(ctx, nil); bloberror.HasCode(err,
		bloberror.ContainerNotFound) {
		return provider.CopyBackResponse{}, f.explain("write", "", err)
	}
	small, ctx := errgroup.WithContext(ctx)
	small.SetLimit(smallWorkers)
	r := restorer{folder: f, overwrite: overwrite, small: small}
	readErr := r.restore(ctx, tar.NewReader(upload{body}))
	// A failed upload is the cause of whatever its cancellation broke.
	if err := cmp.Or(small.Wait(), readErr); err != nil {
		return provider.CopyBackResponse{}, err
	}
	return provider.CopyBackResponse{Written: int(r.written.Load()), Skipped: int(r.skipped.Load())}, nil
}

func (r *restorer) restore(ctx context.Context, archive *tar.Reader) error {
	// An entry that no blob can hold costs only itself.
	var refused error
	for ctx.Err() == nil {
		header, err := archive.Next()
		if isEOF(err) {
			return refused
		}
		if err != nil {
			return damaged(err)
		}
		f, isBlob, unfit := fileOf(header)
		refused = cmp.Or(refused, unfit)
		if isBlob && f.size > smallBlob {
			err = r.stream(ctx, f, tarFile{archive})
		} else if isBlob {
			err = r.enqueue(ctx, f, tarFile{archive})
		}
		if err != nil {
			return err
		}
	}
	return r.folder.explain("write", "", ctx.Err())
}

func (r *restorer) enqueue(ctx context.Context, f file, body io.Reader) error {
	data := make([]byte, f.size)
	if _, err := io.ReadFull(body, data); err != nil {
		return err
	}
	r.small.Go(func() error {
		_, err := r.folder.blob(f.name).Upload(ctx, streaming.NopCloser(bytes.NewReader(data)),
			&blockblob.UploadOptions{HTTPHeaders: &f.headers, Metadata: f.metadata, AccessConditions: r.conditions()})
		return r.count(f, err)
	})
	return nil
}

func (r *restorer) stream(ctx context.Context, f file, body io.Reader) error {
	client := r.folder.blob(f.name)
	// This only saves the upload. The condition below is what protects the blob.
	if !r.overwrite {
		if _, err := client.GetProperties(ctx, nil); err == nil {
			r.skipped.Add(1)
			return nil
		}
	}
	_, err := client.UploadStream(ctx, body, &blockblob.UploadStreamOptions{
		BlockSize: min(max(blockSize, f.size/blockblob.MaxBlocks+1), largestBlock), Concurrency: blockWorkers,
		HTTPHeaders: &f.headers, Metadata: f.metadata, AccessConditions: r.conditions(),
	})
	return r.count(f, err)
}

func (r *restorer) count(f file, err error) error {
	switch {
	case err == nil:
		r.written.Add(1)
	case bloberror.HasCode(err, bloberror.BlobAlreadyExists, bloberror.ConditionNotMet):
		r.skipped.Add(1)
	default:
		return r.folder.explain("write", f.name, err)
	}
	return nil
}

func (r *restorer) conditions() *blob.AccessConditions {
	if r.overwrite {
		return nil
	}
	return &blob.AccessConditions{
		ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)},
	}
}

// tarFile is the current file of a tar, which may be cut short.
type tarFile struct{ archive *tar.Reader }

func (t tarFile) Read(p []byte) (int, error) {
	n, err := t.archive.Read(p)
	if err != nil && !isEOF(err) {
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error {
	if coded, ok := errors.AsType[*provider.Error](err); ok {
		return coded
	}
	return provider.Errorf(provider.CodeInvalid, "the volume's data is not a whole tar: %v", err)
}

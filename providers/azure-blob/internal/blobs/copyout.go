package blobs

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"golang.org/x/sync/errgroup"

	"github.com/orlop-storage/orlop/core/provider"
)

// A small blob costs a round trip and little else, so smallWorkers of them move
// at once, through memory. Others are streamed one by one.
const (
	smallBlob    = 1 << 20
	smallWorkers = 16
)

// CopyOut streams the folder as a tar. It lists twice, first for the total, so
// that memory does not grow with the number of blobs.
func (f Folder) CopyOut(ctx context.Context) (provider.CopyOutResponse, error) {
	var total int64
	err := f.walk(ctx, "", func(e entry) error {
		total += e.size()
		return nil
	})
	if err != nil {
		return provider.CopyOutResponse{}, f.explain("list", "", err)
	}
	reader, writer := io.Pipe()
	// A caller whose context ends may never read or close.
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		writer.CloseWithError(f.writeTar(ctx, writer))
	}()
	return provider.CopyOutResponse{Bytes: total, Body: reader}, nil
}

// opened is a blob that is ready to be written. Its body is nil if the blob
// was deleted after it was listed.
type opened struct {
	header *tar.Header
	body   io.ReadCloser
	err    error
}

func (f Folder) writeTar(ctx context.Context, w io.Writer) error {
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan func() opened, smallWorkers)
	archive := tar.NewWriter(w)
	group.Go(func() error {
		defer close(queue)
		err := f.walk(ctx, "", func(e entry) error {
			select {
			case queue <- f.prepare(ctx, e):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if err != nil {
			return f.explain("list", "", err)
		}
		return nil
	})
	group.Go(func() error {
		for next := range queue {
			if err := next().writeTo(archive); err != nil {
				return err
			}
		}
		return nil
	})
	// Only a whole copy gets the tar's end.
	if err := group.Wait(); err != nil {
		return err
	}
	return archive.Close()
}

// prepare starts to fetch a small blob, and leaves a large one until its turn.
func (f Folder) prepare(ctx context.Context, e entry) func() opened {
	if e.size() > smallBlob {
		return func() opened { return f.open(ctx, e) }
	}
	ready := make(chan opened, 1)
	go func() { ready <- f.open(ctx, e).buffered() }()
	return func() opened { return <-ready }
}

func (f Folder) open(ctx context.Context, e entry) opened {
	if e.isDirectory() {
		return opened{header: tarHeader(e, blob.HTTPHeaders{}), body: io.NopCloser(strings.NewReader(""))}
	}
	response, body, err := f.download(ctx, e.name)
	if bloberror.HasCode(err, bloberror.BlobNotFound) {
		return opened{}
	}
	if err != nil {
		return opened{err: f.explain("read", e.name, err)}
	}
	// Only the listing has metadata names in their own letter case, so it is
	// used unless the blob has changed since.
	if strings.Trim(string(deref(response.ETag)), `"`) != strings.Trim(string(deref(e.properties.ETag)), `"`) {
		e.metadata = response.Metadata
	}
	e.properties.ContentLength, e.properties.LastModified = response.ContentLength, response.LastModified
	return opened{body: body, header: tarHeader(e, blob.HTTPHeaders{
		BlobContentType: response.ContentType, BlobContentEncoding: response.ContentEncoding,
		BlobContentLanguage: response.ContentLanguage, BlobContentDisposition: response.ContentDisposition,
		BlobCacheControl: response.CacheControl,
	})}
}

// buffered reads the body into memory, unless the blob has outgrown that.
func (o opened) buffered() opened {
	if o.body == nil || o.header.Size > smallBlob {
		return o
	}
	defer o.body.Close()
	data := make([]byte, o.header.Size)
	if _, err := io.ReadFull(o.body, data); err != nil {
		return opened{err: err}
	}
	return opened{header: o.header, body: io.NopCloser(bytes.NewReader(data))}
}

func (o opened) writeTo(archive *tar.Writer) error {
	if o.body == nil {
		return o.err
	}
	defer o.body.Close()
	if err := archive.WriteHeader(o.header); err != nil {
		return err
	}
	_, err := io.Copy(archive, o.body)
	return err
}

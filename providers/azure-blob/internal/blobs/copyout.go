package blobs

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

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

// sizingTime keeps the first listing of millions of blobs within the deadline of a call.
const sizingTime = time.Minute

var errSizedEnough = errors.New("the total so far will do")

// CopyOut streams the folder as a tar. It lists twice, first for the total, so
// that memory does not grow with the number of blobs. With mark, a blob that cannot
// be copied gets an entry that says so, and fails nothing else.
func (f Folder) CopyOut(ctx context.Context, mark bool) (provider.CopyOutResponse, error) {
	total, began := int64(0), time.Now()
	err := f.walk(ctx, "", func(e entry) error {
		if total += e.size(); time.Since(began) > sizingTime {
			return errSizedEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errSizedEnough) {
		return provider.CopyOutResponse{}, f.explain("list", "", err)
	}
	reader, writer := io.Pipe()
	// A caller whose context ends may never read or close.
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		writer.CloseWithError(f.writeTar(ctx, writer, mark))
	}()
	return provider.CopyOutResponse{Bytes: total, Body: reader}, nil
}

// opened is a blob that is ready to be written. Its body is nil if the blob
// was deleted after it was listed.
type opened struct {
	header *tar.Header
	body   io.ReadCloser
	err    error
	// unreadable is the blob's name, if err is about it alone.
	unreadable string
}

// marked puts an entry that says why in the place of a blob that cannot be copied.
func (o opened) marked() opened {
	if o.unreadable == "" {
		return o
	}
	return opened{body: http.NoBody, header: &tar.Header{
		Typeflag: tar.TypeReg, Name: strings.TrimRight(o.unreadable, "/"), Format: tar.FormatPAX,
		PAXRecords: map[string]string{provider.UnreadableRecord: o.err.Error()},
	}}
}

func (f Folder) writeTar(ctx context.Context, w io.Writer, mark bool) error {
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
			blob := next()
			if mark {
				blob = blob.marked()
			}
			if err := blob.writeTo(archive); err != nil {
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
	unaddressable := func() opened {
		err := provider.Errorf(provider.CodeInvalid, "the blob %q cannot be read safely by its name; rename it", e.name)
		return opened{err: err, unreadable: e.name}
	}
	switch {
	case escapes(e.name):
		return unaddressable()
	case e.isDirectory():
		return opened{header: tarHeader(e, blob.HTTPHeaders{}), body: http.NoBody}
	}
	response, body, err := f.download(ctx, e.name)
	switch gone := bloberror.HasCode(err, bloberror.BlobNotFound); {
	case gone && hasDotDot(e.name):
		return unaddressable()
	case gone:
		return opened{}
	case err != nil:
		failed := opened{err: f.explain("read", e.name, err)}
		// It is in the archive tier, say, or has a key of its own.
		if code := provider.CodeOf(failed.err); code == provider.CodeConflict || code == provider.CodeInvalid {
			failed.unreadable = e.name
		}
		return failed
	}
	// Only the listing has metadata names in their own letter case.
	if strings.Trim(string(deref(response.ETag)), `"`) != strings.Trim(string(deref(e.properties.ETag)), `"`) {
		e.metadata = spelledAs(slices.Collect(maps.Keys(e.metadata)), response.Metadata)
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

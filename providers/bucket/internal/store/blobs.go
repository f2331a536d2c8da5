package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"

	"gocloud.dev/blob"

	"github.com/orlop-storage/orlop/core/provider"
)

// explainer turns a failure of one kind of store into a coded error.
type explainer func(err error) error

// put writes body under key, and commits it only if that and beforeCommit succeed.
func put(
	ctx context.Context, bucket *blob.Bucket, key string, body io.Reader, opts blob.WriterOptions,
	beforeCommit func() error, explain explainer,
) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	opts.ContentType = "application/octet-stream"
	w, err := bucket.NewWriter(ctx, key, &opts)
	if err != nil {
		return explain(err)
	}
	source := &watchedReader{Reader: body}
	if _, err = io.Copy(w, source); err == nil {
		err = beforeCommit()
	}
	if err != nil {
		abort() // Close commits, unless the context has ended.
	}
	closeErr := w.Close()
	if source.err != nil {
		return source.err // It is the caller's own, and no fault of the store.
	}
	if err = cmp.Or(err, closeErr); err != nil {
		return explain(err)
	}
	return nil
}

// watchedReader tells a failure to read from a failure to write.
type watchedReader struct {
	io.Reader
	err error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}

func get(ctx context.Context, bucket *blob.Bucket, key string, explain explainer) (io.ReadCloser, error) {
	r, err := bucket.NewReader(ctx, key, nil)
	if err != nil {
		return nil, explain(err)
	}
	return explainedReader{r, explain}, nil
}

// explainedReader gives a code to failures in the middle of a file.
type explainedReader struct {
	io.ReadCloser
	explain explainer
}

func (r explainedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.explain(err)
	}
	return n, err
}

func list(
	ctx context.Context, bucket *blob.Bucket, prefix string, pageSize int, explain explainer,
) ([]provider.File, error) {
	var files []provider.File
	for token := blob.FirstPageToken; len(token) > 0; {
		page, next, err := bucket.ListPage(ctx, token, pageSize, &blob.ListOptions{Prefix: prefix})
		if err != nil {
			return nil, explain(err)
		}
		for _, object := range page {
			// Consoles make an empty object, ending in a slash, for each folder.
			if fs.ValidPath(object.Key) {
				files = append(files, provider.File{Key: object.Key, Size: object.Size})
			}
		}
		token = next
	}
	return files, nil
}

// rootCause strips the wrappers, whose text holds ports and temporary names.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func full(err *provider.Error) error {
	err.Full = true
	return err
}

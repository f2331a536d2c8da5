package blobs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"golang.org/x/sync/errgroup"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	deleteWorkers = 16
	// deleteTime keeps one call well within the host's deadline.
	deleteTime = time.Minute
)

// IsWhole reports whether the folder is the whole container.
func (f Folder) IsWhole() bool { return f.prefix == "" }

// DeleteAll removes the folder and all below it.
func (f Folder) DeleteAll(ctx context.Context) (provider.Outcome, error) {
	bounded, cancel := context.WithTimeout(ctx, deleteTime)
	defer cancel()
	removal := removal{Folder: f}
	err := removal.run(bounded)
	switch {
	case err != nil && bounded.Err() != nil && ctx.Err() == nil && removal.removed.Load():
		return "", provider.Errorf(provider.CodeInUse, "%s/%s is still being deleted", f.container, f.prefix)
	case err != nil && !bloberror.HasCode(err, bloberror.ContainerNotFound):
		return "", f.explain("delete", "", err)
	case removal.removed.Load():
		return provider.OutcomeDeleted, nil
	}
	return provider.OutcomeAbsent, nil
}

type removal struct {
	Folder
	removed atomic.Bool
}

func (r *removal) run(ctx context.Context) error {
	var directories []string
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(deleteWorkers)
	listErr := r.walk(working, "", func(e entry) error {
		switch {
		case hasDotDot(e.name): // Azure could resolve such a name to a blob outside the folder.
		case e.isDirectory():
			directories = append(directories, r.prefix+e.name)
		default:
			workers.Go(func() error { return r.remove(working, r.prefix+e.name) })
		}
		return working.Err()
	})
	if err := errors.Join(workers.Wait(), listErr); err != nil {
		return err
	}
	own, err := r.markers(ctx)
	if err != nil {
		return err
	}
	// With a hierarchical namespace, a directory must be empty before it goes.
	directories = append(directories, own...)
	slices.Sort(directories)
	for _, name := range slices.Backward(directories) {
		if err := r.remove(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// markers returns the blobs that stand for the folder itself. A file of its name is none.
func (r *removal) markers(ctx context.Context) (names []string, _ error) {
	for _, name := range []string{r.prefix, strings.TrimSuffix(r.prefix, "/")} {
		found, err := r.account.Container(r.container).NewBlobClient(name).GetProperties(ctx, nil)
		if bloberror.HasCode(err, bloberror.BlobNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		marker := entry{metadata: found.Metadata}
		if marker.properties.ContentLength = found.ContentLength; marker.isDirectory() || name == r.prefix {
			names = append(names, name)
		}
	}
	return names, nil
}

func (r *removal) remove(ctx context.Context, name string) error {
	_, err := r.account.Container(r.container).NewBlobClient(name).Delete(ctx,
		&blob.DeleteOptions{DeleteSnapshots: new(blob.DeleteSnapshotsOptionTypeInclude)})
	if err == nil {
		r.removed.Store(true)
	}
	if bloberror.HasCode(err, bloberror.BlobNotFound) {
		return nil
	}
	return err
}

// Package preview says what Orlop's controllers would do, and writes nothing.
//
// [Render] works from files alone. [Plan] compares with a cluster. Both decide
// with the controllers' own code, and follow chains: from a source to its Shares,
// and from those to PVs and PVCs.
package preview

import (
	"context"
	"errors"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/internal/source/workload"
)

// Files names manifests in YAML or JSON.
type Files struct {
	// Paths are files, folders, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Recursive reads folders within folders.
	Recursive bool
	// Objects count as more files. Those of Orlop's and the built-in kinds need no apiVersion or kind.
	Objects []client.Object

	// Prune has [Plan] also plan the deletion of the sources and the objects of Orlop's
	// kinds that the files lack, but for those that Orlop made.
	Prune bool
	// PruneSelector, a label selector, narrows that.
	PruneSelector string
}

// Result is what a preview found.
type Result struct {
	// Objects are all that the sources and Shares lead to, whether they exist or not.
	Objects []*unstructured.Unstructured
	// Changes are what it takes to get there, and what the files do to objects of
	// Orlop's own kinds. [Render] gives none.
	Changes []Change
	// Warnings change nothing.
	Warnings []string
	// Problems say what could not be served. The rest of the result holds.
	Problems []error

	// jobImages are those that a Backend's repository needs.
	jobImages []string
}

// Images returns the images that the objects and the movers would run, sorted.
func (r Result) Images() []string {
	images := slices.Clone(r.jobImages)
	for _, object := range r.Objects {
		images = append(images, workload.Images(object)...)
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// Render returns what the files lead to. It needs no cluster, backend or
// credential, and serves sources in any namespace.
func Render(ctx context.Context, options controller.Options, files Files) (Result, error) {
	return preview(ctx, options, files, nil)
}

// Plan compares with a cluster, to which it sends only reads. Given files, it
// covers what would follow from applying them, and otherwise the whole cluster.
func Plan(ctx context.Context, config *rest.Config, options controller.Options, files Files) (Result, error) {
	live, err := connect(config)
	if err != nil {
		return Result{}, err
	}
	return preview(ctx, options, files, live)
}

func preview(ctx context.Context, options controller.Options, files Files, live *cluster) (Result, error) {
	whole := live != nil && len(files.Paths)+len(files.Objects) == 0
	if files.Prune && (whole || live == nil) {
		return Result{}, errors.New("pruning compares files with a cluster, and needs both")
	}
	if files.PruneSelector != "" && !files.Prune {
		return Result{}, errors.New("a selector only narrows pruning, which is off")
	}
	s, err := newSession(ctx, options, live)
	if err != nil {
		return Result{}, err
	}
	if s.whole = whole; !whole {
		if err := s.load(ctx, files); err != nil {
			return Result{}, err
		}
	}
	// Each stage sees what the earlier ones would have written.
	for _, stage := range []func(context.Context) error{
		s.previewOwnObjects, s.previewSources, s.previewOffers, s.checkOwners,
		s.previewShares, s.previewHosts, s.noteUnread,
	} {
		if err := stage(ctx); err != nil {
			return Result{}, err
		}
	}
	return s.result()
}

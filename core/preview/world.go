package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

// world is the cluster as it would be: with the files applied, and with the writes
// that have been planned so far. Its objects must not be changed.
type world struct {
	live           *cluster
	files, planned layer
	// terminating holds, as terminating, the objects that are deleted and have finalizers.
	terminating layer
	// touched says that a read has met something from the files or a planned write.
	touched bool

	namespaced map[schema.GroupKind]bool
	older      map[schema.GroupVersionKind][]string
}

func newWorld(live *cluster) *world {
	return &world{
		live: live, files: layer{}, planned: layer{}, terminating: layer{},
		namespaced: map[schema.GroupKind]bool{
			{Kind: "Namespace"}: false, volumeKind.GroupKind(): false, claimKind.GroupKind(): true,
			quotaKind.GroupKind(): true, {Kind: "Secret"}: true,
		},
		older: map[schema.GroupVersionKind][]string{},
	}
}

// withoutFiles returns the same cluster, without the files and the planned writes.
func (w *world) withoutFiles() *world {
	bare := newWorld(w.live)
	bare.namespaced, bare.older = w.namespaced, w.older
	return bare
}

// layer holds objects by kind. Nil stands for one that is deleted.
type layer map[schema.GroupKind]map[rendering.Ref]*unstructured.Unstructured

func (l layer) put(ref rendering.Ref, object *unstructured.Unstructured) {
	if l[ref.Kind] == nil {
		l[ref.Kind] = map[rendering.Ref]*unstructured.Unstructured{}
	}
	l[ref.Kind][ref] = object
}

// within returns the entries in query's namespace and of its name.
func (l layer) within(query inputs.Query) map[rendering.Ref]*unstructured.Unstructured {
	all, found := l[query.Kind.GroupKind()], map[rendering.Ref]*unstructured.Unstructured{}
	if query.Name != "" {
		ref := rendering.Ref{Kind: query.Kind.GroupKind(), Namespace: query.Namespace, Name: query.Name}
		if object, has := all[ref]; has {
			found[ref] = object
		}
		return found
	}
	for ref, object := range all {
		if query.Namespace == "" || ref.Namespace == query.Namespace {
			found[ref] = object
		}
	}
	return found
}

// list returns the objects that query selects, by namespace and name.
func (w *world) list(ctx context.Context, query inputs.Query) ([]*unstructured.Unstructured, error) {
	return w.merge(ctx, query, w.files, nil)
}

// get returns one object, or nil.
func (w *world) get(
	ctx context.Context, kind schema.GroupVersionKind, namespace, name string,
) (*unstructured.Unstructured, error) {
	return first(w.list(ctx, inputs.Query{Kind: kind, Namespace: namespace, Name: name}))
}

// existing is list without the files, which say what is wanted and not what is there.
func (w *world) existing(ctx context.Context, query inputs.Query) ([]*unstructured.Unstructured, error) {
	return w.merge(ctx, query, nil, nil)
}

// withTerminating is list as the objects' own controller sees them, before the deleted ones are gone.
func (w *world) withTerminating(ctx context.Context, query inputs.Query) ([]*unstructured.Unstructured, error) {
	return w.merge(ctx, query, w.files, w.terminating)
}

// markDeleted notes that an object is deleted. If it has finalizers, it stays as terminating.
func (w *world) markDeleted(object *unstructured.Unstructured) {
	if len(object.GetFinalizers()) > 0 {
		object = object.DeepCopy()
		object.SetDeletionTimestamp(new(metav1.Now()))
		w.terminating.put(rendering.RefOf(object), object)
	}
}

func (w *world) merge(
	ctx context.Context, query inputs.Query, files, terminating layer,
) ([]*unstructured.Unstructured, error) {
	selector, err := parseSelector(query.Selector)
	if err != nil {
		return nil, err
	}
	live, err := w.live.read(ctx, query, w.older[query.Kind])
	if err != nil {
		return nil, err
	}
	objects := make(map[rendering.Ref]*unstructured.Unstructured, len(live))
	for _, object := range live {
		objects[rendering.RefOf(object)] = object
	}
	for ref, object := range files.within(query) {
		if w.touched = true; object != nil && w.live != nil {
			current := objects[ref]
			if current == nil && query.Selector != "" { // The file may give it the labels.
				if current, err = w.live.find(ctx, object, w.older[query.Kind]); err != nil {
					return nil, err
				}
			}
			object = applied(object, current)
		}
		objects[ref] = object
	}
	for ref, object := range w.planned.within(query) {
		objects[ref], w.touched = object, w.touched || query.Name != ""
	}
	maps.Copy(objects, terminating.within(query))
	maps.DeleteFunc(objects, func(_ rendering.Ref, object *unstructured.Unstructured) bool {
		return object == nil || !selector.Matches(labelsOf(object))
	})
	return sorted(objects), nil
}

func sorted(objects map[rendering.Ref]*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.SortedFunc(maps.Values(objects), func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

func first(objects []*unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if len(objects) == 0 {
		return nil, err
	}
	return objects[0], nil
}

func labelsOf(object metav1.Object) labels.Set { return object.GetLabels() }

func parseSelector(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("selector %q: %w", text, err)
	}
	return selector, nil
}

package render

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// Read implements [rendering.World].
func (s *sourceSync) Read(ctx context.Context, need provider.Need) (provider.Input, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var found []*unstructured.Unstructured
	var err error
	if need.Name != "" && slices.Contains(s.source.Provider.Writes, need.Kind) {
		var object *unstructured.Unstructured
		name := types.NamespacedName{Namespace: need.Namespace, Name: need.Name}
		if object, err = s.readOutput(ctx, need.Kind, name); object != nil {
			found = append(found, object)
		}
	} else {
		found, err = inServedVersion(s.source.Provider, need.Kind,
			func(version schema.GroupVersionKind) ([]*unstructured.Unstructured, error) {
				query := inputs.QueryFor(need)
				query.Kind = version
				return s.reads.Read(ctx, query)
			})
	}
	if err := ignoreMissingKind(err); err != nil {
		return provider.Input{}, err
	}
	// The server has applied the selector, and objects that are only counted have no labels.
	need.Selector = ""
	return rendering.Answer(need, found)
}

// readOutput reads an object of a kind that the provider writes. One of the source's own
// needs no watch by name. The plan later compares with this copy, which the provider saw.
func (s *sourceSync) readOutput(
	ctx context.Context, kind provider.Kind, name types.NamespacedName,
) (*unstructured.Unstructured, error) {
	ref := rendering.Ref{Kind: rendering.GVK(kind).GroupKind(), Namespace: name.Namespace, Name: name.Name}
	if object, read := s.outputsRead[ref]; read {
		return object, nil
	}
	object, err := s.readMarked(ctx, kind, name)
	switch {
	case err != nil || object != nil:
	case s.knownAbsent(ctx, kind, name) || s.fetchedAbsent(ctx, kind, name):
		s.unwatchedAbsent[ref] = kind
	default:
		object, err = s.readWatched(ctx, kind, name)
	}
	if err == nil {
		s.outputsRead[ref] = object
	}
	return object, err
}

// knownAbsent reports whether a new source's object is known not to exist, from a
// listing that is newer than the source. Many sources share one such listing.
func (s *sourceSync) knownAbsent(ctx context.Context, kind provider.Kind, name types.NamespacedName) bool {
	version := rendering.GVK(kind)
	if s.state.present != nil || s.deleting() || s.pool.Watching(byName(version, name)) {
		return false
	}
	if marked, err := s.ownedOf(kind).watch.Entry(ctx, name); marked != nil || err != nil {
		return false
	}
	scope := apply.Scope{Kind: version, Namespace: name.Namespace}
	return s.engine.NameIsFree(ctx, scope, name, s.lastChange(s.source.Owner()))
}

// fetchedAbsent asks the server about an object that has no watch. That is one request
// where a watch takes two, and the pass is likely to create the object.
func (s *sourceSync) fetchedAbsent(ctx context.Context, kind provider.Kind, name types.NamespacedName) bool {
	version := rendering.GVK(kind)
	if s.pool.Watching(byName(version, name)) {
		return false
	}
	live, err := s.engine.Fetch(ctx, version, name)
	return live == nil && err == nil
}

// watchAbsent watches the objects that the provider was told are absent, and that the pass did not create.
func (s *sourceSync) watchAbsent(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for ref, kind := range s.unwatchedAbsent {
		name := types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
		if live, _ := s.readWatched(ctx, kind, name); live != nil {
			s.loop.Add(s.source.Owner())
		}
	}
}

// readMarked returns nil unless the object has the source's marks.
func (s *sourceSync) readMarked(
	ctx context.Context, kind provider.Kind, name types.NamespacedName,
) (*unstructured.Unstructured, error) {
	object, err := s.ownedOf(kind).watch.Get(ctx, name)
	if err == nil && (object == nil || s.instance.Owns(s.source.Owner(), object)) {
		object, err = s.engine.Current(ctx, rendering.GVK(kind), name, object)
	}
	if object == nil || !s.instance.Owns(s.source.Owner(), object) {
		return nil, err
	}
	return object, nil
}

// readWatched reads any object, and watches it by name.
func (s *sourceSync) readWatched(
	ctx context.Context, kind provider.Kind, name types.NamespacedName,
) (*unstructured.Unstructured, error) {
	return inServedVersion(s.source.Provider, kind,
		func(version schema.GroupVersionKind) (*unstructured.Unstructured, error) {
			found, err := s.reads.Read(ctx, byName(version, name))
			if err != nil {
				return nil, err
			}
			var cached *unstructured.Unstructured
			if len(found) > 0 {
				cached = found[0]
			}
			if written := s.links.newerThan(cached); written != nil {
				return written, nil
			}
			return s.engine.Current(ctx, version, name, cached)
		})
}

func byName(kind schema.GroupVersionKind, name types.NamespacedName) inputs.Query {
	return inputs.Query{Kind: kind, Namespace: name.Namespace, Name: name.Name, ManagedFields: true}
}

func (s *sourceSync) ownedOf(kind provider.Kind) *ownedOfKind {
	return s.owned.of(kind, s.source.Object.GetNamespace())
}

// Live implements [changes.Cluster].
func (s *sourceSync) Live(ctx context.Context, object rendering.Object) (*unstructured.Unstructured, error) {
	live, err := s.live(ctx, object)
	if errors.Is(err, inputs.ErrKindMissing) && object.Stated() {
		return nil, status.Waitingf(v1alpha1.ReasonKindMissing,
			"%s cannot be made, since the cluster has no %s in %s; install its CRD",
			object.Ref(), object.Kind.Resource, object.Kind.APIVersion)
	}
	return live, ignoreMissingKind(err)
}

func (s *sourceSync) live(ctx context.Context, object rendering.Object) (*unstructured.Unstructured, error) {
	if live, read := s.outputsRead[object.Ref()]; read {
		return live, nil
	}
	name := nameOf(object.Desired)
	if changes.IsLink(object) {
		return s.readWatched(ctx, object.Kind, name)
	}
	live, err := s.readMarked(ctx, object.Kind, name)
	if err != nil || live != nil || object.Keep || object.Absent && s.state.confirmedAbsent[object.Ref()] {
		return live, err
	}
	if s.knownAbsent(ctx, object.Kind, name) {
		return nil, nil
	}
	// Without marks it is in no cache, and may still exist.
	if live, err = s.engine.Fetch(ctx, rendering.GVK(object.Kind), name); err != nil {
		return nil, err
	}
	if live != nil && !object.Absent {
		return s.watchUnmarked(ctx, object.Kind, live)
	}
	return live, nil
}

// watchUnmarked watches a conflicting object, so that its deletion wakes the source.
func (s *sourceSync) watchUnmarked(
	ctx context.Context, kind provider.Kind, live *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	_, err := s.readWatched(ctx, kind, nameOf(live))
	return live, err
}

// Owned implements [changes.Cluster].
func (s *sourceSync) Owned(ctx context.Context, kind provider.Kind) ([]*unstructured.Unstructured, error) {
	names, err := s.ownedOf(kind).namesOf(ctx, s.source.Owner())
	if err != nil {
		return nil, ignoreMissingKind(err)
	}
	if s.deleting() {
		// This is the last pass, so it must not miss an object that the watch does not show yet.
		return s.listOwned(ctx, kind)
	}
	var owned []*unstructured.Unstructured
	for _, name := range names {
		current, err := s.readMarked(ctx, kind, name)
		if err != nil {
			return nil, err
		}
		if current != nil {
			owned = append(owned, current)
		}
	}
	return owned, nil
}

func (s *sourceSync) listOwned(ctx context.Context, kind provider.Kind) ([]*unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(rendering.GVK(kind))
	err := s.reader.List(ctx, list, client.InNamespace(s.source.Object.GetNamespace()),
		client.MatchingLabels{v1alpha1.LabelManagedBy: s.instance.Name(), v1alpha1.LabelOwner: s.source.Owner().Hash()})
	if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list %s: %w", kind.Resource, err)
	}
	owned := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		owned[i] = &list.Items[i]
	}
	return owned, nil
}

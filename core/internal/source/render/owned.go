package render

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// ownedObjectCache holds the objects that have Orlop's marks, with one watch for each kind
// and namespace. The hub's cache would need rights in every namespace.
type ownedObjectCache struct {
	pool     *inputs.Pool
	instance apply.Instance
	wake     func(apply.Owner)

	mu      sync.Mutex
	byQuery map[inputs.Query]*ownedOfKind
	// owners maps the owner label to the source.
	owners map[string]apply.Owner
}

func newOwnedObjectCache(pool *inputs.Pool, instance apply.Instance, wake func(apply.Owner)) *ownedObjectCache {
	return &ownedObjectCache{
		pool: pool, instance: instance, wake: wake,
		byQuery: map[inputs.Query]*ownedOfKind{}, owners: map[string]apply.Owner{},
	}
}

// follow has a source woken when one of its objects changes.
func (c *ownedObjectCache) follow(source apply.Owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owners[source.Hash()] = source
}

func (c *ownedObjectCache) unfollow(source apply.Owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.owners, source.Hash())
}

// wakeOwners wakes the sources with these owner labels or, given none, all.
func (c *ownedObjectCache) wakeOwners(hashes ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(hashes) == 0 {
		hashes = slices.Collect(maps.Keys(c.owners))
	}
	for _, hash := range hashes {
		if source, followed := c.owners[hash]; followed {
			c.wake(source)
		}
	}
}

// of returns the index in which a source in that namespace finds objects of kind.
func (c *ownedObjectCache) of(kind provider.Kind, namespace string) *ownedOfKind {
	query := inputs.Query{Kind: rendering.GVK(kind), Selector: c.instance.Managed().String(), ManagedFields: true}
	if !kind.ClusterScoped {
		query.Namespace = namespace
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byQuery[query] == nil {
		made := &ownedOfKind{wake: c.wakeOwners}
		made.mu.Lock()
		made.watch = c.pool.Open(query, made.changed)
		made.mu.Unlock()
		c.byQuery[query] = made
	}
	return c.byQuery[query]
}

// ownedOfKind indexes one watch by owner.
type ownedOfKind struct {
	watch *inputs.Watch
	wake  func(hashes ...string)

	mu sync.Mutex
	// Both are nil until they are needed, and again after a new listing.
	byName  map[types.NamespacedName]*unstructured.Unstructured
	byOwner map[string]map[types.NamespacedName]*unstructured.Unstructured
}

// owned returns the objects with an owner's label, by name.
func (s *ownedOfKind) owned(ctx context.Context, owner apply.Owner) ([]*unstructured.Unstructured, error) {
	// Wait for the first answer without the lock.
	if _, err := s.watch.Get(ctx, types.NamespacedName{}); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.index(ctx); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(s.byOwner[owner.Hash()]), func(a, b *unstructured.Unstructured) int {
		return strings.Compare(nameOf(a).String(), nameOf(b).String())
	}), nil
}

func (s *ownedOfKind) index(ctx context.Context) error {
	if s.byName != nil {
		return nil
	}
	objects, err := s.watch.List(ctx)
	if err != nil {
		return err
	}
	s.byName, s.byOwner = map[types.NamespacedName]*unstructured.Unstructured{},
		map[string]map[types.NamespacedName]*unstructured.Unstructured{}
	for _, object := range objects {
		s.put(nameOf(object), object)
	}
	return nil
}

// put files object, or nil, under name, and returns what was there.
func (s *ownedOfKind) put(name types.NamespacedName, object *unstructured.Unstructured) *unstructured.Unstructured {
	old := s.byName[name]
	delete(s.byName, name)
	if delete(s.byOwner[ownerLabel(old)], name); len(s.byOwner[ownerLabel(old)]) == 0 {
		delete(s.byOwner, ownerLabel(old))
	}
	if object != nil {
		if s.byOwner[ownerLabel(object)] == nil {
			s.byOwner[ownerLabel(object)] = map[types.NamespacedName]*unstructured.Unstructured{}
		}
		s.byName[name], s.byOwner[ownerLabel(object)][name] = object, object
	}
	return old
}

func (s *ownedOfKind) changed(name types.NamespacedName) {
	s.mu.Lock()
	object, err := s.watch.Get(context.Background(), name) // It has answered, so this does not wait.
	if name.Name == "" || s.byName == nil || err != nil {
		s.byName, s.byOwner = nil, nil
		s.mu.Unlock()
		s.wake()
		return
	}
	old := s.put(name, object)
	s.mu.Unlock()
	if !onlyOurStatusChanged(old, object) {
		s.wake(ownerLabel(old), ownerLabel(object))
	}
}

// onlyOurStatusChanged spares a source the status updates of its Shares, which
// come with every tenant, unless one brings or ends a trouble.
func onlyOurStatusChanged(old, now *unstructured.Unstructured) bool {
	return old != nil && now != nil && now.GroupVersionKind().Group == v1alpha1.GroupVersion.Group &&
		old.GetGeneration() == now.GetGeneration() && old.GetUID() == now.GetUID() &&
		troubleOf(old) == troubleOf(now) &&
		maps.Equal(old.GetLabels(), now.GetLabels()) && maps.Equal(old.GetAnnotations(), now.GetAnnotations())
}

func ownerLabel(object *unstructured.Unstructured) string {
	if object == nil {
		return ""
	}
	return object.GetLabels()[v1alpha1.LabelOwner]
}

func labelsOf(object metav1.Object) labels.Set { return object.GetLabels() }

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

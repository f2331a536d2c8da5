package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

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

// register makes changes to a source's objects wake it.
func (c *ownedObjectCache) register(source apply.Owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owners[source.Hash()] = source
}

func (c *ownedObjectCache) unregister(source apply.Owner) {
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
		if source, registered := c.owners[hash]; registered {
			c.wake(source)
		}
	}
}

// of returns the index in which a source in that namespace finds objects of kind.
func (c *ownedObjectCache) of(kind provider.Kind, namespace string) *ownedOfKind {
	query := inputs.Query{
		Kind: rendering.GVK(kind), Selector: c.instance.Managed().String(),
		ManagedFields: true, Compact: true,
	}
	if !kind.ClusterScoped {
		query.Namespace = namespace
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byQuery[query] == nil {
		made := &ownedOfKind{wake: c.wakeOwners, isOrlopKind: kind.Group() == v1alpha1.GroupVersion.Group}
		made.mu.Lock()
		made.watch = c.pool.Open(query, made.changed)
		made.mu.Unlock()
		c.byQuery[query] = made
	}
	return c.byQuery[query]
}

// ownedOfKind indexes one watch by owner.
type ownedOfKind struct {
	watch       *inputs.Watch
	wake        func(hashes ...string)
	isOrlopKind bool

	mu sync.Mutex
	// Both are nil until they are needed, and again after a new listing.
	byName  map[types.NamespacedName]*inputs.Entry
	byOwner map[string]sets.Set[types.NamespacedName]
}

// namesOf returns the sorted names of the objects with an owner's label.
func (o *ownedOfKind) namesOf(ctx context.Context, owner apply.Owner) ([]types.NamespacedName, error) {
	// Wait for the first listing without the lock.
	if _, err := o.watch.Entry(ctx, types.NamespacedName{}); err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.buildIndex(ctx); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Keys(o.byOwner[owner.Hash()]), func(a, b types.NamespacedName) int {
		return cmp.Compare(a.String(), b.String())
	}), nil
}

func (o *ownedOfKind) buildIndex(ctx context.Context) error {
	if o.byName != nil {
		return nil
	}
	entries, err := o.watch.Entries(ctx)
	if err != nil {
		return err
	}
	o.byName = map[types.NamespacedName]*inputs.Entry{}
	o.byOwner = map[string]sets.Set[types.NamespacedName]{}
	for _, entry := range entries {
		o.put(entry.Name(), entry)
	}
	return nil
}

// put indexes entry under name or, given nil, removes the name. It returns what was there.
func (o *ownedOfKind) put(name types.NamespacedName, entry *inputs.Entry) *inputs.Entry {
	old := o.byName[name]
	delete(o.byName, name)
	if owner := ownerLabel(old); o.byOwner[owner].Delete(name).Len() == 0 {
		delete(o.byOwner, owner)
	}
	if entry != nil {
		owner := ownerLabel(entry)
		if o.byOwner[owner] == nil {
			o.byOwner[owner] = sets.New[types.NamespacedName]()
		}
		o.byOwner[owner].Insert(name)
		o.byName[name] = entry
	}
	return old
}

func (o *ownedOfKind) changed(name types.NamespacedName) {
	o.mu.Lock()
	entry, err := o.watch.Entry(context.Background(), name) // It has been listed, so this does not wait.
	if name.Name == "" || o.byName == nil || err != nil {
		o.byName, o.byOwner = nil, nil
		o.mu.Unlock()
		o.wake()
		return
	}
	old := o.put(name, entry)
	o.mu.Unlock()
	if !o.isOrlopKind || !onlyStatusChanged(old, entry) {
		o.wake(ownerLabel(old), ownerLabel(entry))
	}
}

// onlyStatusChanged filters out the status updates that a Share has for every tenant.
// One in which a fault begins or ends still counts.
func onlyStatusChanged(before, after *inputs.Entry) bool {
	// One that cannot be decoded is nil, and so counts as changed.
	old, _ := before.Object()
	now, _ := after.Object()
	return old != nil && now != nil && old.GetGeneration() == now.GetGeneration() && old.GetUID() == now.GetUID() &&
		faultOf(old) == faultOf(now) &&
		maps.Equal(old.GetLabels(), now.GetLabels()) && maps.Equal(old.GetAnnotations(), now.GetAnnotations())
}

func ownerLabel(entry *inputs.Entry) string { return entry.Label(v1alpha1.LabelOwner) }

func labelsOf(object metav1.Object) labels.Set { return object.GetLabels() }

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

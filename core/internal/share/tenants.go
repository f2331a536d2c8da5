package share

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// tenants watches each kind of tenant once for all Shares, and reports a change
// only for the Shares that it concerns.
type tenants struct {
	pool   *inputs.Pool
	mapper meta.RESTMapper
	// changed gets the Shares that now give a tenant other access. allGrants says
	// that the tenant came, went or began to go, which concerns all that it has.
	changed func(tenant string, shares []string, allGrants bool)
	// requeue gets each Share of a kind that can no longer be read, or can again, and each whose
	// warnings about a tenant have changed.
	requeue func(share string)

	mu      sync.Mutex
	kinds   map[schema.GroupVersionKind]*tenantKind
	byShare map[string]schema.GroupVersionKind
}

type tenantKind struct {
	watch     *inputs.Watch
	directory *plan.TenantIndex
	shares    sets.Set[string]
	loaded    bool
	err       error
}

func newTenants(
	pool *inputs.Pool, c client.Client, changed func(string, []string, bool), requeue func(string),
) *tenants {
	return &tenants{
		pool: pool, mapper: c.RESTMapper(), changed: changed, requeue: requeue,
		kinds: map[schema.GroupVersionKind]*tenantKind{}, byShare: map[string]schema.GroupVersionKind{},
	}
}

// open has a Share's kind of tenants watched, and says why they cannot be read.
// Namespaces are watched from the first Share on, since claims are made in them.
func (t *tenants) open(ctx context.Context, share string, kind schema.GroupVersionKind) error {
	mapping, err := t.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err == nil && mapping.Scope.Name() != meta.RESTScopeNameRoot {
		t.close(share)
		return plan.ErrKindNamespaced(kind) // never watch, say, every pod
	}
	t.mu.Lock()
	if t.byShare[share] != kind {
		t.leave(share)
	}
	namespaces, own := t.kind(plan.NamespaceKind()), t.kind(kind)
	t.byShare[share] = kind
	own.shares.Insert(share)
	t.mu.Unlock()

	for _, k := range []*tenantKind{namespaces, own} {
		if _, err = k.watch.Get(ctx, types.NamespacedName{}); errors.Is(err, inputs.ErrKindMissing) {
			return plan.ErrKindMissing(kind)
		}
		if err != nil {
			return err
		}
		t.mu.Lock()
		if !k.loaded {
			t.reload(k)
		}
		t.mu.Unlock()
	}
	return nil
}

func (t *tenants) kind(kind schema.GroupVersionKind) *tenantKind {
	if t.kinds[kind] == nil {
		k := &tenantKind{directory: plan.NewTenantIndex(), shares: sets.New[string]()}
		k.watch = t.pool.Open(inputs.Query{Kind: kind, Form: provider.FormMetadata}, func(key types.NamespacedName) {
			t.mu.Lock()
			defer t.mu.Unlock()
			if key.Name == "" {
				t.reload(k)
			} else if object, err := k.watch.Get(context.Background(), key); err == nil {
				t.set(k, key.Name, object)
			}
		})
		t.kinds[kind] = k
	}
	return t.kinds[kind]
}

// reload is called only once the watch has answered, so it does not block. Tenants
// that cannot be read stay as they were.
func (t *tenants) reload(k *tenantKind) {
	objects, err := k.watch.List(context.Background())
	if !k.loaded || fmt.Sprint(err) != fmt.Sprint(k.err) {
		for share := range k.shares {
			t.requeue(share)
		}
	}
	if k.loaded, k.err = true, err; err != nil {
		return
	}
	gone := sets.New(k.directory.Names()...)
	for _, object := range objects {
		gone.Delete(object.GetName())
		t.set(k, object.GetName(), object)
	}
	for name := range gone {
		t.set(k, name, nil)
	}
}

func (t *tenants) set(k *tenantKind, name string, object *unstructured.Unstructured) {
	old, now := k.directory.Tenant(name), tenantFrom(object)
	addedOrRemoved := (old == nil) != (now == nil) || old != nil && (old.UID != now.UID || old.Deleting != now.Deleting)
	warned := k.directory.WarningsChangedBy(name, now)
	if shares := k.directory.SetTenant(name, now); addedOrRemoved || len(shares) > 0 {
		t.changed(name, shares, addedOrRemoved)
	}
	for _, share := range warned {
		t.requeue(share)
	}
}

func tenantFrom(object *unstructured.Unstructured) *plan.Tenant {
	if object == nil {
		return nil
	}
	return plan.TenantFrom(object)
}

// follow installs a Share's new terms, against which changes to tenants are compared. It returns the access of each
// tenant whom they name or select.
func (t *tenants) follow(terms *plan.Terms) map[string]plan.Access {
	t.mu.Lock()
	defer t.mu.Unlock()
	audience := map[string]plan.Access{}
	if k := t.kinds[terms.TenantKind()]; k != nil {
		k.directory.SetShare(terms.Share.Name, terms)
		for name := range k.directory.Audience(terms) {
			audience[name] = terms.Rule(name, k.directory.Tenant(name)).Access
		}
	}
	return audience
}

func (t *tenants) close(share string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leave(share)
}

func (t *tenants) leave(share string) {
	kind, followed := t.byShare[share]
	if !followed {
		return
	}
	delete(t.byShare, share)
	k := t.kinds[kind]
	k.directory.SetShare(share, nil)
	if k.shares.Delete(share).Len() == 0 && kind != plan.NamespaceKind() {
		k.watch.Close()
		delete(t.kinds, kind)
	}
}

// get returns a tenant and its namespace, either of which may be nil. It fails
// with [plan.ErrNotKnown] if the terms do not know yet that they cannot be read.
func (t *tenants) get(terms *plan.Terms, name string) (tenant, namespace *plan.Tenant, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	own, namespaces := t.kinds[terms.TenantKind()], t.kinds[plan.NamespaceKind()]
	switch {
	case terms.TenantsErr != nil:
		return nil, nil, nil
	case own == nil || !own.loaded || own.err != nil || namespaces.err != nil:
		return nil, nil, plan.ErrNotKnown
	}
	return own.directory.Tenant(name), namespaces.directory.Tenant(name), nil
}

// names lists the tenants of a kind.
func (t *tenants) names(kind schema.GroupVersionKind) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if k := t.kinds[kind]; k != nil {
		return k.directory.Names()
	}
	return nil
}

// watchOf returns the watch of a kind, or nil.
func (t *tenants) watchOf(kind schema.GroupVersionKind) *inputs.Watch {
	t.mu.Lock()
	defer t.mu.Unlock()
	if k := t.kinds[kind]; k != nil {
		return k.watch
	}
	return nil
}

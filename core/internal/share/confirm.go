package share

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// errOutdated ends a pass that was planned from a lagging watch. Status does not show it.
var errOutdated error = status.Failedf(v1alpha1.ReasonProgressing, "a watch lags behind the API server")

// generationCheck is when one generation of a Share is known to have been in force.
type generationCheck struct {
	firstSeen time.Time

	mu            sync.Mutex
	lastConfirmed time.Time
}

// confirm comes before access is given or taken. The Share and the tenant come
// from two watches, and either may lag: an old selector with a new label, or the
// reverse, decides what nobody has asked for. This checks that both were current at once.
func (p *grantSync) confirm(ctx context.Context) error {
	share, name := p.snapshot.share, p.key.Tenant
	if share.Deleting() {
		return p.confirmSuccessors(ctx)
	}
	if expiry := share.NextExpiry(); !expiry.IsZero() && !time.Now().Before(expiry) {
		return errOutdated
	}
	at := p.snapshot.taken
	if share.TenantsErr == nil {
		tenant, readAt, err := p.freshTenant(ctx)
		if err != nil {
			return err
		}
		if at = readAt; share.Rule(name, tenant) != share.Rule(name, p.facts.Tenant) {
			return errOutdated
		}
	}
	return p.confirmShare(ctx, at)
}

// freshTenant reads the tenant as it was after the Share's generation was first
// seen. It also returns the time of that reading.
func (p *grantSync) freshTenant(ctx context.Context) (*plan.Tenant, time.Time, error) {
	kind, since := p.snapshot.share.TenantKind(), p.snapshot.generation.firstSeen
	watch := p.tenants.watchOf(kind)
	if watch == nil || !watch.ListedSince(since) && !p.table.inBulk() {
		live, err := p.readMetadata(ctx, kind, p.key.Tenant)
		if live.UID == "" {
			return nil, time.Now(), err
		}
		return plan.TenantFrom(live), time.Now(), nil
	}
	if err := watch.CatchUp(ctx, since); err != nil {
		return nil, time.Time{}, err
	}
	object, err := watch.Get(ctx, types.NamespacedName{Name: p.key.Tenant})
	return tenantFrom(object), watch.Changed(), err
}

// confirmShare checks with the API server that the snapshot's generation was still current
// at a time. One request answers for all the grants that wait.
func (p *grantSync) confirmShare(ctx context.Context, at time.Time) error {
	check, share := p.snapshot.generation, p.snapshot.share.Share
	check.mu.Lock()
	defer check.mu.Unlock()
	if check.lastConfirmed.After(at) {
		return nil
	}
	asked := time.Now()
	live, err := p.readMetadata(ctx, v1alpha1.GroupVersion.WithKind("Share"), share.Name)
	if err != nil {
		return err
	}
	if live.UID != share.UID || live.Generation != share.Generation {
		return errOutdated
	}
	check.lastConfirmed = asked
	return nil
}

// readMetadata asks the API server. An object that is absent has no UID.
func (r *reconciler) readMetadata(
	ctx context.Context, kind schema.GroupVersionKind, name string,
) (*metav1.PartialObjectMetadata, error) {
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(kind)
	if err := r.client.Get(ctx, client.ObjectKey{Name: name}, live); client.IgnoreNotFound(err) != nil {
		return live, fmt.Errorf("read %s %s: %w", kind.Kind, name, err)
	}
	return live, nil
}

// lastChange is when the Share or one of its tenants last changed.
func (p *grantSync) lastChange() time.Time {
	if watch := p.tenants.watchOf(p.snapshot.share.TenantKind()); watch != nil &&
		watch.Changed().After(p.snapshot.taken) {
		return watch.Changed()
	}
	return p.snapshot.taken
}

package share

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// byVolumeKey indexes Shares.
const byVolumeKey = "volumeKey"

func volumeKeyOf(share client.Object) []string {
	terms := plan.Terms{Share: share.(*v1alpha1.Share)} //nolint:forcetypeassert // The index is of Shares.
	return []string{terms.VolumeKey()}
}

// sharesWithKeyOf is sorted, and includes the Share itself. They must not be changed.
func (r *reconciler) sharesWithKeyOf(ctx context.Context, share client.Object) []v1alpha1.Share {
	var list v1alpha1.ShareList
	// The cache has the index, and fails only when the host stops.
	_ = r.served.List(ctx, &list, client.MatchingFields{
		byVolumeKey: volumeKeyOf(share)[0],
	}, client.UnsafeDisableDeepCopy)
	slices.SortFunc(list.Items, func(a, b v1alpha1.Share) int { return strings.Compare(a.Name, b.Name) })
	return list.Items
}

// heirsOf returns the Shares that take over the claims of a deleted one.
func (r *reconciler) heirsOf(ctx context.Context, old *plan.Terms) (heirs []*plan.Terms) {
	if !old.Deleting() {
		return nil
	}
	for _, other := range r.sharesWithKeyOf(ctx, old.Share) {
		if heir := plan.Compile(r.instance, &other); heir.IsSuccessorOf(old) {
			heir.TenantsErr, heirs = old.TenantsErr, append(heirs, heir)
		}
	}
	return heirs
}

// confirmHeir shows that a Share will look after what it is handed.
func (r *reconciler) confirmHeir(ctx context.Context, heir *v1alpha1.Share) error {
	live, err := r.readMetadata(ctx, v1alpha1.GroupVersion.WithKind("Share"), heir.Name)
	if err == nil && (live.UID != heir.UID || live.Generation != heir.Generation ||
		!controllerutil.ContainsFinalizer(live, v1alpha1.Finalizer)) {
		return errOutdated
	}
	return err
}

// confirmHeirs is [grantPass.confirm] for a deleted Share, which withdraws only what its heirs do not grant.
func (p *grantPass) confirmHeirs(ctx context.Context) error {
	share, name := p.snapshot.share, p.key.Tenant
	if len(share.Successors) == 0 || share.TenantsErr != nil {
		return nil
	}
	tenant, _, err := p.freshTenant(ctx)
	for _, heir := range share.Successors {
		if err == nil && heir.Rule(name, tenant) != heir.Rule(name, p.facts.Tenant) {
			return errOutdated
		}
		err = cmp.Or(err, p.confirmHeir(ctx, heir.Share))
	}
	return err
}

// bequeath adds to the histories of Shares that still exist.
func (r *reconciler) bequeath(ctx context.Context, bequests []plan.HistoryUpdate) error {
	for _, bequest := range bequests {
		share := &v1alpha1.Share{}
		err := r.client.Get(ctx, client.ObjectKeyFromObject(bequest.To), share)
		if err == nil && share.UID == bequest.To.UID && !r.gate.Observing() {
			err = r.engine.PatchStatus(ctx, share, func() {
				share.Status.History = plan.MergeHistory(share.Status.History, bequest.History)
			})
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

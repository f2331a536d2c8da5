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
	terms := plan.Terms{Share: share.(*v1alpha1.Share)}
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

// withPredecessors names a Share, and the deleted ones whose claims it may take over.
func (r *reconciler) withPredecessors(share client.Object) []string {
	names := []string{share.GetName()}
	for _, other := range r.sharesWithKeyOf(context.Background(), share) {
		if other.DeletionTimestamp != nil {
			names = append(names, other.Name)
		}
	}
	return names
}

// successorsOf returns the Shares that take over the claims of a deleted one.
func (r *reconciler) successorsOf(ctx context.Context, old *plan.Terms) (successors []*plan.Terms) {
	if !old.Deleting() {
		return nil
	}
	for _, other := range r.sharesWithKeyOf(ctx, old.Share) {
		if successor := plan.Compile(r.instance, &other); successor.IsSuccessorOf(old) {
			if other.Spec.OnRequest {
				successor.SetRequests(r.requestsBy(ctx, byTarget, plan.TargetOf(&other).String()))
			}
			successor.TenantsErr, successors = old.TenantsErr, append(successors, successor)
		}
	}
	return successors
}

// confirmSuccessor checks that a successor is unchanged and has its finalizer, before it gets a claim.
func (r *reconciler) confirmSuccessor(ctx context.Context, successor *v1alpha1.Share) error {
	live, err := r.readMetadata(ctx, v1alpha1.GroupVersion.WithKind("Share"), successor.Name)
	if err == nil && (live.UID != successor.UID || live.Generation != successor.Generation ||
		!controllerutil.ContainsFinalizer(live, v1alpha1.Finalizer)) {
		return errOutdated
	}
	return err
}

// confirmSuccessors is [grantSync.confirm] for a deleted Share, which withdraws only what its successors do not grant.
func (p *grantSync) confirmSuccessors(ctx context.Context) error {
	share, name := p.snapshot.share, p.key.Tenant
	if len(share.Successors) == 0 || share.TenantsErr != nil {
		return nil
	}
	tenant, _, err := p.freshTenant(ctx)
	for _, successor := range share.Successors {
		if err == nil && successor.Rule(name, tenant) != successor.Rule(name, p.facts.Tenant) {
			return errOutdated
		}
		err = cmp.Or(err, p.confirmSuccessor(ctx, successor.Share), p.confirmUnrequested(ctx, successor))
	}
	return err
}

// updateHistories writes to the status.history of those Shares that still exist.
func (r *reconciler) updateHistories(ctx context.Context, updates []plan.HistoryUpdate) error {
	for _, update := range updates {
		share := &v1alpha1.Share{}
		err := r.client.Get(ctx, client.ObjectKeyFromObject(update.To), share)
		if err == nil && share.UID == update.To.UID && !r.gate.Observing() {
			err = r.engine.PatchStatus(ctx, share, func() {
				share.Status.History = plan.MergeHistory(share.Status.History, update.History)
			})
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

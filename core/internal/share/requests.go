package share

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// requestsBy lists requests by an index. They must not be changed.
func (r *reconciler) requestsBy(ctx context.Context, index, value string) ([]*v1alpha1.VolumeRequest, error) {
	if r.selfService == nil {
		return nil, plan.ErrSelfServiceOff
	}
	var list v1alpha1.VolumeRequestList
	err := r.served.List(ctx, &list, client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy)
	return pointers(list.Items), err
}

// sharesListedAs is sorted. They must not be changed.
func (r *reconciler) sharesListedAs(ctx context.Context, listing apply.Owner) []*v1alpha1.Share {
	var list v1alpha1.ShareList
	// The cache has the index, and fails only when the host stops.
	_ = r.served.List(ctx, &list, client.MatchingFields{byListing: listing.String()}, client.UnsafeDisableDeepCopy)
	slices.SortFunc(list.Items, func(a, b v1alpha1.Share) int { return cmp.Compare(a.Name, b.Name) })
	return pointers(list.Items)
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}

// wakeRequests has the status of all the requests for a Share written anew.
func (r *reconciler) wakeRequests(ctx context.Context, share *v1alpha1.Share) {
	requests, _ := r.requestsBy(ctx, byListing, plan.TargetOf(share).String()) // With self-service off, there are none.
	for _, request := range requests {
		r.selfService.requests.Add(wishOf(request))
	}
}

// reconcileWish writes the status of requests. The share controller makes their claims.
func (r *reconciler) reconcileWish(ctx context.Context, w wish) (time.Duration, error) {
	requests, err := r.requestsBy(ctx, byWish, w.String())
	served, known := r.servedFor(ctx, w)
	if err != nil || !known {
		return 0, err
	}
	requests = plan.OldestFirst(requests)
	for _, cached := range requests {
		reply, unknown := plan.ReplyTo(cached, requests[0], served)
		if unknown != nil {
			continue // The grant's next pass wakes it.
		}
		request := cached.DeepCopy()
		err = errors.Join(err, r.report(effect.OnBehalfOf(ctx, request), request, &request.Status.CommonStatus,
			reply.Problem, reply.Message, func() { request.Status.Access = string(reply.Access) }))
	}
	return 0, err
}

// servedFor fails to know only until the Share has a snapshot, which wakes its requests.
func (r *reconciler) servedFor(ctx context.Context, w wish) (served plan.RequestFacts, known bool) {
	for _, share := range r.sharesListedAs(ctx, w.listing) {
		if share.DeletionTimestamp != nil {
			continue
		}
		s, standing := r.table.statusOf(plan.Key{Share: share.Name, Tenant: w.namespace})
		if s == nil || s.share.Share.UID != share.UID {
			return served, false
		}
		tenant, _, err := r.tenants.get(s.share.Terms, w.namespace)
		return plan.RequestFacts{Share: s.share, Tenant: tenant, GrantStatus: standing}, err == nil
	}
	return served, true
}

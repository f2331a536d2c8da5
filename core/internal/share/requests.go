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

// sharesByTarget returns the Shares whose [plan.TargetOf] is target, sorted. They must not be changed.
func (r *reconciler) sharesByTarget(ctx context.Context, target apply.Owner) []*v1alpha1.Share {
	var list v1alpha1.ShareList
	// The cache has the index, and fails only when the host stops.
	_ = r.served.List(ctx, &list, client.MatchingFields{byTarget: target.String()}, client.UnsafeDisableDeepCopy)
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
	requests, _ := r.requestsBy(ctx, byTarget, plan.TargetOf(share).String()) // With self-service off, there are none.
	for _, request := range requests {
		r.selfService.requests.Add(requestKeyOf(request))
	}
}

// reconcileRequests writes the status of requests. The share controller makes their claims.
func (r *reconciler) reconcileRequests(ctx context.Context, key requestKey) (time.Duration, error) {
	requests, err := r.requestsBy(ctx, byRequestKey, key.String())
	facts, known := r.requestFacts(ctx, key)
	if err != nil || !known {
		return 0, err
	}
	requests = plan.OldestFirst(requests)
	for _, cached := range requests {
		reply, unknown := plan.ReplyTo(cached, requests[0], facts)
		if unknown != nil {
			continue // The grant's next pass wakes it.
		}
		request := cached.DeepCopy()
		err = errors.Join(err, r.report(effect.OnBehalfOf(ctx, request), request, &request.Status.CommonStatus,
			reply.Problem, reply.Message, func() { request.Status.Access = string(reply.Access) }))
	}
	return 0, err
}

// requestFacts returns false until the Share has a snapshot. Taking that wakes its requests.
func (r *reconciler) requestFacts(ctx context.Context, key requestKey) (facts plan.RequestFacts, known bool) {
	for _, share := range r.sharesByTarget(ctx, key.target) {
		if share.DeletionTimestamp != nil {
			continue
		}
		s, grant := r.table.statusOf(plan.Key{Share: share.Name, Tenant: key.namespace})
		if s == nil || s.share.Share.UID != share.UID {
			return facts, false
		}
		tenant, _, err := r.tenants.get(s.share.Terms, key.namespace)
		return plan.RequestFacts{Share: s.share, Tenant: tenant, GrantStatus: grant}, err == nil
	}
	return facts, true
}

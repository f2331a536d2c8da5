package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// ErrSelfServiceOff is why a host without that controller cannot read requests.
var ErrSelfServiceOff error = status.Waitingf(v1alpha1.ReasonSelfServiceOff,
	"spec.onRequest needs the controller self-service; add it to --controllers, or delete the Share")

// TargetOf returns what a request must name to get a Share: the Share's offer if it has one, and else the Share.
func TargetOf(share *v1alpha1.Share) apply.Owner {
	if offer, offered := OfferOf(share); offered {
		return OfferOwner(offer)
	}
	return OwnerOf(share.Name)
}

// RequestedTarget returns the offer or Share that a request names.
func RequestedTarget(request *v1alpha1.VolumeRequest) apply.Owner {
	if offer := request.Spec.Offer; offer != nil {
		return apply.Owner{Kind: OfferKind().GroupKind(), Namespace: offer.Namespace, Name: offer.Name}
	}
	return OwnerOf(request.Spec.Share)
}

// SetRequests completes the terms of a Share with spec.onRequest. It ignores
// requests for other Shares. err says why they cannot be read.
func (t *Terms) SetRequests(requests []*v1alpha1.VolumeRequest, err error) {
	t.requests, t.requestsErr = map[string]string{}, err
	target := TargetOf(t.Share)
	for _, request := range slices.Backward(OldestFirst(requests)) {
		if RequestedTarget(request) == target {
			t.requests[request.Namespace] = request.Name
		}
	}
}

// OldestFirst returns the requests that are not being deleted, the oldest first.
func OldestFirst(requests []*v1alpha1.VolumeRequest) []*v1alpha1.VolumeRequest {
	live := slices.DeleteFunc(slices.Clone(requests), func(r *v1alpha1.VolumeRequest) bool {
		return r.DeletionTimestamp != nil
	})
	// Creation times are in whole seconds. Within a second the resource version decides. That changes
	// with each write, so what status has already said counts first.
	verdict := func(r *v1alpha1.VolumeRequest) int {
		switch status.Ready(r.Status.CommonStatus).Reason {
		case "":
			return 1
		case v1alpha1.ReasonDuplicate:
			return 2
		default:
			return 0
		}
	}
	slices.SortFunc(live, func(a, b *v1alpha1.VolumeRequest) int {
		age := a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
		if a.CreationTimestamp.IsZero() || b.CreationTimestamp.IsZero() {
			age = -age // One that is only in a file is the younger.
		}
		return cmp.Or(age, cmp.Compare(verdict(a), verdict(b)),
			cmp.Compare(len(a.ResourceVersion), len(b.ResourceVersion)),
			cmp.Compare(a.ResourceVersion, b.ResourceVersion), cmp.Compare(a.Name, b.Name))
	})
	return live
}

// SelfServiceDigest changes whenever the requests, or the offer that they ask for, change who gets a claim.
func (t *Terms) SelfServiceDigest() string {
	if len(t.requests) == 0 {
		return t.offer.newerVersion
	}
	return apply.Hash(fmt.Append(nil, t.requests, t.offer.newerVersion))
}

// Renamed lists the tenants whose oldest request, and so whose claim, has another name than before.
func (t *Terms) Renamed(before *Terms) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(t.requests)), func(tenant string) bool {
		return t.requests[tenant] == cmp.Or(before.requests[tenant], t.requests[tenant])
	})
}

// Unrequested reports whether the Share gives claims on request, and the tenant is known to have no request.
func (t *Terms) Unrequested(tenant string) bool {
	return t.Share.Spec.OnRequest && t.requestsErr == nil && t.requests[tenant] == ""
}

// RequestFacts is what a host knows of the grant that a request asks for.
type RequestFacts struct {
	// Share is nil if the request's target has no Share, and Tenant if the tenant is absent.
	Share       *Share
	Tenant      *Tenant
	GrantStatus GrantStatus
}

// Reply is what a request's status is to say.
type Reply struct {
	Access  Access
	Problem *status.Problem
	// Message is for a request without a problem.
	Message string
}

// ReplyTo answers a request, or fails with [ErrNotKnown]. oldest is the oldest of the requests
// in its namespace with the same target. Everyone outside the audience gets the same reply, whatever exists.
func ReplyTo(request, oldest *v1alpha1.VolumeRequest, served RequestFacts) (Reply, error) {
	share, tenant, wanted := served.Share, request.Namespace, "Share "+request.Spec.Share
	if offer := request.Spec.Offer; offer != nil {
		wanted = "VolumeOffer " + offer.Namespace + "/" + offer.Name
	}
	refuse := func(reason, format string, args ...any) (Reply, error) {
		return Reply{Problem: status.Waitingf(reason, format, args...)}, nil
	}
	switch {
	case request.Name != oldest.Name:
		return refuse(v1alpha1.ReasonDuplicate,
			"the older request %s asks for the same; use its claim, or delete it", oldest.Name)
	case share == nil || !share.Share.Spec.OnRequest || share.Allows(tenant, served.Tenant).Access == None:
		return refuse(v1alpha1.ReasonNotOffered,
			"%s does not exist, or is not for this namespace; check the name, and ask whoever has it", wanted)
	case share.requests[tenant] != request.Name:
		return Reply{}, ErrNotKnown
	case share.first.unusable != nil:
		return refuse(status.Explain(share.first.unusable).Reason,
			"%s has nothing to give now; ask whoever has it", wanted)
	case share.reasonToDeny(tenant) != "":
		return refuse(v1alpha1.ReasonConflict, "this namespace has the claim itself")
	}
	reply := Reply{Access: share.Rule(tenant, served.Tenant).Access}
	reply.Message = fmt.Sprintf("claim %s is bound, and may %s", request.Name, reply.Access)
	if until := share.Until(tenant, served.Tenant); !until.IsZero() {
		reply.Message += " until " + formatTime(until)
	}
	switch current := served.GrantStatus; {
	case share.first.graceNotice != nil:
		reply.Problem = status.Explain(share.first.graceNotice)
	case current.State == Bound && current.Access == reply.Access:
	case current.State == Held:
		reply.Problem = status.Waitingf(v1alpha1.ReasonRemovalHeld, "a change of %s waits for an administrator", wanted)
	case current.State == Unsettled:
		reply.Problem = forTenant(current.Problem, request.Name, wanted)
	default:
		return Reply{}, ErrNotKnown
	}
	return reply, nil
}

// TenantCanFix reports whether a tenant can do something about a reason. Tenants do not see the
// messages of other reasons, which may name other tenants or Secrets.
func TenantCanFix(reason string) bool {
	return slices.Contains([]string{
		v1alpha1.ReasonQuotaExceeded, v1alpha1.ReasonRefused,
		v1alpha1.ReasonReplacementPending, v1alpha1.ReasonWithdrawalPending,
	}, reason)
}

func forTenant(problem *status.Problem, claim, wanted string) *status.Problem {
	switch reason := problem.Reason; {
	case TenantCanFix(reason), reason == v1alpha1.ReasonPaused:
		return problem
	case status.Routine(reason):
		return status.Waitingf(reason, "claim %s is on its way", claim)
	case reason == v1alpha1.ReasonConflict:
		return status.Waitingf(reason,
			"claim %s cannot be made; if that name is taken here, give the request another, "+
				"and else ask an administrator", claim)
	default:
		return status.Waitingf(reason, "%s cannot serve claim %s now; its own status says why", wanted, claim)
	}
}

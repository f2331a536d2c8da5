package share

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// confirmRequest does for requests and offers what confirm does for the Share and the tenant. Their watches
// may lag too, and so may an offer's Share. It stops a grant that the tenant no longer asks for, and a change
// that gives less than is offered and asked for. It never delays the end of access that is no longer granted.
func (p *grantSync) confirmRequest(ctx context.Context, givesAccess bool) error {
	share, has := p.snapshot.share, p.openAccess()
	planned := share.Rule(p.key.Tenant, p.facts.Tenant).Access
	if !share.Share.Spec.OnRequest || p.selfService == nil || share.Deleting() || !givesAccess && planned >= has {
		return nil
	}
	granted, err := p.liveAccess(ctx)
	switch {
	case err != nil:
		return err
	case givesAccess && granted == plan.None, granted > planned && granted >= has:
		return errOutdated
	default:
		return nil
	}
}

// openAccess returns what the tenant's PVs still give new pods. None, Read and Write sort in that order.
func (p *grantSync) openAccess() (access plan.Access) {
	for _, volume := range p.facts.Volumes {
		if volume != nil && plan.CauseOf(volume) == plan.Open {
			access = max(access, plan.AccessOf(volume))
		}
	}
	return access
}

// liveAccess returns what the tenant gets by its requests and the Share's offer, as the API server has them.
func (p *grantSync) liveAccess(ctx context.Context) (plan.Access, error) {
	share, tenant := p.snapshot.share, p.key.Tenant
	var offer *v1alpha1.VolumeOffer
	if name, offered := plan.OfferOf(share.Share); offered {
		var err error
		if offer, err = p.fetchOffer(ctx, name); err != nil {
			return plan.None, err
		}
	}
	requests, err := p.liveRequests(ctx)
	return share.WithOffer(offer, requests, time.Now()).Rule(tenant, p.facts.Tenant).Access, err
}

// liveRequests asks the API server for the tenant's requests.
func (p *grantSync) liveRequests(ctx context.Context) ([]*v1alpha1.VolumeRequest, error) {
	var requests v1alpha1.VolumeRequestList
	served := client.MatchingLabelsSelector{Selector: p.instance.Served()}
	if err := p.client.List(ctx, &requests, client.InNamespace(p.key.Tenant), served); err != nil {
		return nil, fmt.Errorf("list the VolumeRequests of namespace %s: %w", p.key.Tenant, err)
	}
	return pointers(requests.Items), nil
}

// confirmUnrequested keeps a deleted Share from withdrawing a claim that the tenant has just asked a successor for.
func (p *grantSync) confirmUnrequested(ctx context.Context, successor *plan.Terms) error {
	if p.selfService == nil || !successor.Unrequested(p.key.Tenant) {
		return nil
	}
	requests, err := p.liveRequests(ctx)
	live := successor.WithOffer(nil, requests, time.Now())
	if err == nil && live.Rule(p.key.Tenant, p.facts.Tenant).Access != plan.None {
		return errOutdated
	}
	return err
}

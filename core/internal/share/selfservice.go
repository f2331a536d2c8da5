package share

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// SelfServiceName is that of the controller for VolumeOffers and VolumeRequests.
const SelfServiceName = "self-service"

// SelfService describes that controller. It gives no access itself: it makes a Share of each
// offer, has the share controller read requests, and tells both sides what that has done.
func SelfService() hub.Controller {
	return hub.Controller{
		Name: SelfServiceName, Optional: true, Workers: 4, Rules: selfServiceRules, Setup: setupSelfService,
	}
}

func selfServiceRules(_ hub.Settings, rules *hub.Rules) {
	group := v1alpha1.GroupVersion.Group
	rules.Watch(group, "shares", "create", "patch", "delete")
	for _, resource := range []string{"volumeoffers", "volumerequests"} {
		rules.Watch(group, resource)
		rules.Allow(group, resource+"/status", "update")
	}
}

// selfService has the loops of that controller. Its methods do nothing on nil, which is off.
type selfService struct {
	offers   *hub.Loop[client.ObjectKey]
	requests *hub.Loop[wish]
}

// wish is all the requests of one namespace for one [plan.TargetOf].
type wish struct {
	listing   apply.Owner
	namespace string
}

func (w wish) String() string { return w.namespace + " for " + w.listing.String() }

func wishOf(object client.Object) wish {
	request := object.(*v1alpha1.VolumeRequest) //nolint:forcetypeassert // Only requests are passed.
	return wish{plan.RequestedTarget(request), request.Namespace}
}

// byListing indexes Shares and requests, and byWish requests.
const (
	byListing = "listing"
	byWish    = "wish"
)

func setupSelfService(h *hub.Hub) error {
	if h.Workers[Name] == 0 {
		return fmt.Errorf("it needs the controller %s; add that to --controllers", Name)
	}
	r, err := hub.Shared(h, newReconciler)
	if err != nil {
		return err
	}
	offers, offersErr := hub.NewLoop(h, SelfServiceName, h.Workers[SelfServiceName], r.reconcileOffer)
	requests, requestsErr := hub.NewLoop(h, SelfServiceName+"-request", h.Workers[SelfServiceName], r.reconcileWish)
	if err := errors.Join(offersErr, requestsErr); err != nil {
		return err
	}
	r.selfService = &selfService{offers: offers, requests: requests}
	index := func(kind client.Object, name string, value func(client.Object) fmt.Stringer) error {
		return h.Served.IndexField(context.Background(), kind, name, func(object client.Object) []string {
			return []string{value(object).String()}
		})
	}
	return errors.Join(
		index(&v1alpha1.Share{}, byListing, func(share client.Object) fmt.Stringer {
			return plan.TargetOf(share.(*v1alpha1.Share)) //nolint:forcetypeassert // The index is of Shares.
		}),
		index(&v1alpha1.VolumeRequest{}, byListing, func(o client.Object) fmt.Stringer { return wishOf(o).listing }),
		index(&v1alpha1.VolumeRequest{}, byWish, func(o client.Object) fmt.Stringer { return wishOf(o) }),
		offers.Watch(h.Served, &v1alpha1.VolumeOffer{}, func(offer client.Object) []client.ObjectKey {
			return []client.ObjectKey{client.ObjectKeyFromObject(offer)}
		}),
		offers.Watch(h.Served, &v1alpha1.Share{}, offerOf),
		offers.WaitFor(r.store.cache, &corev1.PersistentVolume{}),
		requests.Watch(h.Served, &v1alpha1.VolumeRequest{}, func(o client.Object) []wish { return []wish{wishOf(o)} }),
		requests.WaitFor(h.Served, &v1alpha1.Share{}),
		r.shares.Watch(h.Served, &v1alpha1.VolumeRequest{}, r.requestChanged),
	)
}

func offerOf(share client.Object) []client.ObjectKey {
	if offer, offered := plan.OfferOf(share); offered {
		return []client.ObjectKey{offer}
	}
	return nil
}

func (r *reconciler) requestChanged(request client.Object) (names []string) {
	for _, share := range r.sharesListedAs(context.Background(), wishOf(request).listing) {
		if share.Spec.OnRequest {
			names = append(names, share.Name)
		}
	}
	return names
}

// shareSeen has the status of a Share's offer written anew.
func (s *selfService) shareSeen(share *v1alpha1.Share) {
	if offer, offered := plan.OfferOf(share); s != nil && offered {
		s.offers.Add(offer)
	}
}

// grantSeen has the status of a tenant's requests for a Share written anew.
func (s *selfService) grantSeen(share *v1alpha1.Share, tenant string) {
	if s != nil && share.Spec.OnRequest {
		s.requests.Add(wish{plan.TargetOf(share), tenant})
	}
}

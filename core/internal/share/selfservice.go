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

// selfService has the loops of that controller. It is nil if the controller is off, and its methods then do nothing.
type selfService struct {
	offers   *hub.Loop[client.ObjectKey]
	requests *hub.Loop[requestKey]
}

// requestKey stands for all the requests of one namespace for one offer or Share.
type requestKey struct {
	target    apply.Owner
	namespace string
}

func (key requestKey) String() string { return key.namespace + " for " + key.target.String() }

func requestKeyOf(object client.Object) requestKey {
	request := object.(*v1alpha1.VolumeRequest)
	return requestKey{plan.RequestedTarget(request), request.Namespace}
}

// byTarget indexes Shares and requests, and byRequestKey requests.
const (
	byTarget     = "target"
	byRequestKey = "requestKey"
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
	requests, requestsErr := hub.NewLoop(h, SelfServiceName+"-request", h.Workers[SelfServiceName], r.reconcileRequests)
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
		index(&v1alpha1.Share{}, byTarget, func(share client.Object) fmt.Stringer {
			return plan.TargetOf(share.(*v1alpha1.Share))
		}),
		index(&v1alpha1.VolumeRequest{}, byTarget, func(o client.Object) fmt.Stringer {
			return requestKeyOf(o).target
		}),
		index(&v1alpha1.VolumeRequest{}, byRequestKey, func(o client.Object) fmt.Stringer { return requestKeyOf(o) }),
		offers.Watch(h.Served, &v1alpha1.VolumeOffer{}, func(offer client.Object) []client.ObjectKey {
			return []client.ObjectKey{client.ObjectKeyFromObject(offer)}
		}),
		offers.Watch(h.Served, &v1alpha1.Share{}, offerOf),
		offers.WaitFor(r.store.cache, &corev1.PersistentVolume{}),
		requests.Watch(h.Served, &v1alpha1.VolumeRequest{}, func(request client.Object) []requestKey {
			return []requestKey{requestKeyOf(request)}
		}),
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
	for _, share := range r.sharesByTarget(context.Background(), requestKeyOf(request).target) {
		if share.Spec.OnRequest {
			names = append(names, r.withPredecessors(share)...)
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
		s.requests.Add(requestKey{plan.TargetOf(share), tenant})
	}
}

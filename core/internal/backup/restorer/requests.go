package restorer

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
)

var requestResource = &kube.Resource{
	ID: kube.VolumeRequests, Version: v1alpha1.GroupVersion.Version, Kind: "VolumeRequest", Namespaced: true,
}

// isOfOffer reports whether an object is the Share of a VolumeOffer.
func isOfOffer(o kube.Object) bool {
	_, offered := shareplan.OfferOf(&metav1.ObjectMeta{Annotations: o.Map("metadata.annotations")})
	return offered && o.Resource.ID == kube.Shares
}

// listRequests tells the Shares with onRequest of the requests that the cluster will have.
func (r *Restorer) listRequests(ctx context.Context) error {
	asked := slices.DeleteFunc(slices.Collect(maps.Values(r.plan.shares)), func(share *shareplan.Terms) bool {
		return !share.Share.Spec.OnRequest
	})
	if len(asked) == 0 {
		return nil
	}
	live, err := listAll[*v1alpha1.VolumeRequest](ctx, r, requestResource)
	if err != nil {
		return err
	}
	err = r.each(kube.VolumeRequests, func(o kube.Object) error {
		request, target := &v1alpha1.VolumeRequest{}, r.rules.Target(o.Key())
		err := o.Decode(request)
		request.ObjectMeta = metav1.ObjectMeta{Namespace: target.Namespace, Name: target.Name}
		live = append(live, request)
		return err
	})
	for _, share := range asked {
		share.SetRequests(live, nil)
	}
	return err
}

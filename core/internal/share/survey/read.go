package survey

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// Cluster is an API server, or files that stand for one.
type Cluster interface {
	client.Reader
	IsObjectNamespaced(runtime.Object) (bool, error)
}

// read lists what every survey needs. Tenants, offers, requests, pods and quotas are read on demand.
func (s *state) read(ctx context.Context) (shares []*v1alpha1.Share, err error) {
	shares, sharesErr := list[*v1alpha1.Share](ctx, s.Cluster, &v1alpha1.ShareList{}, s.served())
	backends, backendsErr := list[*v1alpha1.Backend](ctx, s.Cluster, &v1alpha1.BackendList{}, s.served())
	volumes, volumesErr := list[*corev1.PersistentVolume](ctx, s.Cluster, &corev1.PersistentVolumeList{})
	claims, claimsErr := list[*corev1.PersistentVolumeClaim](ctx, s.Cluster, &corev1.PersistentVolumeClaimList{})
	for _, backend := range backends {
		s.backends[backend.Name] = backend
	}
	for _, volume := range volumes {
		s.putVolume(volume.Name, volume)
	}
	for _, claim := range claims {
		name := types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}
		s.putClaim(name, claim)
		s.result.Claims[name] = claim
	}
	s.result.Volumes = volumes
	return shares, errors.Join(sharesErr, backendsErr, volumesErr, claimsErr)
}

func (s *state) requestsFor(ctx context.Context, listing apply.Owner) ([]*v1alpha1.VolumeRequest, error) {
	if s.requests == nil {
		all, err := list[*v1alpha1.VolumeRequest](ctx, s.Cluster, &v1alpha1.VolumeRequestList{}, s.served())
		s.requests, s.requestsErr = map[apply.Owner][]*v1alpha1.VolumeRequest{}, err
		for _, request := range all {
			s.requests[plan.RequestedTarget(request)] = append(s.requests[plan.RequestedTarget(request)], request)
		}
	}
	return s.requests[listing], s.requestsErr
}

// offer returns a VolumeOffer, or nil if it is absent, and whether offers can be read at all.
func (s *state) offer(ctx context.Context, name types.NamespacedName) (_ *v1alpha1.VolumeOffer, read bool) {
	if s.offers == nil {
		all, err := list[*v1alpha1.VolumeOffer](ctx, s.Cluster, &v1alpha1.VolumeOfferList{}, s.served())
		s.offers, s.offersErr = map[types.NamespacedName]*v1alpha1.VolumeOffer{}, err
		for _, offer := range all {
			s.offers[client.ObjectKeyFromObject(offer)] = offer
		}
	}
	return s.offers[name], s.offersErr == nil
}

func (s *state) served() client.ListOption {
	return client.MatchingLabelsSelector{Selector: s.Instance.Served()}
}

type tenantKind struct {
	directory *plan.TenantIndex
	err       error
}

// directory returns the tenants of a kind. Its error becomes the TenantsErr of the Shares with that kind.
func (s *state) directory(ctx context.Context, kind schema.GroupVersionKind) (*plan.TenantIndex, error) {
	if _, read := s.kinds[kind]; !read {
		tenants, err := s.readTenants(ctx, kind)
		s.kinds[kind] = tenantKind{plan.NewTenantIndex(), err}
		for _, tenant := range tenants {
			s.kinds[kind].directory.SetTenant(tenant.GetName(), plan.TenantFrom(tenant))
		}
	}
	return s.kinds[kind].directory, s.kinds[kind].err
}

func (s *state) readTenants(ctx context.Context, kind schema.GroupVersionKind) ([]client.Object, error) {
	one, all := &metav1.PartialObjectMetadata{}, &metav1.PartialObjectMetadataList{}
	one.SetGroupVersionKind(kind)
	all.SetGroupVersionKind(kind)
	switch namespaced, err := s.Cluster.IsObjectNamespaced(one); {
	case meta.IsNoMatchError(err):
		return nil, plan.ErrKindMissing(kind)
	case err != nil:
		return nil, err
	case namespaced:
		return nil, plan.ErrKindNamespaced(kind)
	}
	return list[client.Object](ctx, s.Cluster, all)
}

// Pods returns the pods of a namespace.
func Pods(ctx context.Context, from client.Reader, namespace string) (pods []plan.Pod, err error) {
	found, err := list[*corev1.Pod](ctx, from, &corev1.PodList{}, client.InNamespace(namespace))
	for _, pod := range found {
		pods = append(pods, plan.PodFrom(pod))
	}
	return pods, err
}

// list returns the items of a kind's list, and none if the cluster lacks the kind.
func list[T client.Object](
	ctx context.Context, from client.Reader, kind client.ObjectList, options ...client.ListOption,
) (all []T, err error) {
	err = paging.Each(ctx, from, kind, func(object client.Object) error {
		all = append(all, object.(T))
		return nil
	}, options...)
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("read the cluster: %w", err)
	}
	return all, nil
}

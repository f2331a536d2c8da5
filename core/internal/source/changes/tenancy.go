package changes

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
)

// Tenancy lists a Share's PVs and the tenants. It serves one plan, and is used only for
// Shares that are about to change.
type Tenancy struct {
	reader   client.Reader
	instance apply.Instance
	volumes  map[string][]*corev1.PersistentVolume
	tenants  map[schema.GroupVersionKind]map[string]*shareplan.Tenant
}

// NewTenancy returns a Tenancy that makes each listing once.
func NewTenancy(reader client.Reader, instance apply.Instance) *Tenancy {
	return &Tenancy{
		reader: reader, instance: instance, volumes: map[string][]*corev1.PersistentVolume{},
		tenants: map[schema.GroupVersionKind]map[string]*shareplan.Tenant{},
	}
}

func (t *Tenancy) volumesOf(ctx context.Context, share string) ([]*corev1.PersistentVolume, error) {
	if volumes, listed := t.volumes[share]; listed {
		return volumes, nil
	}
	var list corev1.PersistentVolumeList
	marks := client.MatchingLabels{
		v1alpha1.LabelManagedBy: t.instance.Name(), v1alpha1.LabelOwner: shareplan.OwnerOf(share).Hash(),
	}
	if err := t.reader.List(ctx, &list, marks); err != nil {
		return nil, fmt.Errorf("list PVs: %w", err)
	}
	volumes := make([]*corev1.PersistentVolume, len(list.Items))
	for i := range list.Items {
		volumes[i] = &list.Items[i]
	}
	t.volumes[share] = volumes
	return volumes, nil
}

func (t *Tenancy) tenantsOf(ctx context.Context, kind schema.GroupVersionKind) (map[string]*shareplan.Tenant, error) {
	if tenants, listed := t.tenants[kind]; listed {
		return tenants, nil
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	if err := t.reader.List(ctx, list); err != nil {
		return nil, fmt.Errorf("list tenants: %w", err)
	}
	tenants := make(map[string]*shareplan.Tenant, len(list.Items))
	for i := range list.Items {
		tenants[list.Items[i].Name] = shareplan.TenantFrom(&list.Items[i])
	}
	t.tenants[kind] = tenants
	return tenants, nil
}

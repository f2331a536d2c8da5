package plan

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// checkQuotas says which quota would refuse the claim that takes the place of old,
// which may be nil. A dry run cannot tell, since it counts both.
func (g *grant) checkQuotas(old *corev1.PersistentVolumeClaim, dryRun *DryRun) error {
	if old == nil {
		return nil
	}
	if g.facts.Quotas == nil {
		return g.need(Need{Kind: NeedQuotas})
	}
	one, freed := resource.MustParse("1"), old.Spec.Resources.Requests.Storage()
	ofClass := corev1.ResourceName(g.planned.Mount.StorageClass + ".storageclass.storage.k8s.io/")
	var oneInClass, freedInClass resource.Quantity
	if g.classOf(nil, old) == g.planned.Mount.StorageClass {
		oneInClass, freedInClass = one, *freed
	}
	for _, quota := range *g.facts.Quotas {
		if len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil {
			continue // scopes go by a VolumeAttributesClass, which our claims lack
		}
		for _, use := range []struct {
			resource     corev1.ResourceName
			freed, taken resource.Quantity
		}{
			{corev1.ResourceRequestsStorage, *freed, g.request(closeRecord{Request: freed})},
			{corev1.ResourcePersistentVolumeClaims, one, one},
			{"count/" + corev1.ResourcePersistentVolumeClaims, one, one},
			{ofClass + corev1.ResourceRequestsStorage, freedInClass, g.request(closeRecord{Request: freed})},
			{ofClass + corev1.ResourcePersistentVolumeClaims, oneInClass, one},
		} {
			hard, limited := quota.Status.Hard[use.resource]
			used := quota.Status.Used[use.resource].DeepCopy()
			if used.Add(use.taken); !limited || used.Cmp(hard) <= 0 {
				continue
			}
			if used.Sub(use.freed); used.Cmp(hard) > 0 {
				return status.Waitingf(v1alpha1.ReasonQuotaExceeded,
					"its claim must be made anew, and ResourceQuota %s/%s would refuse that: "+
						"%s would be %s of %s; raise it",
					quota.Namespace, quota.Name, use.resource, used.String(), hard.String())
			}
			dryRun.FullQuotas = append(dryRun.FullQuotas, quota.Name)
		}
	}
	return nil
}

package references

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// Mounters lists what can name a volume without a PV: StorageClasses, if it may read
// them, and the CSI volumes that are written into pods.
func Mounters(ctx context.Context, from client.Reader) (found []plan.Mounter, _ error) {
	var classes storagev1.StorageClassList
	if err := from.List(ctx, &classes); err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("list StorageClasses: %w", err)
	}
	for _, class := range classes.Items {
		mount := provider.Mount{Driver: class.Provisioner, Attributes: class.Parameters, Options: class.MountOptions}
		found = append(found, plan.Mounter{Kind: "StorageClass", Name: class.Name, Mount: mount})
	}
	err := paging.Each(ctx, from, &corev1.PodList{}, func(object client.Object) error {
		pod := object.(*corev1.Pod)
		for _, volume := range pod.Spec.Volumes {
			if volume.CSI != nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
				mount := provider.Mount{Driver: volume.CSI.Driver, Attributes: volume.CSI.VolumeAttributes}
				found = append(found, plan.Mounter{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, Mount: mount})
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	return found, nil
}

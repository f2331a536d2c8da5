package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/pv"
)

// Key names a grant: one tenant in one Share.
type Key struct{ Share, Tenant string }

func (k Key) String() string { return k.Share + "/" + k.Tenant }

// KeyOf returns the grant that the marks of a PV or PVC name, if they are the instance's.
func KeyOf(instance apply.Instance, object client.Object) (Key, bool) {
	owner, marked := apply.OwnerOf(object)
	if !marked || owner != OwnerOf(owner.Name) || object.GetLabels()[v1alpha1.LabelManagedBy] != instance.Name() {
		return Key{}, false
	}
	if volume, ok := object.(*corev1.PersistentVolume); ok {
		return Key{owner.Name, TenantOf(volume)}, true
	}
	return Key{owner.Name, object.GetNamespace()}, true
}

// TenantOf returns the tenant that a PV is for, or "".
func TenantOf(volume *corev1.PersistentVolume) string {
	if tenant := volume.Annotations[v1alpha1.AnnotationTenant]; tenant != "" || volume.Spec.ClaimRef == nil {
		return tenant
	}
	return volume.Spec.ClaimRef.Namespace
}

// AccessOf returns the access that a PV was made with. One that was demoted in
// place still counts as Write, since mounts from before then are writable.
func AccessOf(volume *corev1.PersistentVolume) Access {
	if pv.IsReadOnly(volume) {
		return Read
	}
	return Write
}

// PossibleVolumes lists the volumes that a PV may lead to. Without our marks, only the provider
// knows which attribute names the volume, so the handle and every attribute's value count.
func PossibleVolumes(volume *corev1.PersistentVolume) []string {
	if volume.Spec.CSI == nil {
		return nil
	}
	if IsMarked(volume) {
		return []string{volume.Annotations[v1alpha1.AnnotationVolume]}
	}
	values := append(slices.Collect(maps.Values(volume.Spec.CSI.VolumeAttributes)), volume.Spec.CSI.VolumeHandle)
	if name := volume.Annotations[v1alpha1.AnnotationVolume]; name != "" {
		values = append(values, name)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

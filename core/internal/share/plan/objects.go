package plan

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/provider"
)

// pvValues has the values that differ between the PVs of one Share. A PV's hash is stored, so
// an empty field must not appear in the PV, or an upgrade would rewrite every one.
type pvValues struct {
	volumeName, claimName            string
	backend, backendID, volume, path string
	mount                            provider.Mount
	handleSuffix                     string
	volumeID, volumeContext          string
	size                             size
	// sourceAccess is in the PV's source, which cannot change, and access in its modes and
	// options. They differ for a PV that is demoted in place.
	sourceAccess, access Access
}

func (g *grant) plannedValues(planned provider.PlanVolumeResponse) pvValues {
	s := pvValues{
		volumeName: g.volumeName, claimName: g.claimName,
		backend: g.share.Backend.Name, volume: planned.Volume, path: planned.Path,
		mount: planned.Mount, sourceAccess: g.decision.Access, access: g.decision.Access, size: g.sizeOf(nil),
	}
	if g.assigned || planned.OneTenant {
		s.volumeID, s.volumeContext = g.made.ID, g.made.Context
	}
	if g.share.BackendID != g.share.FirstBackendID {
		s.backendID = g.share.BackendID
	}
	return s
}

func (g *grant) desiredVolume(s pvValues) apply.Desired {
	tenant, spec := g.facts.Name, g.share.Share.Spec
	annotations := map[string]string{
		v1alpha1.AnnotationTenant:       tenant,
		v1alpha1.AnnotationBackend:      s.backend,
		v1alpha1.AnnotationBackendID:    s.backendID,
		v1alpha1.AnnotationVolume:       s.volume,
		v1alpha1.AnnotationPath:         s.path,
		v1alpha1.AnnotationHandleSuffix: s.handleSuffix,

		v1alpha1.AnnotationVolumeID:      s.volumeID,
		v1alpha1.AnnotationVolumeContext: s.volumeContext,
		v1alpha1.AnnotationSizedFor:      s.size.sizedFor,
	}
	if first, set := g.share.FirstClaimName(); set {
		annotations[v1alpha1.AnnotationFromClaim] = first.String()
	}
	if spec.OnRequest {
		annotations[v1alpha1.AnnotationRequested] = "true"
	}
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	volume := &corev1.PersistentVolume{
		ObjectMeta: g.metadata("", s.volumeName, spec.VolumeLabels),
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        sourceOf(s.mount, s.sourceAccess),
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: s.size.capacity},
			AccessModes:                   []corev1.PersistentVolumeAccessMode{accessMode(s.mount, s.access)},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
			ClaimRef:                      &corev1.ObjectReference{Namespace: tenant, Name: s.claimName},
			MountOptions:                  s.mount.Options,
			VolumeMode:                    volumeMode(s.mount),
			StorageClassName:              s.mount.StorageClass,
			NodeAffinity:                  affinityOf(s.mount.NodeAffinity),
		},
	}
	volume.APIVersion, volume.Kind, volume.Annotations = "v1", "PersistentVolume", annotations
	return apply.DesiredFrom(volume, g.share.Owner())
}

// desiredClaim returns the claim as it should be. volume is the tenant's PV, and live the
// existing claim of that name. Either may be nil.
func (g *grant) desiredClaim(volume *corev1.PersistentVolume, live *corev1.PersistentVolumeClaim) apply.Desired {
	form := g.planned.Mount
	if form.StorageClass = g.classOf(volume, live); live == nil {
		return g.claimWith(form, g.request(closeRecord{}), accessMode(form, g.decision.Access))
	}
	// A claim's modes cannot change.
	form.Block = isBlock(live.Spec.VolumeMode)
	desired := g.claimWith(form, g.requestOf(live), live.Spec.AccessModes...)
	if volume == nil {
		desired.Adopt = g.share.Share.Spec.Adopt && live.Spec.VolumeName == g.volumeName
		return desired
	}
	// A tenant can edit its claim's marks, but not its volumeName.
	desired.Adopt = live.Spec.VolumeName == volume.Name || g.marked(volume) && live.Spec.VolumeName == g.volumeName
	desired.Proven = desired.Adopt && g.marked(volume)
	return desired
}

// newClaim returns the claim that replaces a closed one. For a tenant's first claim, old is zero.
func (g *grant) newClaim(old closeRecord) apply.Desired {
	return g.claimWith(g.planned.Mount, g.request(old), accessMode(g.planned.Mount, g.decision.Access))
}

func (g *grant) request(old closeRecord) resource.Quantity {
	capacity := g.availableCapacity()
	if old.Request != nil && old.Request.Sign() > 0 && capacity.Cmp(*old.Request) > 0 {
		return old.Request.DeepCopy()
	}
	return capacity
}

func (g *grant) claimWith(
	form provider.Mount, request resource.Quantity, modes ...corev1.PersistentVolumeAccessMode,
) apply.Desired {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: g.metadata(g.facts.Name, g.claimName, g.share.Share.Spec.ClaimLabels),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: modes, VolumeName: g.volumeName, VolumeMode: volumeMode(form),
			StorageClassName: &form.StorageClass, // Unset, it would get the default class.
		},
	}
	claim.APIVersion, claim.Kind = "v1", "PersistentVolumeClaim"
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: request}
	return apply.DesiredFrom(claim, g.share.Owner())
}

// metadata never names an Orlop kind as an owner, or the garbage collector would delete
// PVs and claims without asking the brake.
func (g *grant) metadata(namespace, name string, labels map[string]string) metav1.ObjectMeta {
	metadata := metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: expandAll(labels, g.facts.Name)}
	if kind := g.share.TenantKind(); kind != NamespaceKind() && kind.Group != v1alpha1.GroupVersion.Group {
		tenant := &metav1.ObjectMeta{Name: g.facts.Name, UID: g.facts.Tenant.UID}
		metadata.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(tenant, kind)}
	}
	return metadata
}

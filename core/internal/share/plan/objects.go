package plan

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/provider"
)

// shape is all that varies between one PV of a Share and the next. The hash of a
// PV is stored, so a field that is empty must leave no trace in it.
type shape struct {
	volumeName, claimName            string
	backend, backendID, volume, path string
	mount                            provider.Mount
	handleSuffix                     string
	volumeID, volumeContext          string
	size                             size
	// made is the access in the PV's source, which cannot change, and access that
	// in its modes and options. They differ for a PV that is demoted in place.
	made, access Access
}

func (g *grant) plannedShape(planned provider.PlanVolumeResponse) shape {
	s := shape{
		volumeName: g.volumeName, claimName: g.claimName,
		backend: g.share.Backend.Name, volume: planned.Volume, path: planned.Path,
		mount: planned.Mount, made: g.ruling.Access, access: g.ruling.Access, size: g.sizeOf(nil),
	}
	if g.assigned || planned.OneTenant {
		s.volumeID, s.volumeContext = g.made.ID, g.made.Context
	}
	if g.share.BackendID != g.share.FirstBackendID {
		s.backendID = g.share.BackendID
	}
	return s
}

func (g *grant) desiredVolume(s shape) apply.Desired {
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
	return g.desired(corev1ac.PersistentVolume(s.volumeName).
		WithLabels(expandAll(spec.VolumeLabels, tenant)).
		WithAnnotations(annotations).
		WithOwnerReferences(g.ownerReferences()...).
		WithSpec(withSource(volumeSpec(s.mount), s.mount, s.made).
			WithCapacity(corev1.ResourceList{corev1.ResourceStorage: s.size.capacity}).
			WithAccessModes(accessMode(s.mount, s.access)).
			WithPersistentVolumeReclaimPolicy(corev1.PersistentVolumeReclaimRetain).
			WithClaimRef(corev1ac.ObjectReference().WithNamespace(tenant).WithName(s.claimName)).
			WithMountOptions(s.mount.Options...)))
}

func csiSource(mount provider.Mount, access Access) *corev1ac.CSIPersistentVolumeSourceApplyConfiguration {
	secret := func(ref provider.SecretRef) *corev1ac.SecretReferenceApplyConfiguration {
		if ref.Name == "" {
			return nil
		}
		return corev1ac.SecretReference().WithNamespace(ref.Namespace).WithName(ref.Name)
	}
	source := corev1ac.CSIPersistentVolumeSource().
		WithDriver(mount.Driver).
		WithVolumeHandle(mount.Handle).
		WithVolumeAttributes(mount.Attributes).
		WithNodeStageSecretRef(secret(mount.NodeStageSecret)).
		WithNodePublishSecretRef(secret(mount.NodePublishSecret)).
		WithControllerPublishSecretRef(secret(mount.ControllerPublishSecret)).
		WithControllerExpandSecretRef(secret(mount.ControllerExpandSecret)).
		WithNodeExpandSecretRef(secret(mount.NodeExpandSecret))
	if mount.FSType != "" {
		source.WithFSType(mount.FSType)
	}
	if access == Read {
		source.WithReadOnly(true)
	}
	return source
}

// desiredClaim returns the claim as it should be. volume is the tenant's PV, and live
// has the claim's name. Either may be nil.
func (g *grant) desiredClaim(volume *corev1.PersistentVolume, live *corev1.PersistentVolumeClaim) apply.Desired {
	form := g.planned.Mount
	if form.StorageClass = g.classOf(volume, live); live == nil {
		return g.claimWith(form, g.request(closure{}), accessMode(form, g.ruling.Access))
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

// newClaim returns the claim that follows a closed one or, given a zero closure, the first.
func (g *grant) newClaim(old closure) apply.Desired {
	return g.claimWith(g.planned.Mount, g.request(old), accessMode(g.planned.Mount, g.ruling.Access))
}

func (g *grant) request(old closure) resource.Quantity {
	capacity := g.obtainable()
	if old.Request != nil && old.Request.Sign() > 0 && capacity.Cmp(*old.Request) > 0 {
		return old.Request.DeepCopy()
	}
	return capacity
}

func (g *grant) claimWith(
	form provider.Mount, request resource.Quantity, modes ...corev1.PersistentVolumeAccessMode,
) apply.Desired {
	requests := corev1.ResourceList{corev1.ResourceStorage: request}
	return g.desired(corev1ac.PersistentVolumeClaim(g.claimName, g.facts.Name).
		WithLabels(expandAll(g.share.Share.Spec.ClaimLabels, g.facts.Name)).
		WithOwnerReferences(g.ownerReferences()...).
		WithSpec(claimSpec(form).
			WithAccessModes(modes...).
			WithVolumeName(g.volumeName).
			WithResources(corev1ac.VolumeResourceRequirements().WithRequests(requests))))
}

func (g *grant) desired(configuration runtime.ApplyConfiguration) apply.Desired {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(configuration)
	utilruntime.Must(err) // Only a type can be at fault, and these are Kubernetes' own.
	return apply.Desired{Object: &unstructured.Unstructured{Object: content}, Owner: g.share.Owner()}
}

// ownerReferences never name an Orlop kind, or the garbage collector would go
// round the brake.
func (g *grant) ownerReferences() []*metav1ac.OwnerReferenceApplyConfiguration {
	kind := g.share.TenantKind()
	if kind == NamespaceKind() || kind.Group == v1alpha1.GroupVersion.Group {
		return nil
	}
	return []*metav1ac.OwnerReferenceApplyConfiguration{metav1ac.OwnerReference().
		WithAPIVersion(kind.GroupVersion().String()).WithKind(kind.Kind).
		WithName(g.facts.Name).WithUID(g.facts.Tenant.UID).
		WithController(true).WithBlockOwnerDeletion(true)}
}

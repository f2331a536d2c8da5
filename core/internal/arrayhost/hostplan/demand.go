package hostplan

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Demand says that a node must be defined on the array in a Secret. It comes from a
// VolumeAttachment or a StorageClass.
type Demand struct {
	Secret       provider.SecretRef
	VolumeHandle string
	// Err says why the Secret is not known. The other fields are then empty.
	Err error
}

func skipped(format string, args ...any) Demand {
	return Demand{Err: status.Waitingf(ReasonSkipped, format, args...)}
}

// FromAttachment follows an attachment to its Secret. volume is the PV that the
// attachment names, or nil if there is none.
func FromAttachment(attachment *storagev1.VolumeAttachment, volume *corev1.PersistentVolume) Demand {
	spec, origin := attachment.Spec.Source.InlineVolumeSpec, "the inline volume of VolumeAttachment "+attachment.Name
	if name := attachment.Spec.Source.PersistentVolumeName; name != nil {
		if volume == nil {
			return Demand{Err: status.Waitingf(ReasonVolumeMissing,
				"PersistentVolume %s of VolumeAttachment %s does not exist; create it", *name, attachment.Name)}
		}
		spec, origin = &volume.Spec, "PersistentVolume "+*name
	}
	switch {
	case spec == nil || spec.CSI == nil:
		return skipped("%s is not a CSI volume, so it names no array", origin)
	case spec.CSI.ControllerPublishSecretRef == nil:
		return skipped("%s has no controllerPublishSecretRef, so it names no array", origin)
	}
	ref := spec.CSI.ControllerPublishSecretRef
	return Demand{
		Secret: provider.SecretRef{Namespace: ref.Namespace, Name: ref.Name}, VolumeHandle: spec.CSI.VolumeHandle,
	}
}

var classKind = provider.Kind{
	APIVersion: storagev1.SchemeGroupVersion.String(), Kind: "StorageClass", Resource: "storageclasses",
	ClusterScoped: true,
}

// secretStages are the prefixes of a StorageClass's Secret parameters. The one
// that attaches comes first, and then its default.
var secretStages = []string{
	"controller-publish-", "", "provisioner-", "controller-expand-", "node-stage-", "node-publish-",
}

// fromClass finds the Secret of a StorageClass.
func fromClass(class *storagev1.StorageClass) Demand {
	for _, stage := range secretStages {
		key := "csi.storage.k8s.io/" + stage + "secret-name"
		ref := provider.SecretRef{Namespace: class.Parameters[key+"space"], Name: class.Parameters[key]}
		switch {
		case ref == provider.SecretRef{}:
			continue
		case strings.Contains(ref.String(), "${"):
			return skipped("StorageClass %s names a Secret for each volume (%s); use mode OnAttach", class.Name, ref)
		case len(validation.IsDNS1123Label(ref.Namespace))+len(validation.IsDNS1123Subdomain(ref.Name)) > 0:
			return Demand{Err: status.Waitingf(string(provider.CodeInvalid),
				"StorageClass %s: %s and %[2]sspace must name a Secret, but give %[3]q", class.Name, key, ref)}
		}
		return Demand{Secret: ref}
	}
	return skipped("StorageClass %s names no Secret, and so no array", class.Name)
}

// ClassDemands returns the Secrets of the driver's StorageClasses.
func (p *Planner) ClassDemands(ctx context.Context, world World) ([]Demand, error) {
	objects, err := world.Read(ctx, provider.Need{Kind: classKind})
	if err != nil {
		return nil, err
	}
	var demands []Demand
	for _, object := range objects {
		var class storagev1.StorageClass
		if err := Decode(object, &class); err != nil {
			return nil, err
		}
		if slices.Contains(p.Drivers, class.Provisioner) {
			demands = append(demands, fromClass(&class))
		}
	}
	return demands, nil
}

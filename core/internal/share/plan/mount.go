package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/orlop-storage/orlop/core/internal/kube/pv"
	"github.com/orlop-storage/orlop/core/provider"
)

// This file converts between a provider's Mount and the specs of PVs and claims.

// MountOf returns how a PV mounts. See [pv.HasMount].
func MountOf(volume *corev1.PersistentVolume) provider.Mount {
	mount := pv.MountOf(volume)
	mount.AccessMode, mount.Block = singleNodeMode(volume), isBlock(volume.Spec.VolumeMode)
	mount.NodeAffinity, mount.StorageClass = nodesOf(volume.Spec.NodeAffinity), volume.Spec.StorageClassName
	if csi := volume.Spec.CSI; csi != nil {
		mount.ControllerExpandSecret = pv.Secret(csi.ControllerExpandSecretRef)
		mount.NodeExpandSecret = pv.Secret(csi.NodeExpandSecretRef)
	}
	return mount
}

func accessMode(mount provider.Mount, access Access) corev1.PersistentVolumeAccessMode {
	switch {
	case mount.AccessMode != "":
		return corev1.PersistentVolumeAccessMode(mount.AccessMode)
	case access == Read:
		return corev1.ReadOnlyMany
	default:
		return corev1.ReadWriteMany
	}
}

// singleNodeMode returns a PV's access mode if that is ReadWriteOnce or ReadWriteOncePod, and else "".
func singleNodeMode(volume *corev1.PersistentVolume) provider.AccessMode {
	modes := volume.Spec.AccessModes
	if len(modes) == 1 && (modes[0] == corev1.ReadWriteOnce || modes[0] == corev1.ReadWriteOncePod) {
		return provider.AccessMode(modes[0])
	}
	return ""
}

func isBlock(mode *corev1.PersistentVolumeMode) bool {
	return mode != nil && *mode == corev1.PersistentVolumeBlock
}

// volumeSpec begins a PV's spec with the fields that most mounts leave unset.
func volumeSpec(mount provider.Mount) *corev1ac.PersistentVolumeSpecApplyConfiguration {
	spec := corev1ac.PersistentVolumeSpec()
	if mount.Block {
		spec.WithVolumeMode(corev1.PersistentVolumeBlock)
	}
	if mount.StorageClass != "" {
		spec.WithStorageClassName(mount.StorageClass)
	}
	if len(mount.NodeAffinity) == 0 {
		return spec
	}
	required := corev1ac.NodeSelector()
	for _, nodes := range mount.NodeAffinity {
		term := corev1ac.NodeSelectorTerm()
		for _, key := range slices.Sorted(maps.Keys(nodes.Labels)) {
			term.WithMatchExpressions(corev1ac.NodeSelectorRequirement().
				WithKey(key).WithOperator(corev1.NodeSelectorOpIn).WithValues(nodes.Labels[key]))
		}
		required.WithNodeSelectorTerms(term)
	}
	return spec.WithNodeAffinity(corev1ac.VolumeNodeAffinity().WithRequired(required))
}

func claimSpec(mount provider.Mount) *corev1ac.PersistentVolumeClaimSpecApplyConfiguration {
	spec := corev1ac.PersistentVolumeClaimSpec().WithStorageClassName(mount.StorageClass) // unset would get the default
	if mount.Block {
		spec.WithVolumeMode(corev1.PersistentVolumeBlock)
	}
	return spec
}

// nodesOf returns nil for an affinity that [volumeSpec] would not have written.
func nodesOf(affinity *corev1.VolumeNodeAffinity) (all []provider.Nodes) {
	if affinity == nil || affinity.Required == nil {
		return nil
	}
	for _, term := range affinity.Required.NodeSelectorTerms {
		nodes, last := provider.Nodes{Labels: map[string]string{}}, ""
		for _, match := range term.MatchExpressions {
			if match.Operator != corev1.NodeSelectorOpIn || len(match.Values) != 1 || match.Key <= last {
				return nil
			}
			nodes.Labels[match.Key], last = match.Values[0], match.Key
		}
		if all = append(all, nodes); len(term.MatchFields) > 0 {
			return nil
		}
	}
	return all
}

// withSource adds spec.csi or spec.nfs.
func withSource(
	spec *corev1ac.PersistentVolumeSpecApplyConfiguration, mount provider.Mount, access Access,
) *corev1ac.PersistentVolumeSpecApplyConfiguration {
	if mount.Driver != provider.InTreeNFS {
		return spec.WithCSI(csiSource(mount, access))
	}
	source := corev1ac.NFSVolumeSource().WithServer(mount.Attributes["server"]).WithPath(mount.Attributes["path"])
	if access == Read {
		source.WithReadOnly(true)
	}
	return spec.WithNFS(source)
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

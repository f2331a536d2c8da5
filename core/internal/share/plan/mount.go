package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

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

// volumeMode leaves the default unset.
func volumeMode(mount provider.Mount) *corev1.PersistentVolumeMode {
	if mount.Block {
		return new(corev1.PersistentVolumeBlock)
	}
	return nil
}

func affinityOf(all []provider.Nodes) *corev1.VolumeNodeAffinity {
	if len(all) == 0 {
		return nil
	}
	terms := make([]corev1.NodeSelectorTerm, len(all))
	for i, nodes := range all {
		for _, key := range slices.Sorted(maps.Keys(nodes.Labels)) {
			terms[i].MatchExpressions = append(terms[i].MatchExpressions, corev1.NodeSelectorRequirement{
				Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{nodes.Labels[key]},
			})
		}
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
}

// nodesOf returns nil for an affinity that [affinityOf] would not have written.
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

func sourceOf(mount provider.Mount, access Access) corev1.PersistentVolumeSource {
	source := pv.SourceOf(mount, access == Read)
	if csi := source.CSI; csi != nil {
		csi.ControllerExpandSecretRef = pv.Reference(mount.ControllerExpandSecret)
		csi.NodeExpandSecretRef = pv.Reference(mount.NodeExpandSecret)
	}
	return source
}

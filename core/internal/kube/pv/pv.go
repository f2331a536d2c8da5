// Package pv converts between a PersistentVolume and what providers know of it.
package pv

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
)

// HasMount reports whether a [provider.Mount] can describe a PV.
func HasMount(volume *corev1.PersistentVolume) bool {
	return volume.Spec.CSI != nil || volume.Spec.NFS != nil
}

// IsReadOnly reports whether a PV's source, which cannot change, says so.
func IsReadOnly(volume *corev1.PersistentVolume) bool {
	csi, nfs := volume.Spec.CSI, volume.Spec.NFS
	return csi != nil && csi.ReadOnly || nfs != nil && nfs.ReadOnly
}

// IsWritable reports whether nothing in a PV keeps its pods from writing.
func IsWritable(volume *corev1.PersistentVolume) bool {
	return !IsReadOnly(volume) && !slices.ContainsFunc(volume.Spec.MountOptions, provider.IsReadOnlyOption) &&
		!OnlyReads(volume.Spec.AccessModes)
}

// OnlyReads reports whether some access modes have none that writes.
func OnlyReads(modes []corev1.PersistentVolumeAccessMode) bool {
	return !slices.ContainsFunc(modes, func(mode corev1.PersistentVolumeAccessMode) bool {
		return mode != corev1.ReadOnlyMany
	})
}

// TypeOf names a PV's source as its spec does, such as "hostPath".
func TypeOf(volume *corev1.PersistentVolume) string {
	for field, value := range reflect.ValueOf(volume.Spec.PersistentVolumeSource).Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !value.IsNil() {
			return name
		}
	}
	return "unknown"
}

// ProvisionedFor reports whether a provisioner made a PV for this very claim. It names the PV after
// the claim's UID, which no tenant chooses; csi-provisioner may shorten that, and drop its dashes.
func ProvisionedFor(volume *corev1.PersistentVolume, claim types.UID) bool {
	const shortest = 8
	last := volume.Name[strings.LastIndex(volume.Name, "-")+1:]
	shortened := len(last) >= shortest && strings.HasPrefix(strings.ReplaceAll(string(claim), "-", ""), last)
	return volume.Annotations["pv.kubernetes.io/provisioned-by"] != "" && claim != "" &&
		(strings.HasSuffix(volume.Name, string(claim)) || shortened)
}

// AnnotationFilledFor names, as NAMESPACE/NAME, the claim for which a restore had a new volume made and filled.
const AnnotationFilledFor = "orlop.dev/filled-for"

// MadeFor reports whether a PV was new when this claim got it. One that a restore has
// filled is named after the claim of the Job that filled it.
func MadeFor(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	filled := volume.Annotations[AnnotationFilledFor] == claim.Namespace+"/"+claim.Name
	return filled || ProvisionedFor(volume, claim.UID)
}

// MountOf returns how a PV mounts, without what only a volume of its own needs. See [HasMount].
func MountOf(volume *corev1.PersistentVolume) provider.Mount {
	if nfs := volume.Spec.NFS; nfs != nil {
		// It has no handle, and needs none, since each pod gets a mount of its own.
		named := provider.PlanVolumeRequest{
			PersistentVolume: volume.Name, HandleSuffix: volume.Annotations[v1alpha1.AnnotationHandleSuffix],
		}
		return provider.Mount{
			Driver: provider.InTreeNFS, Handle: named.UniqueName(), Options: volume.Spec.MountOptions,
			Attributes: map[string]string{"server": nfs.Server, "path": nfs.Path},
		}
	}
	csi := volume.Spec.CSI
	return provider.Mount{
		Driver:                  csi.Driver,
		Handle:                  csi.VolumeHandle,
		FSType:                  csi.FSType,
		Attributes:              csi.VolumeAttributes,
		Options:                 volume.Spec.MountOptions,
		NodeStageSecret:         Secret(csi.NodeStageSecretRef),
		NodePublishSecret:       Secret(csi.NodePublishSecretRef),
		ControllerPublishSecret: Secret(csi.ControllerPublishSecretRef),
	}
}

// SourceOf is the reverse of [MountOf].
func SourceOf(mount provider.Mount, readOnly bool) corev1.PersistentVolumeSource {
	if mount.Driver == provider.InTreeNFS {
		return corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{
			Server: mount.Attributes["server"], Path: mount.Attributes["path"], ReadOnly: readOnly,
		}}
	}
	return corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
		Driver:                     mount.Driver,
		VolumeHandle:               mount.Handle,
		FSType:                     mount.FSType,
		ReadOnly:                   readOnly,
		VolumeAttributes:           mount.Attributes,
		NodeStageSecretRef:         Reference(mount.NodeStageSecret),
		NodePublishSecretRef:       Reference(mount.NodePublishSecret),
		ControllerPublishSecretRef: Reference(mount.ControllerPublishSecret),
	}}
}

// Reference is the reverse of [Secret].
func Reference(secret provider.SecretRef) *corev1.SecretReference {
	if secret.Name == "" {
		return nil
	}
	return &corev1.SecretReference{Namespace: secret.Namespace, Name: secret.Name}
}

// Secret returns one of a PV's references, which may be nil.
func Secret(ref *corev1.SecretReference) provider.SecretRef {
	if ref == nil {
		return provider.SecretRef{}
	}
	return provider.SecretRef{Namespace: ref.Namespace, Name: ref.Name}
}

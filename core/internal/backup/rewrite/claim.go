package rewrite

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// labelReserved is on no PV, so a claim that selects by it binds only one whose claimRef names it.
const labelReserved = "orlop.dev/reserved"

func (r Rules) claim(f Fields, o kube.Object) {
	f.drop("metadata.annotations", "pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller",
		"volume.beta.kubernetes.io/storage-provisioner", "volume.kubernetes.io/storage-provisioner",
		"volume.kubernetes.io/selected-node")
	f.editKey("metadata.annotations", corev1.BetaStorageClassAnnotation, r.Class)
	// A Share adds its finalizer again if it needs one. Nobody would remove an old one.
	if finalizers := o.Texts("metadata.finalizers"); slices.ContainsFunc(finalizers, isSharing) {
		f.Set(slices.DeleteFunc(finalizers, isSharing), "metadata", "finalizers")
	}
	if o.Text("spec.volumeName") != "" {
		// The source that first filled it no longer applies.
		f.drop("spec", "dataSource", "dataSourceRef")
	}
}

func isSharing(finalizer string) bool {
	return strings.HasPrefix(finalizer, v1alpha1.FinalizerSharedPrefix)
}

// ClassOf returns the storage class of a claim or a PV.
func ClassOf(o kube.Object) string {
	if class := o.Annotation(corev1.BetaStorageClassAnnotation); class != "" {
		return class
	}
	return o.Text("spec.storageClassName")
}

// SetClass sets the storage class of a claim or a PV. Even "" keeps admission from adding the default one.
func SetClass(f Fields, class string) {
	f.Set(class, "spec", "storageClassName")
	f.editKey("metadata.annotations", corev1.BetaStorageClassAnnotation, func(string) string { return class })
}

// ProvisionNewVolume removes a claim's link to its old volume. A selector would bind it to one with other data.
func ProvisionNewVolume(claim Fields) { claim.drop("spec", "volumeName", "selector") }

// LeaveShare takes Orlop's marks off a claim, or its Share would take it for one of its own.
func LeaveShare(claim Fields) {
	for _, path := range []string{"metadata.labels", "metadata.annotations"} {
		claim.each(path, func(marks Fields) {
			maps.DeleteFunc(marks, func(key string, _ any) bool {
				return strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/")
			})
		})
	}
}

// Reserve keeps a claim from binding whatever PV happens to be free.
func Reserve(claim Fields) { claim.Set("true", "spec", "selector", "matchLabels", labelReserved) }

// StartFrom has a claim's new volume start from a snapshot. name is that of a VolumeSnapshot beside the claim.
func StartFrom(claim Fields, name string, snapshot v1alpha1.Snapshot) {
	source := map[string]any{"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": name}
	claim.Set(source, "spec", "dataSource")
	claim.each("spec.resources.requests", func(requests Fields) {
		if asked, err := kube.ParseQuantity(requests.text("storage")); err != nil ||
			asked.Value() < snapshot.RestoreSize {
			requests["storage"] = resource.NewQuantity(snapshot.RestoreSize, resource.BinarySI).String()
		}
	})
}

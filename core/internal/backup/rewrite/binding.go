package rewrite

import (
	"slices"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// IsFree reports whether no claim has a PV, or is meant to.
func IsFree(volume kube.Object) bool { return ClaimOf(volume).Name == "" && !volume.Terminating() }

// MayBind reports whether the binder could give a claim in a class a PV that no claim has.
func MayBind(volume, claim kube.Object, class string) bool {
	capacity, capacityErr := volume.Quantity("spec.capacity.storage")
	asked, askedErr := claim.Quantity("spec.resources.requests.storage")
	mayFit := capacityErr != nil || askedErr != nil || capacity.Cmp(asked) >= 0
	modes := volume.Texts("spec.accessModes")
	return ClassOf(volume) == class && mayFit &&
		volume.Text("spec.volumeMode") == claim.Text("spec.volumeMode") &&
		!slices.ContainsFunc(claim.Texts("spec.accessModes"),
			func(mode string) bool { return !slices.Contains(modes, mode) })
}

package restorer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

// classes are the storage classes that the cluster will have, by name.
type classes map[string]class

type class struct {
	provisioner string
	isDefault   bool
}

func classFrom(o kube.Object) class {
	return class{o.Text("provisioner"), rewrite.IsDefault(o)}
}

func (c class) provisions() bool {
	return c.provisioner != "" && c.provisioner != "kubernetes.io/no-provisioner"
}

// serves reports whether a class can make a volume from a driver's snapshot. The
// built-in provisioners stand for CSI drivers of other names.
func (c class) serves(driver string) bool {
	return c.provisioner == driver || c.provisions() && strings.HasPrefix(c.provisioner, "kubernetes.io/")
}

// first returns the default class among those that fit or else, unless onlyDefault, the first by name.
func (c classes) first(onlyDefault bool, fits func(class) bool) (found string) {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if fits(c[name]) && c[name].isDefault {
			return name
		} else if fits(c[name]) && !onlyDefault {
			found = cmp.Or(found, name)
		}
	}
	return found
}

// forSnapshot returns the class in which to make a volume from a driver's snapshot, or "".
func (c classes) forSnapshot(wanted, driver string) string {
	if c[wanted].serves(driver) {
		return wanted
	}
	return c.first(false, func(other class) bool { return other.provisioner == driver })
}

// forEmpty returns the class of a claim's new, empty volume, and whether one can be expected in it.
// old is the claim's PV in the backup, or zero.
func (c classes) forEmpty(wanted string, claim, old kube.Object) (name string, supplied bool) {
	if _, stated := claim.Map("spec")["storageClassName"]; wanted == "" && !stated {
		wanted = c.first(true, class.provisions)
	}
	known, exists := c[wanted]
	// A class that is absent may be installed yet.
	provisioned := known.provisions() || !exists && claim.Annotation("volume.kubernetes.io/storage-provisioner") != ""
	// PVs that are wiped between claims are a pool.
	pooled := old.JSON != "" && old.Text("spec.persistentVolumeReclaimPolicy") != "Retain"
	return wanted, wanted != "" && (provisioned || pooled)
}

package provider

import "slices"

// Feature names an optional part of a volume's plan or result that a host must not drop. The host lists
// those that it honours in each request. A provider need not check that list: plugin.Serve refuses, by
// name, a plan that uses any other.
type Feature string

// The features, each named after its field.
const (
	FeatureAccessMode    Feature = "AccessMode"
	FeatureBlock         Feature = "Block"
	FeatureNodeAffinity  Feature = "NodeAffinity"
	FeatureExpandSecrets Feature = "ExpandSecrets"
	FeatureStorageClass  Feature = "StorageClass"
	FeatureNoReaders     Feature = "NoReaders"
	FeatureOneTenant     Feature = "OneTenant"
	FeatureDriverGrows   Feature = "DriverGrows"
	// FeatureCapacity covers [VolumeResult.CapacityBytes] and [VolumeResult.ResizeErr].
	FeatureCapacity Feature = "Capacity"
	FeaturePending  Feature = "Pending"
	FeatureContext  Feature = "VolumeContext"
)

// Features returns all that this release of the contract has.
func Features() []Feature {
	return []Feature{
		FeatureAccessMode, FeatureBlock, FeatureNodeAffinity, FeatureExpandSecrets, FeatureStorageClass,
		FeatureNoReaders, FeatureOneTenant, FeatureDriverGrows, FeatureCapacity, FeaturePending, FeatureContext,
	}
}

// Uses returns the features that a host must honour to act on the plan, sorted.
func (p PlanVolumeResponse) Uses() []Feature {
	uses := slices.Clone(p.Requires)
	add := func(feature Feature, used bool) {
		if used {
			uses = append(uses, feature)
		}
	}
	add(FeatureAccessMode, p.Mount.AccessMode != "")
	add(FeatureBlock, p.Mount.Block)
	add(FeatureNodeAffinity, len(p.Mount.NodeAffinity) > 0)
	add(FeatureExpandSecrets, p.Mount.ControllerExpandSecret.Name != "" || p.Mount.NodeExpandSecret.Name != "")
	add(FeatureStorageClass, p.Mount.StorageClass != "")
	add(FeatureNoReaders, p.NoReaders)
	add(FeatureOneTenant, p.OneTenant)
	add(FeatureDriverGrows, p.DriverGrows)
	slices.Sort(uses)
	return slices.Compact(uses)
}

// Supported fails with [CodeUnsupported] if the plan uses a feature that the host lacks.
func (p PlanVolumeResponse) Supported(host []Feature) error {
	missing := slices.DeleteFunc(p.Uses(), func(feature Feature) bool { return slices.Contains(host, feature) })
	if len(missing) == 0 {
		return nil
	}
	return Errorf(CodeUnsupported, "the provider's volumes need %v, which this release of Orlop lacks; upgrade Orlop",
		missing)
}

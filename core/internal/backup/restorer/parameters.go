package restorer

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
)

// fitToProvider gives a copy's Share those of the original's parameters that say how to mount, and none that says
// which data. Only the provider knows which is which, so it is asked what each one does to the plan.
func fitToProvider(
	share *v1alpha1.Share, original string, planVolume func(provider.Share) (provider.PlanVolumeResponse, error),
) error {
	var failure error
	// volume is where a Share would lead, or zero if it is refused or leads to someone else's volume.
	volume := func(name string, parameters map[string]json.RawMessage) (at v1alpha1.ShareVolume) {
		encoded, err := json.Marshal(parameters)
		var planned provider.PlanVolumeResponse
		if err == nil {
			planned, err = planVolume(provider.Share{
				Name: name, Parameters: encoded, PerTenant: share.Spec.PerTenant,
				CapacityBytes: share.Spec.Capacity.Value(),
			})
		}
		if err != nil && provider.CodeOf(err) != provider.CodeInvalid {
			failure = err
		}
		if err != nil || planned.Existing {
			return at
		}
		return v1alpha1.ShareVolume{Volume: planned.Volume, Path: planned.Path}
	}
	kept := requiredOf(original, func(parameters provider.Config) bool {
		return slices.ContainsFunc([]bool{false, true}, func(perTenant bool) bool {
			_, err := planVolume(provider.Share{
				Name: share.Name, Parameters: parameters, PerTenant: perTenant,
				CapacityBytes: share.Spec.Capacity.Value(),
			})
			return err == nil
		})
	})
	// Some providers make new volumes only for a per-tenant Share.
	share.Spec.PerTenant = false
	share.Spec.PerTenant = volume(share.Name, kept) == volume(share.Name+"x", kept)
	fresh := volume(share.Name, kept)
	// One parameter may be valid only beside another.
	for before := -1; before != len(kept) && fresh.Volume != ""; {
		before = len(kept)
		gjson.Parse(original).ForEach(func(key, value gjson.Result) bool {
			trial := maps.Clone(kept)
			trial[key.Str] = json.RawMessage(value.Raw)
			if len(trial) > len(kept) && volume(share.Name, trial) == fresh {
				kept = trial
			}
			return true
		})
	}
	if failure != nil || len(kept) == 0 {
		return failure
	}
	raw, err := json.Marshal(kept)
	share.Spec.Parameters = &runtime.RawExtension{Raw: raw}
	return err
}

// requiredOf returns those of some parameters without which the provider plans nothing, such as a pool.
func requiredOf(original string, accepts func(provider.Config) bool) map[string]json.RawMessage {
	all := map[string]json.RawMessage{}
	if accepts(provider.Config("{}")) || json.Unmarshal([]byte(original), &all) != nil {
		return map[string]json.RawMessage{}
	}
	for before := -1; before != len(all); {
		before = len(all)
		for _, key := range slices.Sorted(maps.Keys(all)) {
			trial := maps.Clone(all)
			delete(trial, key)
			if encoded, err := json.Marshal(trial); err == nil && accepts(encoded) {
				all = trial
			}
		}
	}
	return all
}

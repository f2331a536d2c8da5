package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
)

// Bequest is what one Share must add to its history before another goes.
type Bequest struct {
	To      *v1alpha1.Share
	History v1alpha1.VolumeHistory
}

// Retentions tells the Shares that would delete what a deleted one keeps, or keeps for
// longer. Otherwise it would matter which of the two goes first.
func Retentions(share Leaving, remains Remains, tenantsOf func(*Terms) []string) (all []Bequest, _ error) {
	leaving := share.Share.Share
	for _, other := range remains.Shares {
		agrees := share.DeletesData() && !share.SideEffect &&
			(share.delay() <= other.delay() || other.hasKeyOf(share.Described()))
		if !other.OwnsData() || agrees || other.Share.Share.UID == leaving.UID || !other.mayBeOn(remains.BackendID) {
			continue
		}
		own := share.find(AnyTenant)
		if own.refused() {
			// It may still mean the other's volume.
			own = other.find(AnyTenant)
			meant := provider.Volume{Name: own.Plan.Volume, Share: other.Described()}
			if leads, _ := share.leadsTo(meant); own.refused() || own.Err == nil && !leads {
				continue
			}
		}
		if own.Err != nil {
			return nil, own.Err
		}
		tenants := []string{AnyTenant}
		// Only a view can lead all its tenants to one tenant's volume.
		if other.Share.Share.Spec.PerTenant && !leaving.Spec.PerTenant && own.Plan.Existing {
			tenants = tenantsOf(other.Terms)
		}
		for _, tenant := range tenants {
			leads, err := other.leadsTo(provider.Volume{
				Name: own.Plan.Volume, Share: share.Described(), Tenant: tenant,
			})
			if err != nil {
				return nil, err
			}
			if leads {
				retained := []v1alpha1.RetainedVolume{{Volume: own.Plan.Volume, Share: leaving.Name}}
				all = append(all, Bequest{other.Share.Share, v1alpha1.VolumeHistory{Retained: retained}})
				break
			}
		}
	}
	return all, nil
}

// Legacies lets the heirs in a deletion's steps delete what its Share could have.
func Legacies(deletion *v1alpha1.PendingDeletion, steps []Step) (all []Bequest) {
	for _, step := range steps {
		if step.Heir != nil && !slices.ContainsFunc(all, func(b Bequest) bool { return b.To == step.Heir.Share }) {
			history := v1alpha1.VolumeHistory{FormerUIDs: Makers(deletion), Retained: deletion.History.Retained}
			all = append(all, Bequest{step.Heir.Share, history})
		}
	}
	return all
}

// Makers returns the UIDs under which a deletion's volumes may have been made.
func Makers(deletion *v1alpha1.PendingDeletion) []types.UID {
	return append(slices.Clone(deletion.History.FormerUIDs), deletion.ShareUID)
}

// mostFormerUIDs bounds a history. A volume whose maker is forgotten is kept.
const mostFormerUIDs = 16

// Merged returns a history with what it lacks of another.
func Merged(history, more v1alpha1.VolumeHistory) v1alpha1.VolumeHistory {
	history = *history.DeepCopy()
	for _, uid := range more.FormerUIDs {
		if !slices.Contains(history.FormerUIDs, uid) && len(history.FormerUIDs) < mostFormerUIDs {
			history.FormerUIDs = append(history.FormerUIDs, uid)
		}
	}
	for _, left := range more.Retained {
		if !slices.ContainsFunc(history.Retained, func(r v1alpha1.RetainedVolume) bool {
			return r.Volume == left.Volume
		}) {
			history.Retained = append(history.Retained, left)
		}
	}
	return history
}

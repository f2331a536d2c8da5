package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
)

// HistoryUpdate is what one Share must add to its history before another goes.
type HistoryUpdate struct {
	To      *v1alpha1.Share
	History v1alpha1.VolumeHistory
}

// RetentionUpdates tells the Shares that would delete what a deleted one keeps, or keeps for
// longer. Otherwise it would matter which of the two goes first.
func RetentionUpdates(
	share DeletedShare, remains References, tenantsOf func(*Terms) []string,
) (all []HistoryUpdate, _ error) {
	leaving := share.Share.Share
	for _, other := range remains.Shares {
		agrees := share.DeletesData() && !share.SideEffect &&
			(share.delay() <= other.delay() || other.hasKeyOf(share.ForProvider()))
		if !other.OwnsData() || agrees || other.Share.Share.UID == leaving.UID || !other.mayBeOn(remains.BackendID) {
			continue
		}
		own := share.find(AnyTenant)
		if own.refused() {
			// It may still mean the other's volume.
			own = other.find(AnyTenant)
			meant := provider.Volume{Name: own.Plan.Volume, Share: other.ForProvider()}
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
				Name: own.Plan.Volume, Share: share.ForProvider(), Tenant: tenant,
			})
			if err != nil {
				return nil, err
			}
			if leads {
				retained := []v1alpha1.RetainedVolume{{Volume: own.Plan.Volume, Share: leaving.Name}}
				all = append(all, HistoryUpdate{other.Share.Share, v1alpha1.VolumeHistory{Retained: retained}})
				break
			}
		}
	}
	return all, nil
}

// SuccessorUpdates lets the heirs in a deletion's steps delete what its Share could have.
func SuccessorUpdates(deletion *v1alpha1.PendingDeletion, steps []Step) (all []HistoryUpdate) {
	for _, step := range steps {
		if step.Successor != nil &&
			!slices.ContainsFunc(all, func(b HistoryUpdate) bool { return b.To == step.Successor.Share }) {
			history := v1alpha1.VolumeHistory{FormerUIDs: CreatorUIDs(deletion), Retained: deletion.History.Retained}
			all = append(all, HistoryUpdate{step.Successor.Share, history})
		}
	}
	return all
}

// CreatorUIDs returns the UIDs under which a deletion's volumes may have been made.
func CreatorUIDs(deletion *v1alpha1.PendingDeletion) []types.UID {
	return append(slices.Clone(deletion.History.FormerUIDs), deletion.ShareUID)
}

// mostFormerUIDs bounds a history. A volume whose maker is forgotten is kept.
const mostFormerUIDs = 16

// MergeHistory returns a history with what it lacks of another.
func MergeHistory(history, more v1alpha1.VolumeHistory) v1alpha1.VolumeHistory {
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

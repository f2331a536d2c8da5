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

// RetentionUpdates records a deleted Share's volume in each other Share that would delete it, if the
// deleted Share keeps it or has a longer delay. Otherwise the order of deletion would decide about the data.
func RetentionUpdates(
	share DeletedShare, refs References, tenantsOf func(*Terms) []string,
) (all []HistoryUpdate, _ error) {
	leaving := share.Share.Share
	for _, other := range refs.Shares {
		agrees := share.DeletesData() && !share.SideEffect &&
			(share.delay() <= other.delay() || other.hasKeyOf(share.ForProvider()))
		if !other.OwnsData() || agrees || other.Share.Share.UID == leaving.UID || !other.mayBeOn(refs.BackendID) {
			continue
		}
		own := share.find(AnyTenant)
		if own.refused() {
			// A Share that cannot be planned may still name the other's volume.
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
		// A view that is not per-tenant may lead to any one tenant's volume, so check them all.
		if other.Share.Share.Spec.PerTenant && !leaving.Spec.PerTenant && own.Plan.Existing {
			tenants = tenantsOf(other.Terms)
		}
		for _, tenant := range tenants {
			volume := provider.Volume{Name: own.Plan.Volume, Share: share.ForProvider(), Tenant: tenant}
			leads, err := other.leadsTo(volume)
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

// SuccessorUpdates passes a deleted Share's history to the successors in steps, so that they may delete its volumes.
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

// maxFormerUIDs bounds a history. A volume that was made under a UID that did not fit is never deleted.
const maxFormerUIDs = 16

// MergeHistory returns a copy of history with the entries of more added.
func MergeHistory(history, more v1alpha1.VolumeHistory) v1alpha1.VolumeHistory {
	history = *history.DeepCopy()
	for _, uid := range more.FormerUIDs {
		if !slices.Contains(history.FormerUIDs, uid) && len(history.FormerUIDs) < maxFormerUIDs {
			history.FormerUIDs = append(history.FormerUIDs, uid)
		}
	}
	for _, left := range more.Retained {
		sameVolume := func(r v1alpha1.RetainedVolume) bool { return r.Volume == left.Volume }
		if !slices.ContainsFunc(history.Retained, sameVolume) {
			history.Retained = append(history.Retained, left)
		}
	}
	return history
}

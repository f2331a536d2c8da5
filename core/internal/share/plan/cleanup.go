package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
)

// OwnsData reports whether the Share's volumes would go with it. Those of one that
// Orlop rendered never do, since no user deletes that.
func (t *Terms) OwnsData() bool {
	return t.Share.Spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !t.rendered()
}

// DeletesData reports whether the Share is being deleted, and its volumes are to go with it.
func (t *Terms) DeletesData() bool { return t.Deleting() && t.OwnsData() && !t.Releasing() }

func (t *Terms) delay() time.Duration { return t.Share.Spec.DeletionDelay.Or(0) }

// DeletedShare is a deleted Share whose claims have gone.
type DeletedShare struct {
	Candidate
	// Tenants are all that exist, since one who was withdrawn has left its data behind.
	Tenants []string
	// IDs are the backend's own for its volumes, by name, as far as its PVs have said.
	IDs map[string]string
	// BackendGoing says that its Backend is being deleted too.
	BackendGoing bool
	// SideEffect says that its deletion is no request to delete the data.
	SideEffect bool
}

// Cleanup says, of each volume that a deleted Share may have made, whether and when it goes.
func Cleanup(share DeletedShare, remains References) ([]Step, error) {
	// Two per-tenant Shares that agree on this one have all their volumes in common.
	pattern := share.find(AnyTenant)
	switch {
	case pattern.refused():
		return []Step{{Action: KeepVolume, Reason: fmt.Sprintf("it cannot be found: %v", pattern.Err)}}, nil
	case pattern.Err != nil || pattern.Plan.Existing:
		return nil, pattern.Err
	case !share.Share.Share.Spec.PerTenant:
		share.Tenants = []string{AnyTenant}
	}
	var steps []Step
	left := maps.Clone(remains.Listed)
	for _, tenant := range share.Tenants {
		answer := share.find(tenant)
		listed, exists := remains.Listed[answer.Plan.Volume]
		switch {
		case answer.refused(), answer.Err == nil && (answer.Plan.Existing || remains.Listed != nil && !exists):
			continue
		case answer.Err != nil:
			return nil, answer.Err
		}
		delete(left, listed.Name)
		step := Step{
			Action: DeleteVolume, Volume: share.VolumeFor(tenant, answer.Plan.Volume), Folder: answer.Plan.Path,
		}
		step.Volume.ID = cmp.Or(share.IDs[step.Volume.Name], listed.ID)
		if err := share.judge(&step, pattern.Plan.Volume, remains); err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return append(steps, share.leftBehind(left)...), nil
}

func (l DeletedShare) judge(step *Step, pattern string, remains References) error {
	object := l.Share.Share
	step.Reason = "the Share is deleted, and its deletionPolicy is Delete"
	if l.delay() > 0 {
		step.Action = DeferDeletion
		step.Reason += fmt.Sprintf("; the data goes after %s, unless a Share leads to it by then",
			object.Spec.DeletionDelay)
	}
	retained := slices.IndexFunc(object.Status.History.Retained, func(left v1alpha1.RetainedVolume) bool {
		return left.Volume == step.Volume.Name || left.Volume == pattern
	})
	switch listed, exists := remains.Listed[step.Volume.Name]; {
	case len(l.Successors) > 0:
		step.Successor = l.Successors[0]
		step.keep("Share " + step.Successor.Share.Name + " has the same volumeKey")
	case exists && !l.mayHaveMade(listed):
		step.keep("this Share did not make it")
	case retained >= 0:
		step.keep("Share " + object.Status.History.Retained[retained].Share + " led to it too, and has left it")
	case step.Folder != "" && !remains.DeletesFolders:
		step.keep("the Share has only a folder of it, and its provider cannot delete one")
	case step.Action == DeferDeletion && l.BackendGoing:
		step.keep("its Backend is deleted before the deletionDelay ends")
	default:
		return remains.spare(step, func(other *Terms) bool { return other.DeletesData() && other.delay() <= l.delay() })
	}
	return nil
}

// mayHaveMade leaves it to the provider where the backend keeps only a digest of the UID.
func (l DeletedShare) mayHaveMade(listed provider.ListedVolume) bool {
	object, maker := l.Share.Share, types.UID(listed.ShareUID)
	return maker == object.UID || slices.Contains(object.Status.History.FormerUIDs, maker) ||
		maker != "" && len(maker) != len(object.UID)
}

// leftBehind names those of some volumes that were made under the Share's key.
func (l DeletedShare) leftBehind(volumes map[string]provider.ListedVolume) (steps []Step) {
	for _, name := range slices.Sorted(maps.Keys(volumes)) {
		listed, reason := volumes[name], "the Share no longer leads to it"
		if listed.Share != l.VolumeKey() || listed.ShareUID == "" {
			continue
		}
		if l.Share.Share.Spec.PerTenant && listed.Tenant != "" && !slices.Contains(l.Tenants, listed.Tenant) {
			reason = "its tenant " + listed.Tenant + " no longer exists"
		}
		volume := provider.Volume{Name: name, Tenant: listed.Tenant}
		steps = append(steps, Step{Action: KeepVolume, Volume: volume, Reason: reason})
	}
	return steps
}

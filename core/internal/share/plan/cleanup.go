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

// OwnsData reports whether deleting the Share would delete its volumes. That is never so for a
// Share that Orlop rendered from a source, since Orlop and not a user deletes it.
func (t *Terms) OwnsData() bool {
	return t.Share.Spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !t.rendered()
}

// DeletesData reports whether the Share is being deleted, and its volumes are to go with it.
func (t *Terms) DeletesData() bool { return t.Deleting() && t.OwnsData() && !t.Releasing() }

func (t *Terms) delay() time.Duration { return t.Share.Spec.DeletionDelay.Or(0) }

// DeletedShare is a Share that is being deleted, and whose claims have gone.
type DeletedShare struct {
	Candidate
	// Tenants lists every tenant in the cluster, since one that lost its grant may still have a volume.
	Tenants []string
	// IDs maps the names of its volumes to the backend's ids, as far as its PVs recorded them.
	IDs map[string]string
	// BackendGoing says that its Backend is being deleted too.
	BackendGoing bool
	// SideEffect says that nobody asked to delete its data, as when the CRD is deleted.
	SideEffect bool
}

// Cleanup says, of each volume that a deleted Share may have made, whether and when it goes.
func Cleanup(share DeletedShare, refs References) ([]Step, error) {
	// Two per-tenant Shares that plan the same volume for AnyTenant do so for every tenant.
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
	left := share.madeUnderItsKey(refs.Listed)
	for _, tenant := range share.Tenants {
		answer := share.find(tenant)
		listed, exists := refs.Listed[answer.Plan.Volume]
		switch {
		case answer.refused(), answer.Err == nil && (answer.Plan.Existing || refs.Listed != nil && !exists):
			continue
		case answer.Err != nil:
			return nil, answer.Err
		}
		delete(left, listed.Name)
		step := Step{
			Action: DeleteVolume, Volume: share.VolumeFor(tenant, answer.Plan.Volume), Folder: answer.Plan.Path,
		}
		step.Volume.ID = cmp.Or(share.IDs[step.Volume.Name], listed.ID)
		if err := share.decideDeletion(&step, pattern.Plan.Volume, refs); err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return append(steps, share.leftBehind(left)...), nil
}

func (d DeletedShare) decideDeletion(step *Step, pattern string, refs References) error {
	object := d.Share.Share
	step.Reason = "the Share is deleted, and its deletionPolicy is Delete"
	if d.delay() > 0 {
		step.Action = DeferDeletion
		step.Reason += fmt.Sprintf("; the data goes after %s, unless a Share leads to it by then",
			object.Spec.DeletionDelay)
	}
	retained := slices.IndexFunc(object.Status.History.Retained, func(left v1alpha1.RetainedVolume) bool {
		return left.Volume == step.Volume.Name || left.Volume == pattern
	})
	switch listed, exists := refs.Listed[step.Volume.Name]; {
	case len(d.Successors) > 0:
		step.Successor = d.Successors[0]
		step.keep("Share " + step.Successor.Share.Name + " has the same volumeKey")
	case exists && !d.mayHaveMade(listed):
		step.keep("this Share did not make it")
	case retained >= 0:
		step.keep("Share " + object.Status.History.Retained[retained].Share + " led to it too, and has left it")
	case step.Folder != "" && !refs.DeletesFolders:
		step.keep("the Share has only a folder of it, and its provider cannot delete one")
	case step.Action == DeferDeletion && d.BackendGoing:
		step.keep("its Backend is deleted before the deletionDelay ends")
	default:
		return refs.keepIfUsed(step, func(other *Terms) bool {
			return other.DeletesData() && other.delay() <= d.delay()
		})
	}
	return nil
}

// mayHaveMade is also true where the backend keeps only a digest of the UID. The provider checks that one.
func (d DeletedShare) mayHaveMade(listed provider.ListedVolume) bool {
	object, maker := d.Share.Share, types.UID(listed.ShareUID)
	return maker == object.UID || slices.Contains(object.Status.History.FormerUIDs, maker) ||
		maker != "" && len(maker) != len(object.UID)
}

func (d DeletedShare) madeUnderItsKey(volumes map[string]provider.ListedVolume) map[string]provider.ListedVolume {
	made := map[string]provider.ListedVolume{}
	for name, listed := range volumes {
		if listed.Share == d.VolumeKey() && listed.ShareUID != "" {
			made[name] = listed
		}
	}
	return made
}

// leftBehind returns a KeepVolume step for each of volumes.
func (d DeletedShare) leftBehind(volumes map[string]provider.ListedVolume) (steps []Step) {
	for _, name := range slices.Sorted(maps.Keys(volumes)) {
		listed, reason := volumes[name], "the Share no longer leads to it"
		if d.Share.Share.Spec.PerTenant && listed.Tenant != "" && !slices.Contains(d.Tenants, listed.Tenant) {
			reason = "its tenant " + listed.Tenant + " no longer exists"
		}
		volume := provider.Volume{Name: name, Tenant: listed.Tenant}
		steps = append(steps, Step{Action: KeepVolume, Volume: volume, Reason: reason})
	}
	return steps
}

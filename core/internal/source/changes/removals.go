package changes

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// planAbsent removes an object that must not exist, if it is or could be ours.
func (s Source) planAbsent(step *Step) {
	live := step.Live
	if live == nil || live.GetDeletionTimestamp() != nil {
		return
	}
	if s.Instance.Owns(s.Owner(), live) || s.Instance.CheckAdoption(s.Desired(step.Object, live), live) == nil {
		step.Action, step.Err = Prune, unlessPaused(live)
	}
}

// removalsLast moves the deletion of what old pods may use behind the updates of their workloads.
func removalsLast(steps []Step) []Step {
	var first, last []Step
	for _, step := range steps {
		if step.waitsForRollout() {
			last = append(last, step)
		} else {
			first = append(first, step)
		}
	}
	return append(first, last...)
}

// planRemovals adds a step for each object with the source's marks that it no
// longer stands for.
func (s Source) planRemovals(
	ctx context.Context, plan *Plan, kinds []provider.Kind, objects []rendering.Object, cluster Cluster,
) {
	rendered := make(map[rendering.Ref]rendering.Object, len(objects))
	for _, object := range objects {
		rendered[object.Ref()] = object
	}
	owned := s.owned(ctx, plan, kinds, cluster)
	orphaning := s.orphaning(owned)
	for _, step := range owned {
		answer, stands := rendered[step.Ref()]
		if stands && !s.Deleting() || step.Live.GetDeletionTimestamp() != nil {
			continue
		}
		step.Action, step.Err = Prune, unlessPaused(step.Live)
		step.WithRollout = true // Held pods may still use it.
		if s.Deleting() {
			step.Release = answer.Release || step.Live.GetLabels()[v1alpha1.LabelTie] == v1alpha1.TieRelease
			if orphaning || outlivesSource(step, answer) {
				step.Action = Release
			}
		}
		plan.Steps = append(plan.Steps, step)
	}
}

// outlivesSource reports whether an object outlives its source. Orlop's own kinds are deleted
// even when they are released. What stays is what they made, such as a Share's claims.
func outlivesSource(step Step, answer rendering.Object) bool {
	if step.Release {
		return step.Kind.Group() != v1alpha1.GroupVersion.Group
	}
	return answer.Keep
}

// owned returns the source's objects in the order to delete them.
func (s Source) owned(ctx context.Context, plan *Plan, kinds []provider.Kind, cluster Cluster) []Step {
	kinds = slices.Clone(kinds)
	slices.SortStableFunc(kinds, func(a, b provider.Kind) int { return apply.CompareKinds(b.Kind, a.Kind) })
	var steps []Step
	for i, kind := range kinds {
		if slices.Contains(kinds[:i], kind) {
			continue
		}
		objects, err := cluster.Owned(ctx, kind)
		if err != nil {
			plan.Unlisted = append(plan.Unlisted, err)
		}
		for _, live := range objects {
			steps = append(steps, Step{Object: nameOnly(kind, live.GetNamespace(), live.GetName()), Live: live})
		}
	}
	return steps
}

// orphaning recognises `kubectl delete --cascade=orphan`, also once the garbage
// collector has taken its finalizer and the references off.
func (s Source) orphaning(owned []Step) bool {
	return s.Orphaned || slices.Contains(s.Object.GetFinalizers(), metav1.FinalizerOrphanDependents) ||
		slices.ContainsFunc(owned, s.LostReference)
}

// LostReference reports whether a step's object had an owner reference to the
// source, and has none now.
func (s Source) LostReference(step Step) bool {
	return step.Live != nil && step.Live.GetLabels()[v1alpha1.LabelTie] == v1alpha1.TieReference &&
		s.Instance.Owns(s.Owner(), step.Live) && !s.isOwnerOf(step.Live)
}

// Pruned returns a step's object as it is to be deleted. A Share that is released
// gets the annotation that keeps its claims.
func (s Source) Pruned(step Step) *unstructured.Unstructured {
	if !step.Release || !IsShare(step.Kind) {
		return step.Live
	}
	marked := step.Live.DeepCopy()
	marked.SetAnnotations(labels.Merge(marked.GetAnnotations(), labels.Set{v1alpha1.AnnotationReleaseClaims: "true"}))
	return marked
}

// Released returns live without Orlop's marks and the source's owner reference.
func (s Source) Released(live *unstructured.Unstructured) *unstructured.Unstructured {
	released := live.DeepCopy()
	apply.Unmark(released)
	s.dropReference(released)
	return released
}

func nameOnly(kind provider.Kind, namespace, name string) rendering.Object {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(rendering.GVK(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return rendering.Object{Kind: kind, Desired: object}
}

func unlessPaused(live *unstructured.Unstructured) error {
	if apply.Paused(live) {
		return status.Paused(apply.Describe(live))
	}
	return nil
}

func beingDeleted(object rendering.Ref) error {
	return status.Failedf(v1alpha1.ReasonProgressing, "%s is being deleted, and is made again once it has gone", object)
}

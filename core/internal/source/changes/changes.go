// Package changes compares what was rendered for a source with what exists, and says
// what to write. `orlop plan` shows the result, and the render controller carries it out.
package changes

import (
	"context"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/internal/source/workload"
	"github.com/orlop-storage/orlop/core/provider"
)

// Cluster is what exists. Its objects have their managedFields, and are not changed.
type Cluster interface {
	// Live returns the object of that name, or nil.
	Live(ctx context.Context, object rendering.Object) (*unstructured.Unstructured, error)
	// Owned returns the objects of one kind that have the source's marks.
	Owned(ctx context.Context, kind provider.Kind) ([]*unstructured.Unstructured, error)
}

// Source is a source object, with its provider and the instance that serves it.
type Source struct {
	Object   *unstructured.Unstructured
	Kind     provider.SourceKind
	Provider *catalog.Entry
	Instance apply.Instance
	// AllowRollouts lets every rollout go ahead without approval.
	AllowRollouts bool
	// Serving treats Object as not being deleted. It is set while the provider holds its deletion.
	Serving bool
	// Orphaned says that an earlier pass found its deletion to be --cascade=orphan. That
	// cannot be told any more once its objects are released.
	Orphaned bool
}

// Renderer returns the renderer of the source's provider.
func (s Source) Renderer(mirrors map[string]string) (rendering.Renderer, error) {
	p, err := s.Provider.Renderer()
	return rendering.Renderer{
		Provider: p, Description: s.Provider.Description, OperatorNamespace: s.Provider.OperatorNamespace,
		Mirrors: workload.NewMirrors(mirrors),
	}, err
}

// Owner is the source as marks name it.
func (s Source) Owner() apply.Owner {
	return apply.Owner{
		Kind: rendering.GVK(s.Kind.Kind).GroupKind(), Namespace: s.Object.GetNamespace(), Name: s.Object.GetName(),
	}
}

// Deleting reports whether the source's objects are to go.
func (s Source) Deleting() bool { return s.Object.GetDeletionTimestamp() != nil && !s.Serving }

// The actions beyond those of package apply.
const (
	// Merge patches a shared or linked object.
	Merge apply.Action = "merge"
	Prune apply.Action = "delete"
	// Release takes the marks and the owner reference off.
	Release apply.Action = "release"
)

// Step is what one object needs.
type Step struct {
	rendering.Object
	Action apply.Action
	// Live is nil if the object does not exist.
	Live *unstructured.Unstructured
	// Err is why this step failed, or cannot be taken. It stops no other step.
	Err error

	// Apply is set for an object that has this source as its only owner.
	Apply *apply.Desired
	// Merged is what a shared or linked object is to become. It shares its unchanged parts with Live.
	Merged *unstructured.Unstructured
	// Leaving says that the source's owner reference is to come off that object.
	Leaving bool

	// Held says that the step waits for the approval of [Plan.Rollout].
	Held bool
}

// waitsForRollout reports whether the step removes what the source's old pods may use.
func (s Step) waitsForRollout() bool { return s.Action == Prune && s.WithRollout }

// leavesOldPods reports whether the step's workload was not brought up to date.
func (s Step) leavesOldPods() bool {
	return s.Live != nil && workload.Rolls(s.Live) && (s.Keep || s.Apply != nil && s.Err != nil)
}

// Reason says why a step is taken.
func (s Source) Reason(step Step) string {
	if step.Action == Prune || step.Action == Release {
		return apply.Describe(s.Object) + " no longer stands for it"
	}
	return apply.Describe(s.Object) + " stands for it"
}

// InOrder yields each step, and whether it must wait because an earlier workload was not
// updated. The caller sets Err on a step that fails, before it takes the next.
func InOrder(steps []Step) iter.Seq2[*Step, bool] {
	return func(yield func(*Step, bool) bool) {
		oldPods := false
		for i := range steps {
			if !yield(&steps[i], oldPods && steps[i].waitsForRollout()) {
				return
			}
			oldPods = oldPods || steps[i].leavesOldPods()
		}
	}
}

// Plan is all that a source needs, in the order to do it.
type Plan struct {
	Steps []Step
	// Rollout is set if steps are held.
	Rollout *v1alpha1.Hold
	// Unlisted holds an error for each kind that could not be listed for pruning.
	Unlisted []error
}

// Plan compares objects, all that the source stands for, with the cluster.
func (s Source) Plan(ctx context.Context, objects []rendering.Object, cluster Cluster) Plan {
	var plan Plan
	objects = slices.Concat(objects, s.droppedLinks(objects))
	slices.SortStableFunc(objects, func(a, b rendering.Object) int {
		return apply.CompareKinds(a.Kind.Kind, b.Kind.Kind)
	})
	for _, object := range objects {
		if !s.Deleting() || IsLink(object) {
			plan.Steps = append(plan.Steps, s.step(ctx, object, cluster))
		}
	}
	plan.Steps = removalsLast(plan.Steps)
	s.planRemovals(ctx, &plan, s.Provider.Writes, objects, cluster)
	s.holdRollouts(&plan)
	return plan
}

func (s Source) step(ctx context.Context, object rendering.Object, cluster Cluster) Step {
	step := Step{Object: object, Action: apply.None}
	if step.Live, step.Err = cluster.Live(ctx, object); step.Err != nil {
		return step
	}
	switch {
	case IsLink(object):
		return s.Link(object, step.Live)
	case object.Keep:
	case object.Absent:
		s.planAbsent(&step)
	default:
		s.planApply(&step)
	}
	return step
}

func (s Source) planApply(step *Step) {
	desired := s.Desired(step.Object, step.Live)
	step.Apply = &desired
	if s.planUnchangedWorkload(step) {
		return
	}
	if workload.Rolls(desired.Object) {
		if step.Err = s.labelTemplate(desired.Object); step.Err != nil {
			return
		}
	}
	if step.Live == nil {
		step.Action = apply.Create
		return
	}
	if step.Live.GetDeletionTimestamp() != nil {
		step.Err = beingDeleted(step.Ref())
		return
	}
	if step.Err = s.keepRestartAnnotation(desired.Object, step.Live); step.Err != nil {
		return
	}
	step.Action, _, step.Err = s.Instance.Diff(desired, step.Live)
	step.Held = !s.AllowRollouts && s.notCausedByUser(desired.Object, step.Live) && s.Restarts(*step)
}

// Desired converts an object that is not shared or linked for package apply.
func (s Source) Desired(object rendering.Object, live *unstructured.Unstructured) apply.Desired {
	content := object.Desired.DeepCopy()
	switch {
	case object.Release:
		addLabels(content, labels.Set{v1alpha1.LabelTie: v1alpha1.TieRelease})
	case object.Ownership != provider.OwnershipMarked:
		addLabels(content, labels.Set{v1alpha1.LabelTie: v1alpha1.TieReference})
	}
	return apply.Desired{
		Object:         content,
		Owner:          s.Owner(),
		Adopt:          object.Adopt || live != nil && s.isOwnerOf(live),
		FormerManagers: s.Kind.FormerManagers,
		Recreate:       object.Recreate,
		ExactLists:     object.ExactLists,
	}
}

func addLabels(object metav1.Object, more labels.Set) {
	object.SetLabels(labels.Merge(object.GetLabels(), more))
}

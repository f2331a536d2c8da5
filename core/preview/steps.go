package preview

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// renderedShare is what the preview of a Share needs to know about its source's plan.
type renderedShare struct {
	// changed says that the source writes the Share, and held that the source's
	// removals would be held.
	changed, held bool
}

var actions = map[apply.Action]Action{
	apply.Create: Create, apply.Update: Update, apply.Repair: Update, apply.Adopt: Adopt,
	changes.Merge: Update, changes.Prune: Delete, changes.Release: Release,
}

// simulate records a step, and has later reads see its result.
func (s *session) simulate(ctx context.Context, source changes.Source, step changes.Step, removalHeld bool) error {
	if step.Err != nil {
		return step.Err
	}
	if err := s.admitRendered(ctx, step); err != nil {
		return err
	}
	after, err := s.after(source, step)
	if err != nil {
		return err
	}
	switch {
	case step.Apply != nil:
		s.addObject(step.Desired)
	case step.Ownership == provider.OwnershipShared && step.Stated() && after != nil:
		s.addObject(after)
	}
	if changes.IsShare(step.Kind) {
		s.noteShare(step)
	}
	if step.Action == apply.None {
		return nil
	}
	s.world.planned.put(step.Ref(), after)
	if step.Action == changes.Prune && isOwnKind(step.Ref().Kind) {
		s.world.markDeleted(source.Pruned(step))
	}
	w := s.record(rendering.RefOf(source.Object), actions[step.Action], step.Live, after)
	w.reason = source.Reason(step)
	if source.Restarts(step) {
		w.affect(Restarts, "its pod template changes")
	}
	if step.Action == changes.Prune && runsPods(step.Live) {
		w.affect(Restarts, "its pods are deleted with it")
	}
	if step.Held && removalHeld && isOwnKind(step.Ref().Kind) {
		w.affect(Held, survey.MassRemoval)
	} else if step.Held {
		w.affect(Held, "no edit asked for this rollout, so it waits for `orlop approve`")
	}
	return nil
}

// admitRendered finds what the API server would refuse, as far as a schema can tell.
func (s *session) admitRendered(ctx context.Context, step changes.Step) error {
	if step.Apply == nil {
		return nil
	}
	if faults := s.admission.Admit(ctx, step.Desired.DeepCopy()); len(faults) > 0 {
		return fmt.Errorf("%s would be refused: %s", step.Ref(), faults[0].Message)
	}
	return nil
}

// after returns the object as step leaves it, or nil.
func (s *session) after(source changes.Source, step changes.Step) (*unstructured.Unstructured, error) {
	switch {
	case step.Action == apply.None:
		return step.Live, nil
	case step.Action == changes.Prune:
		return nil, nil
	case step.Action == changes.Release:
		return source.Released(step.Live), nil
	case step.Apply == nil:
		return step.Merged, nil
	default:
		return s.applied(*step.Apply, step.Live)
	}
}

// applied returns what applying desired makes of live, which may be nil.
func (s *session) applied(desired apply.Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if live == nil {
		return s.instance.Mark(desired)
	}
	return s.instance.Predict(desired, live)
}

func (s *session) noteShare(step changes.Step) {
	if step.Keep || step.Action == changes.Release {
		return
	}
	keepsClaims := step.Apply != nil && step.Apply.Object.GetAnnotations()[v1alpha1.AnnotationKeepClaims] != ""
	s.rendered[step.Desired.GetName()] = renderedShare{
		changed: step.Action != apply.None, held: step.Held || keepsClaims,
	}
}

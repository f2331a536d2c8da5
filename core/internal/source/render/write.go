package render

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/internal/source/workload"
)

// takeSteps takes each step that can be taken, and returns them with their results.
func (s *sourceSync) takeSteps(ctx context.Context, steps []changes.Step) []changes.Step {
	byReason := map[string][]string{}
	present := map[rendering.Ref]bool{}
	for step, waits := range changes.InOrder(steps) {
		switch {
		case step.Err != nil, waits:
		case step.Action != apply.None && s.gate.Observing():
			s.logPending(ctx, *step)
		case step.Held:
			step.Err = s.markHeld(ctx, *step)
		case step.Action != apply.None:
			if step.Err = s.write(ctx, step); step.Err == nil {
				reason := s.eventFor(*step)
				s.wrote, byReason[reason] = true, append(byReason[reason], step.Ref().String())
			}
		case step.Absent:
			s.state.confirmedAbsent[step.Ref()] = true
		case step.Merged != nil:
			s.state.linked[step.Ref()] = step.Desired
		}
		present[step.Ref()] = step.Live != nil && step.Action != changes.Prune
		if present[step.Ref()] {
			delete(s.unwatchedAbsent, step.Ref())
		}
	}
	s.state.present = present
	for _, event := range events {
		if objects := byReason[event.reason]; len(objects) > 0 && !s.deleting() {
			s.events.Normalf(s.source.Object, event.reason, event.format, status.FirstFew(objects, 10))
		}
	}
	return steps
}

// events lists the writes that get an Event: those that the user did not ask for, or cannot undo.
var events = []struct{ reason, format string }{
	{"Adopted", "adopted %s"},
	{"Repaired", "undid a change to %s"},
	{"Restored", "made %s again, after a deletion"},
	{"Pruned", "deleted %s, which the source no longer stands for"},
}

func (s *sourceSync) eventFor(step changes.Step) string {
	switch {
	case step.Action == apply.Adopt:
		return "Adopted"
	case step.Action == apply.Repair:
		return "Repaired"
	case step.Action == apply.Create && s.state.present[step.Ref()]:
		return "Restored"
	case step.Action == changes.Prune:
		return "Pruned"
	default:
		return ""
	}
}

func (s *sourceSync) write(ctx context.Context, step *changes.Step) error {
	switch {
	case changes.IsLink(step.Object):
		return s.writeLink(ctx, step)
	case step.Action == changes.Release:
		return client.IgnoreNotFound(s.patchTo(ctx, step.Live, s.source.Released(step.Live)))
	case step.Action == changes.Prune && !s.instance.Owns(s.source.Owner(), step.Live):
		return s.engine.DeleteUnmarked(ctx, step.Live)
	case step.Action == changes.Prune:
		if err := s.releaseClaims(ctx, *step); err != nil {
			return err
		}
		return s.engine.Delete(ctx, s.source.Owner(), step.Live)
	}
	result, err := s.engine.Apply(ctx, *step.Apply, orNil(step.Live))
	if result.Object != nil {
		step.Live = result.Object
	}
	return err
}

// markHeld labels a held workload, so that it is watched and shows what it waits for.
func (s *sourceSync) markHeld(ctx context.Context, step changes.Step) error {
	if step.Apply == nil || !workload.Rolls(step.Live) {
		return nil
	}
	marked := step.Live.DeepCopy()
	if err := s.source.MarkHeld(step, marked); err != nil {
		return err
	}
	return s.patchTo(ctx, step.Live, marked)
}

func (s *sourceSync) patchTo(ctx context.Context, live, wanted *unstructured.Unstructured) error {
	return s.engine.PatchTo(ctx, live, wanted.DeepCopy())
}

// orNil keeps a nil pointer from becoming an interface that is not nil.
func orNil(object *unstructured.Unstructured) client.Object {
	if object == nil {
		return nil
	}
	return object
}

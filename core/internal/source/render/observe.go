package render

import (
	"cmp"
	"context"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
)

// logPending logs and counts a step that an observing instance does not take.
func (s *sourceSync) logPending(ctx context.Context, step changes.Step) {
	ref, action, why := step.Ref(), step.Action, s.source.Reason(step)
	if action == apply.Repair || action == changes.Merge {
		action = apply.Update
	}
	if step.Held {
		why += "; held until a person approves"
	}
	effect.Would(ctx, effect.Change{
		Action: string(action), Kind: ref.Kind.Kind, Namespace: ref.Namespace, Name: ref.Name, Reason: why,
	})
	// No watch reports it if another controller makes the object.
	s.requeueAfter = min(cmp.Or(s.requeueAfter, s.checkInterval), s.checkInterval)
}

// logPendingStatus logs what status would say is wrong.
func (s *sourceSync) logPendingStatus(done outcome) {
	var state v1alpha1.SourceStatus
	updateStatus(&state, s.source.Object.GetGeneration(), done)
	s.events.WouldReport(s.source.Object, status.Ready(state.CommonStatus))
}

package render

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

// publishReports keeps the objects in which a provider tells others how the pass
// went. It does so after a failure too, and removes them with the source.
func (s *sourceSync) publishReports(ctx context.Context, done outcome) error {
	if len(s.source.Provider.Reports) == 0 || apply.Paused(s.source.Object) {
		return nil
	}
	var objects []rendering.Object
	if !s.deleting() {
		var err error
		if objects, err = s.renderReports(ctx, done); err != nil {
			return err
		}
	}
	if len(objects) > 0 {
		if err := s.engine.AddFinalizer(ctx, s.source.Object, s.finalizer()); err != nil {
			return err
		}
	}
	plan := s.source.PlanReports(ctx, objects, s)
	errs := plan.Unlisted
	for _, step := range plan.Steps {
		errs = append(errs, s.publishReport(ctx, step))
	}
	return errors.Join(errs...)
}

func (s *sourceSync) publishReport(ctx context.Context, step changes.Step) error {
	switch {
	case step.Err != nil:
		return step.Err
	case step.Action != apply.None && s.gate.Observing():
		s.logPending(ctx, step)
		return nil
	case step.Action != apply.None:
		if err := s.write(ctx, &step); err != nil {
			return err
		}
	}
	if step.Status == nil || apply.Paused(step.Live) {
		return nil
	}
	return s.writeStatus(ctx, step)
}

// renderReports shows the provider the status that the source is about to get.
func (s *sourceSync) renderReports(ctx context.Context, done outcome) ([]rendering.Object, error) {
	source := s.source.Object.DeepCopy()
	stored, _ := source.Object["status"].(map[string]any)
	var state v1alpha1.SourceStatus
	if runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &state) != nil {
		state = v1alpha1.SourceStatus{}
	}
	updateStatus(&state, source.GetGeneration(), done)
	var err error
	if source.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&state); err != nil {
		return nil, fmt.Errorf("encode status: %w", err)
	}
	renderer, err := s.source.Renderer(s.imageMirrors)
	if err != nil {
		return nil, err
	}
	return renderer.Report(ctx, source, s.source.Provider.Reports, s)
}

func (s *sourceSync) writeStatus(ctx context.Context, step changes.Step) error {
	live := step.Live.DeepCopy()
	wanted := changes.ReportedStatus(step, time.Now())
	if reflect.DeepEqual(wanted, live.Object["status"]) {
		s.state.reported[step.Ref()] = step.Status
		return nil
	}
	if s.gate.Observing() {
		step.Action = apply.Update
		s.logPending(ctx, step)
		return nil
	}
	// Writing the same status again undoes someone's change, and so is rate limited.
	if reflect.DeepEqual(s.state.reported[step.Ref()], step.Status) {
		if err := s.engine.AllowRepair(live); err != nil {
			return err
		}
	}
	err := s.engine.PatchStatus(ctx, live, func() { live.Object["status"] = wanted })
	if err == nil {
		s.state.reported[step.Ref()] = step.Status
	}
	return err
}

// withReports publishes the reports, and adds a failure to do so to the outcome unless it is there already.
func (s *sourceSync) withReports(ctx context.Context, done outcome) outcome {
	err := s.publishReports(ctx, done)
	isSame := func(known error) bool { return known.Error() == err.Error() }
	if err != nil && !slices.ContainsFunc(done.problems, isSame) {
		done.problems = append(done.problems, err)
	}
	return done
}

package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// sourceSync is one reconcile of one source.
type sourceSync struct {
	*reconciler
	source changes.Source
	reads  *inputs.Reader
	state  *sourceState
	// outputsRead holds the objects of the provider's own kinds that it read by name. Nil is absent.
	outputsRead map[rendering.Ref]*unstructured.Unstructured
	// unwatchedAbsent holds those of them that were absent. Those that the pass does not create get a watch.
	unwatchedAbsent map[rendering.Ref]provider.Kind
	// renewed is a certificate's Secret with new material, which is yet to be stored.
	renewed *unstructured.Unstructured
	// requeueAfter is zero if only a change calls for another pass.
	requeueAfter time.Duration
	// wrote says that the pass has changed an object.
	wrote bool
}

// outcome is what a pass has to report.
type outcome struct {
	// result is nil if nothing was rendered. Status then keeps its list of objects.
	result *rendering.Result
	// steps hold the objects as they are after the pass.
	steps []changes.Step
	// problems are in the order of their importance.
	problems []error
}

func failed(err error) outcome { return outcome{problems: []error{err}} }

func (s *sourceSync) deleting() bool { return s.source.Deleting() }

func (s *sourceSync) finalizer() string { return cmp.Or(s.source.Kind.Finalizer, v1alpha1.Finalizer) }

func (s *sourceSync) run(ctx context.Context) error {
	if s.deleting() && !controllerutil.ContainsFinalizer(s.source.Object, s.finalizer()) {
		return nil
	}
	// This is outside the pass's timeout, since the provider's calls have their own.
	result, err := s.render(ctx)
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	done := failed(err)
	if err == nil {
		done = s.converge(ctx, result)
	}
	if s.deleting() && len(done.problems) > 0 && s.namespaceTerminating(ctx) {
		done = s.cleanUpClusterScoped(ctx, done)
	}
	if !slices.ContainsFunc(done.problems, isStale) {
		done = s.withReports(ctx, done)
	}
	if i := slices.IndexFunc(done.problems, isStale); i >= 0 {
		return done.problems[i]
	}
	if s.deleting() && len(done.problems) == 0 {
		return s.engine.RemoveFinalizer(ctx, s.source.Object, s.finalizer())
	}
	if err := s.reportStatus(ctx, done); err != nil {
		return err
	}
	return soonestRetry(done.problems)
}

func (s *sourceSync) converge(ctx context.Context, result rendering.Result) outcome {
	s.source.Orphaned = s.state.orphaned
	if serve, hold := s.source.DeletionHeld(ctx, result, s); serve {
		return s.serveWhileHeld(ctx, hold)
	} else if hold != nil {
		return failed(hold)
	} else if s.deleting() && result.HoldDeletion != "" {
		s.state.orphaned = true // Only an orphaning deletion gets here despite HoldDeletion.
	}
	if err := s.storeCertificate(ctx); err != nil {
		return failed(fmt.Errorf("serving certificate: %w", err))
	}
	plan := s.source.Plan(ctx, result.Objects, s)
	if err := s.checkNotOrphaning(ctx, plan); err != nil {
		return failed(err)
	}
	if err := s.addFinalizerAndLinks(ctx, plan); err != nil {
		return failed(err)
	}
	return s.execute(ctx, result, plan)
}

// checkNotOrphaning asks the server before a lost owner reference is repaired. The
// source's watch may not show yet that it is being deleted with --cascade=orphan,
// and the object would then go with it after all.
func (s *sourceSync) checkNotOrphaning(ctx context.Context, plan changes.Plan) error {
	if s.deleting() || !slices.ContainsFunc(plan.Steps, s.source.LostReference) {
		return nil
	}
	now, err := s.engine.Fetch(ctx, s.source.Object.GroupVersionKind(), nameOf(s.source.Object))
	if err == nil && (now == nil || now.GetDeletionTimestamp() != nil) {
		return errStale
	}
	return err
}

// execute puts a plan through the brake, and carries out what is not held.
func (s *sourceSync) execute(ctx context.Context, result rendering.Result, plan changes.Plan) outcome {
	done := outcome{result: &result}
	hold := s.applyBrake(ctx, &plan)
	if isStale(hold) {
		return failed(hold)
	}
	done.steps = s.takeSteps(ctx, plan.Steps)

	done.problems = append(done.problems, hold)
	for _, step := range done.steps {
		done.problems = append(done.problems, step.Err)
	}
	done.problems = append(done.problems, plan.Unlisted...)
	if !s.deleting() {
		for _, notice := range result.Problems {
			done.problems = append(done.problems, status.Waitingf(notice.Reason, "%s", notice.Message))
		}
	}
	done.problems = slices.DeleteFunc(done.problems, func(err error) bool { return err == nil })
	return done
}

func (s *sourceSync) render(ctx context.Context) (rendering.Result, error) {
	if apply.Paused(s.source.Object) {
		return rendering.Result{}, status.Paused(apply.Describe(s.source.Object))
	}
	if _, err := s.providers.Get(s.providerName); err != nil {
		return rendering.Result{}, err
	}
	renderer, err := s.source.Renderer(s.imageMirrors)
	if err != nil {
		return rendering.Result{}, err
	}
	return renderer.Render(ctx, s.source.ToRender(), s)
}

// addFinalizerAndLinks puts the finalizer and the list of links on the source, in one
// write, before there is anything to clean up.
func (s *sourceSync) addFinalizerAndLinks(ctx context.Context, plan changes.Plan) error {
	if s.deleting() || s.gate.Observing() {
		return nil
	}
	source := s.source.Object
	return s.engine.Patch(ctx, source, func() {
		makesObjects := slices.ContainsFunc(plan.Steps, func(step changes.Step) bool { return !step.Absent })
		if s.source.Kind.Finalizer != "" || makesObjects {
			controllerutil.AddFinalizer(source, s.finalizer())
		}
		if links := changes.Links(plan.Steps); links != source.GetAnnotations()[v1alpha1.AnnotationLinks] {
			annotations := labels.Merge(source.GetAnnotations(), labels.Set{v1alpha1.AnnotationLinks: links})
			if links == "" {
				delete(annotations, v1alpha1.AnnotationLinks)
			}
			source.SetAnnotations(annotations)
		}
	})
}

// applyBrake puts the plan through the brake, and returns what is held. A source has
// one hold at a time, so a rollout waits behind a removal.
func (s *sourceSync) applyBrake(ctx context.Context, plan *changes.Plan) error {
	if err := s.brakeClaimLosses(ctx, plan); err != nil {
		return err
	}
	if plan.Rollout == nil {
		return s.brake.Clear(ctx, s.source.Object, v1alpha1.ReasonRolloutHeld)
	}
	if err := s.brake.Require(ctx, s.source.Object, *plan.Rollout); err != nil {
		return err
	}
	for i := range plan.Steps {
		plan.Steps[i].Held = false
	}
	return nil
}

func isStale(err error) bool { return errors.Is(err, errStale) || status.Stale(err) }

// soonestRetry returns the problem that decides when to try again.
func soonestRetry(problems []error) error {
	var soonest error
	for _, err := range problems {
		this, best := status.Explain(err), status.Explain(soonest)
		if best == nil || best.Watched || !this.Watched && this.RetryAfter < best.RetryAfter {
			soonest = err
		}
	}
	return soonest
}

package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/workload"
)

const (
	maxWarnings = 10
	// maxCauses is how many problems a message spells out.
	maxCauses = 5
)

// updateStatus brings a source's status up to date with a pass.
func updateStatus(state *v1alpha1.SourceStatus, generation int64, done outcome) {
	if done.result != nil {
		listObjects(state, done.steps)
		state.Warnings = nil
		for _, warning := range done.result.Warnings[:min(len(done.result.Warnings), maxWarnings)] {
			state.Warnings = append(state.Warnings, status.Clip(warning.Reason+": "+warning.Message))
		}
	}
	var problems []*status.Problem
	for _, err := range done.problems {
		problems = append(problems, status.Explain(err))
	}
	problems = slices.Concat(problems, childProblems(done.steps), rolloutProblems(done.steps))
	status.SetReady(&state.CommonStatus, generation, combine(problems),
		fmt.Sprintf("all objects are in place (%d)", state.ObjectCount))

	set := func(conditionType string, applies func(*status.Problem) bool) {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonAsExpected,
			ObservedGeneration: generation,
		}
		if cause := combine(slices.DeleteFunc(slices.Clone(problems),
			func(p *status.Problem) bool { return !applies(p) })); cause != nil {
			condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, cause.Reason,
				status.Clip(cause.Message)
		}
		meta.SetStatusCondition(&state.Conditions, condition)
	}
	set(v1alpha1.ConditionProgressing, func(p *status.Problem) bool { return p.Reason == v1alpha1.ReasonProgressing })
	set(v1alpha1.ConditionDegraded, func(p *status.Problem) bool { return !status.Waiting(p.Reason) })
}

func listObjects(state *v1alpha1.SourceStatus, steps []changes.Step) {
	state.ObjectCount, state.RelatedObjects = 0, nil
	for _, step := range steps {
		if step.Absent || step.Action == changes.Prune || step.Action == changes.Release ||
			step.Keep && step.Live == nil {
			continue
		}
		if state.ObjectCount++; state.ObjectCount <= v1alpha1.MaxRelatedObjects {
			state.RelatedObjects = append(state.RelatedObjects, v1alpha1.RelatedObject{
				Group: step.Kind.Group(), Resource: step.Kind.Resource, Namespace: step.Desired.GetNamespace(),
				Name: step.Desired.GetName(),
			})
		}
	}
}

var rolloutReasons = map[workload.State]string{
	workload.Progressing: v1alpha1.ReasonProgressing,
	workload.Unavailable: v1alpha1.ReasonPodsUnavailable,
	workload.Stalled:     v1alpha1.ReasonRolloutStalled,
}

// rolloutProblems returns a problem for each workload that is not rolled out, the
// worst first.
func rolloutProblems(steps []changes.Step) []*status.Problem {
	var rollouts []workload.Rollout
	for _, step := range steps {
		if step.Apply != nil && step.Err == nil && step.Live != nil && workload.Rolls(step.Live) {
			rollouts = append(rollouts, workload.RolloutOf(step.Live))
		}
	}
	slices.SortStableFunc(rollouts, func(a, b workload.Rollout) int { return cmp.Compare(b.State, a.State) })
	var problems []*status.Problem
	for _, rollout := range rollouts {
		if rollout.State != workload.Complete {
			problems = append(problems, status.Waitingf(rolloutReasons[rollout.State], "%s", rollout.Message))
		}
	}
	return problems
}

// combine returns one problem with the reason of the first, or nil.
func combine(problems []*status.Problem) *status.Problem {
	if len(problems) == 0 {
		return nil
	}
	var causes []string
	for _, problem := range problems[:min(len(problems), maxCauses)] {
		causes = append(causes, problem.Message)
	}
	if more := len(problems) - maxCauses; more > 0 {
		causes = append(causes, fmt.Sprintf("and %d more", more))
	}
	return &status.Problem{Reason: problems[0].Reason, Message: strings.Join(causes, "\n")}
}

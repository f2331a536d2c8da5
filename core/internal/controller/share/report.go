package share

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/status"
)

// The bounds on status, which the API's comments state.
const (
	mostUnsettled = 20
	mostPods      = 10
)

// tally is a count of a Share's grants.
type tally struct {
	grants, bound int32
	unsettled     map[string]state
	// stages lists the tenants at every other stage.
	stages map[stage][]string
}

func (t tally) empty() bool { return t.bound == 0 && len(t.unsettled) == 0 && len(t.stages) == 0 }

func (t tally) complete() bool { return len(t.stages[unknown]) == 0 && len(t.stages[deferred]) == 0 }

// worstFirst lists the unsettled tenants, those who need a person first.
func (t tally) worstFirst() []string {
	urgency := func(tenant string) int {
		return slices.Index([]string{
			v1alpha1.ReasonWithdrawalPending, v1alpha1.ReasonReplacementPending, v1alpha1.ReasonNamespaceTerminating,
			v1alpha1.ReasonNamespaceMissing, v1alpha1.ReasonProgressing, v1alpha1.ReasonBinding,
		}, t.unsettled[tenant].problem.Reason)
	}
	return slices.SortedFunc(maps.Keys(t.unsettled), func(a, b string) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(a, b))
	})
}

// report writes status. overall is what ails the whole Share, if anything.
func (r *reconciler) report(ctx context.Context, share *v1alpha1.Share, current *snapshot, counted tally, overall error) error {
	problem := status.Explain(overall)
	if problem != nil && problem.Reason == v1alpha1.ReasonProgressing {
		return nil // the Backend's check is under way
	}
	if current.halted != nil || !counted.complete() {
		if problem == nil {
			return nil
		}
		return r.Report(ctx, share, &share.Status.CommonStatus, problem, "", nil)
	}
	worst := counted.worstFirst()
	if problem == nil && len(worst) > 0 {
		problem = summarise(worst, counted.unsettled[worst[0]].problem)
	}
	if problem == nil && len(counted.stages[braked]) > 0 {
		return nil // they have passed the brake, and are queued
	}
	return r.Report(ctx, share, &share.Status.CommonStatus, problem, counted.readyMessage(), func() {
		share.Status.Grants, share.Status.Bound, share.Status.Unsettled = counted.grants, counted.bound, nil
		for _, tenant := range worst[:min(len(worst), mostUnsettled)] {
			s := counted.unsettled[tenant]
			share.Status.Unsettled = append(share.Status.Unsettled, v1alpha1.UnsettledGrant{
				Tenant: tenant, Reason: s.problem.Reason, Message: status.Clip(s.problem.Message), Pods: s.pods[:min(len(s.pods), mostPods)],
			})
		}
	})
}

func summarise(tenants []string, first *status.Problem) *status.Problem {
	message := fmt.Sprintf("tenant %s: %s", tenants[0], first.Message)
	if more := len(tenants) - 1; more > 0 {
		message += fmt.Sprintf(" (and %d more in status.unsettled)", more)
	}
	return &status.Problem{Reason: first.Reason, Message: message}
}

func (t tally) readyMessage() string {
	message := fmt.Sprintf("%d of %d claims are bound", t.bound, t.grants)
	if names := t.stages[absent]; len(names) > 0 {
		slices.Sort(names)
		message += "; named, but not in the cluster: " + status.Some(names, mostPods)
	}
	return message
}

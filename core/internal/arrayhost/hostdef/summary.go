package hostdef

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

const mostProblems = 20

// summary is the state of all of a policy's nodes.
type summary struct {
	hosts, defined int32
	// inProgress counts the hosts that are being defined or undefined.
	inProgress   int
	unidentified bool
	// problems make the policy not Ready, and notes do not.
	problems, notes []v1alpha1.NodeProblem
}

func summarize(nodes []*nodePlan, records []v1alpha1.ArrayHost) summary {
	var s summary
	recorded := sets.New[string]()
	for i := range records {
		recorded.Insert(records[i].Name)
		s.addRecord(&records[i])
	}
	for _, node := range nodes {
		s.unidentified = s.unidentified || node.unidentified
		for _, target := range node.targets {
			if !node.Departed && target.Err == nil && !recorded.Has(target.Name) {
				s.inProgress++
			}
		}
		for _, err := range node.Problems {
			problem := status.Explain(err)
			s.problems = append(s.problems, v1alpha1.NodeProblem{
				Node: node.Name, Reason: problem.Reason, Message: status.Clip(problem.Message),
			})
		}
		for _, note := range node.Notes {
			s.notes = append(s.notes, v1alpha1.NodeProblem{
				Node: node.Name, Reason: note.Reason, Message: status.Clip(note.Message),
			})
		}
	}
	s.problems, s.notes = distinct(s.problems), distinct(s.notes)
	return s
}

func (s *summary) addRecord(record *v1alpha1.ArrayHost) {
	s.hosts++
	ready := status.Ready(record.Status.CommonStatus)
	entry := v1alpha1.NodeProblem{Node: record.Spec.NodeName, Reason: ready.Reason, Message: ready.Message}
	switch {
	case ready.Status == metav1.ConditionTrue:
		s.defined++
	case ready.Reason == "" || ready.Reason == v1alpha1.ReasonDeleting:
		s.inProgress++
	case ready.Reason == hostplan.ReasonUnmanaged:
		s.notes = append(s.notes, entry)
	default:
		s.problems = append(s.problems, entry)
	}
}

func distinct(problems []v1alpha1.NodeProblem) []v1alpha1.NodeProblem {
	slices.SortFunc(problems, func(a, b v1alpha1.NodeProblem) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}

func (s summary) problem() *status.Problem {
	switch {
	case len(s.problems) > 0:
		first, more := s.problems[0], ""
		if len(s.problems) > 1 {
			more = fmt.Sprintf(" (and %d more; see status.problems)", len(s.problems)-1)
		}
		return status.Waitingf(first.Reason, "node %s: %s%s", first.Node, first.Message, more)
	case s.inProgress > 0:
		return status.Waitingf(v1alpha1.ReasonProgressing, "hosts being defined or undefined: %d", s.inProgress)
	}
	return nil
}

// reportStart marks a new or edited policy as Progressing. After a restart it writes
// nothing, since the status is probably still true.
func (r *reconciler) reportStart(ctx context.Context, policy *v1alpha1.HostPolicy) error {
	if policy.Status.ObservedGeneration == policy.Generation {
		return nil
	}
	problem := status.Waitingf(v1alpha1.ReasonProgressing, "reading the nodes and asking their arrays")
	return r.reportStatus(ctx, policy, &policy.Status.CommonStatus, problem, "", nil)
}

func (r *reconciler) reportSummary(
	ctx context.Context, policy *v1alpha1.HostPolicy, s summary, held *status.Problem,
) error {
	if s.unidentified && held == nil {
		return r.reportStart(ctx, policy)
	}
	return r.reportStatus(ctx, policy, &policy.Status.CommonStatus, cmp.Or(held, s.problem()),
		"every node that needs a host has one", func() {
			listed := slices.Concat(s.problems, s.notes)
			policy.Status.Hosts, policy.Status.Defined = s.hosts, s.defined
			policy.Status.Problems = listed[:min(len(listed), mostProblems)]
		})
}

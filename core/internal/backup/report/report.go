// Package report collects what a backup or restore skipped or failed to do.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

const (
	maxInStatus = 50
	maxMessage  = 600
)

// Report is a list of problems. It is safe for concurrent use.
type Report struct {
	mu       sync.Mutex
	problems []v1alpha1.Problem
}

// Add notes a problem.
func (r *Report) Add(severity v1alpha1.Severity, object, operation, message string) {
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.problems = append(r.problems, v1alpha1.Problem{
		Severity: severity, Object: object, Operation: operation, Message: message,
	})
}

// Errorf notes something that went wrong.
func (r *Report) Errorf(object, operation, format string, args ...any) {
	r.Add(v1alpha1.SeverityError, object, operation, fmt.Sprintf(format, args...))
}

// Warnf notes something that was left out or changed on purpose.
func (r *Report) Warnf(object, operation, format string, args ...any) {
	r.Add(v1alpha1.SeverityWarning, object, operation, fmt.Sprintf(format, args...))
}

// With returns the problems together with earlier ones: errors first, each once.
func (r *Report) With(earlier []v1alpha1.Problem) []v1alpha1.Problem {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := slices.Concat(earlier, r.problems)
	slices.SortFunc(all, func(a, b v1alpha1.Problem) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Object, b.Object),
			cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(all)
}

// AddTo counts the problems in status, and lists as many as it has room for. If
// that is not all, it returns the list that did not fit.
func (r *Report) AddTo(status *v1alpha1.RunStatus) []v1alpha1.Problem {
	for _, problem := range r.With(nil) {
		switch {
		case slices.Contains(status.Problems, problem):
		case problem.Severity == v1alpha1.SeverityError:
			status.Errors++
		default:
			status.Warnings++
		}
	}
	all := r.With(status.Problems)
	if status.Problems = all; len(all) <= maxInStatus {
		return nil
	}
	status.Problems = slices.Clone(all[:maxInStatus])
	return all
}

// Replace is AddTo for a report that has all that status has.
func (r *Report) Replace(status *v1alpha1.RunStatus) {
	status.Problems, status.Errors, status.Warnings = nil, 0, 0
	r.AddTo(status)
}

// Of returns a report that holds problems.
func Of(problems []v1alpha1.Problem) *Report { return &Report{problems: slices.Clone(problems)} }

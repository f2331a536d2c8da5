// Package status turns errors into conditions and retry decisions.
package status

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
)

// SlowRetry is the longest wait before a failure is tried again.
const SlowRetry = time.Minute

// Problem is an error as a condition shows it.
type Problem struct {
	Reason string
	// Message names the object, the cause and the remedy.
	Message string
	// RetryAfter is the wait before the next try. Zero backs off.
	RetryAfter time.Duration
	// Watched says that a watch event will come when the cause is gone, so no retry is needed.
	Watched bool
}

func (p *Problem) Error() string { return p.Message }

// Observing is the problem of every write of an instance that only observes.
var Observing = Waitingf("Observing", "Orlop only observes, and changes nothing")

// IgnoreObserving drops that error, for writes such as finalizers that an observer can do without.
func IgnoreObserving(err error) error {
	if errors.Is(err, Observing) {
		return nil
	}
	return err
}

// Waitingf returns a problem that is not retried; see [Problem.Watched].
func Waitingf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...), Watched: true}
}

// Failedf returns a problem that is retried with backoff.
func Failedf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// missingRight tells a 403 that more rights would cure from one of admission, such as a
// LimitRange's. The API server gives the cause in no field.
var missingRight = regexp.MustCompile(`User ".*" cannot |permissions not currently held|` +
	`cannot set (blockOwnerDeletion|an ownerRef)`)

// Explain classifies err, and returns nil for nil. The reason for a provider's
// error is its code.
func Explain(err error) *Problem {
	if err == nil {
		return nil
	}
	explained := Problem{Reason: v1alpha1.ReasonAPIError}
	if problem, ok := errors.AsType[*Problem](err); ok {
		explained = *problem
	} else if failure, ok := errors.AsType[*provider.Error](err); ok {
		explained = explainProvider(failure)
	} else if apierrors.IsForbidden(err) && missingRight.MatchString(err.Error()) {
		explained.Reason = v1alpha1.ReasonForbidden
	} else if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		explained.Reason = v1alpha1.ReasonRefused
	}
	explained.Message = err.Error()
	return &explained
}

func explainProvider(err *provider.Error) Problem {
	problem := Problem{Reason: string(err.Code), RetryAfter: err.RetryAfter}
	switch err.Code {
	case provider.CodeDenied, provider.CodeInvalid, provider.CodeUnsupported:
		problem.RetryAfter = max(err.RetryAfter, SlowRetry)
	default:
	}
	return problem
}

// Stale reports whether err only says that a write lost a race, which is
// retried without a word in status.
func Stale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

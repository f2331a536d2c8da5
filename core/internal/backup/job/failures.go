package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Final is a failure that no retry can cure.
type Final struct {
	Reason  string
	Message string
	// Faults lists what is wrong with the spec.
	Faults []string
}

func (f *Final) Error() string { return f.Message }

// Failf returns a [Final] with the reason Failed.
func Failf(format string, args ...any) error {
	return &Final{Reason: string(v1alpha1.PhaseFailed), Message: fmt.Sprintf(format, args...)}
}

// Invalid returns the failure of a spec with faults, or nil if it has none.
func Invalid(faults []string) error {
	if len(faults) == 0 {
		return nil
	}
	return &Final{
		Reason: v1alpha1.ReasonInvalidSpec, Message: strings.Join(faults, "; "), Faults: faults[:min(len(faults), 20)],
	}
}

func classify(err error) error {
	reason := ""
	switch code := provider.CodeOf(err); {
	case errors.Is(err, archive.ErrDamaged):
		reason = v1alpha1.ReasonArchiveDamaged
	case errors.Is(err, archive.ErrNameTaken):
		reason = v1alpha1.ReasonNameTaken
	case errors.Is(err, archive.ErrWrongKey):
		reason = v1alpha1.ReasonKeyMismatch
	case errors.Is(err, archive.ErrReadOnly):
		reason = v1alpha1.ReasonReadOnly
	case code == provider.CodeInvalid || code == provider.CodeUnsupported:
		reason = string(code)
	default:
		return err
	}
	return &Final{Reason: reason, Message: err.Error()}
}

// refusal returns a provider's error, and whether it is one that time seldom cures.
func refusal(err error) (*provider.Error, bool) {
	transient := []provider.Code{provider.CodeUnavailable, provider.CodeThrottled, provider.CodeProviderDown}
	failure, fromProvider := errors.AsType[*provider.Error](err)
	return failure, fromProvider && (failure.Full || !slices.Contains(transient, failure.Code))
}

// RetryLimit is how long a step may keep failing with err.
func RetryLimit(err error, timeout time.Duration) time.Duration {
	if _, refused := refusal(err); refused {
		return min(timeout, refusalRetryLimit)
	}
	return timeout
}

func (j *Job) retryLimit(err error) time.Duration { return RetryLimit(err, j.Timeout) }

// HandleError decides what comes of a step's error. It calls giveUp if the failure is
// final or has lasted too long; otherwise it shows it and has the step retried.
func (j *Job) HandleError(ctx context.Context, err error, giveUp func(error) error) (time.Duration, error) {
	switch {
	case err == nil || errors.Is(err, ErrInterrupted):
		return 0, nil
	case errors.Is(err, ErrQueued):
		return 0, err
	case ctx.Err() != nil || errors.As(err, new(*statusNotSaved)) || status.Stale(err):
		return 0, err
	case errors.Is(err, backends.ErrUnchecked):
		// After a restart, wait for the Backend's first check, however long the host was down.
		return heartbeat / 4, nil
	case errors.As(classify(err), new(*Final)):
		return 0, giveUp(err)
	}
	problem := status.Explain(err)
	// Until it has begun, a job waits for its inputs without limit.
	if problem.Watched && j.run.StartTimestamp == nil {
		return status.SlowRetry, j.Show(ctx, problem)
	}
	since := cmp.Or(j.run.RetryingSince, &metav1.Time{Time: time.Now().Add(-time.Duration(j.stalledFor.Load()))})
	if _, refused := refusal(err); refused {
		since = cmp.Or(j.failingSince, since) // Data that is written up to the same refusal is no progress.
	}
	left := j.retryLimit(err) - time.Since(since.Time)
	if left <= 0 {
		return 0, giveUp(fmt.Errorf("gave up after %s: %w", j.retryLimit(err), err))
	}
	retrying := status.Failedf(v1alpha1.ReasonRetrying, "%v", err)
	retrying.RetryAfter = max(problem.RetryAfter, time.Second)
	return left, cmp.Or[error](j.Save(ctx, func() {
		j.run.Phase, j.run.RetryingSince = cmp.Or(j.run.Phase, v1alpha1.PhasePending), since
		j.setProblem(retrying)
	}), retrying)
}

// RequeueNow wraps [Job.HandleError] so that a job's next stage starts at once.
// After an error the loop's backoff applies.
func RequeueNow(wait time.Duration, err error) (time.Duration, error) {
	if err != nil {
		return wait, err
	}
	return cmp.Or(wait, time.Millisecond), nil
}

package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

const (
	// DefaultTimeout is that of a spec that has none.
	DefaultTimeout = 10 * time.Minute
	// shortPatience is for failures that time seldom cures, such as a full disk.
	shortPatience = 20 * time.Second
)

// ErrInterrupted ends a step whose object has been deleted or paused.
var ErrInterrupted = errors.New("the object was deleted or paused")

// Job is one pass over an unfinished Backup, Restore or VolumeBackup.
type Job struct {
	Timeout time.Duration

	base   *Base
	object client.Object
	run    *v1alpha1.RunStatus
	mu     sync.Mutex
	// deleted says that a save has found the object deleted since the pass began.
	deleted bool
	// failingSince is RetryingSince as the pass found it.
	failingSince *metav1.Time
	// moved says that data has moved since the last heartbeat.
	moved atomic.Bool
	// stalledFor is how long a call went without progress, if it timed out.
	stalledFor atomic.Int64
}

// Begin starts a pass. run is part of object's status.
func (b *Base) Begin(object client.Object, run *v1alpha1.RunStatus, timeout v1alpha1.Duration) *Job {
	return &Job{
		Timeout: timeout.Or(DefaultTimeout), base: b, object: object, run: run, failingSince: run.RetryingSince,
	}
}

func (j *Job) clone() client.Object {
	clone, _ := j.object.DeepCopyObject().(client.Object)
	return clone
}

// Save calls change, which edits status, and writes what it changed.
func (j *Job) Save(ctx context.Context, change func()) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	before, was := j.clone(), status.Ready(j.run.CommonStatus)
	change()
	if equality.Semantic.DeepEqual(before, j.object) {
		return nil
	}
	for {
		// Its Backup has given up on it, and would never learn of the snapshot.
		if _, volume := j.object.(*v1alpha1.VolumeBackup); volume && j.deleted &&
			j.run.Phase == v1alpha1.PhaseCompleted {
			return ErrInterrupted
		}
		sent := j.clone()
		err := j.base.Client.Status().Update(ctx, sent)
		if err == nil {
			j.object.SetResourceVersion(sent.GetResourceVersion())
			j.base.Events.Transition(j.object, was, status.Ready(j.run.CommonStatus))
			return nil
		}
		// Status is ours alone, so an edit of the metadata must not cost a record of work done.
		if apierrors.IsConflict(err) {
			err = j.base.Client.Get(ctx, client.ObjectKeyFromObject(sent), sent)
		}
		if apierrors.IsNotFound(err) || sent.GetUID() != j.object.GetUID() {
			return ErrInterrupted
		}
		if err != nil {
			return &unsaved{err}
		}
		j.object.SetResourceVersion(sent.GetResourceVersion())
		j.deleted = sent.GetDeletionTimestamp() != nil
	}
}

// unsaved says that status in memory is ahead of the cluster's. The pass must end.
type unsaved struct{ err error }

func (u *unsaved) Error() string { return "record progress: " + u.err.Error() }

// Enter records that a stage begins, along with what change edits.
func (j *Job) Enter(ctx context.Context, stage v1alpha1.Stage, change func()) error {
	return j.Save(ctx, func() {
		if j.run.Stage != stage {
			j.run.RetryingSince, j.run.LastHook = nil, ""
		}
		j.run.Phase, j.run.Stage = v1alpha1.PhaseInProgress, stage
		j.run.StartTimestamp = cmp.Or(j.run.StartTimestamp, new(metav1.Now()))
		if change != nil {
			change()
		}
		j.setProblem(Progressing(stage))
	})
}

// Progressing is what a job shows while all goes well.
func Progressing(stage v1alpha1.Stage) *status.Problem {
	return status.Waitingf(v1alpha1.ReasonProgressing, "at the stage %s", stage)
}

func (j *Job) setProblem(problem *status.Problem) {
	status.SetReady(&j.run.CommonStatus, j.object.GetGeneration(), problem, "")
}

// Show says why the job is not going on.
func (j *Job) Show(ctx context.Context, problem *status.Problem) error {
	return j.Save(ctx, func() {
		j.run.Phase, j.run.RetryingSince = cmp.Or(j.run.Phase, v1alpha1.PhasePending), nil
		j.setProblem(problem)
	})
}

// RecordHook saves that a hook has ended, and its problems. It returns the list
// of problems if status has no room for it.
func (j *Job) RecordHook(
	ctx context.Context, position string, problems *report.Report, change func(),
) (overflow []v1alpha1.Problem, err error) {
	err = j.Save(ctx, func() {
		j.run.LastHook, overflow = position, problems.AddTo(j.run)
		if change != nil {
			change()
		}
	})
	return overflow, err
}

// Complete ends the job as Completed or, if it had errors, PartiallyFailed.
func (j *Job) Complete(ctx context.Context, done string, change func()) error {
	err := j.Save(ctx, func() {
		change()
		j.end(v1alpha1.PhaseCompleted)
		if j.run.Errors > 0 {
			j.run.Phase = v1alpha1.PhasePartiallyFailed
		}
		Conclude(j.run, j.object.GetGeneration(), done)
	})
	if err == nil && j.run.Phase == v1alpha1.PhaseCompleted {
		j.base.Events.Normalf(j.object, string(j.run.Phase), "%s", done)
	}
	return err
}

// Stop ends the job as Failed or Skipped.
func (j *Job) Stop(ctx context.Context, phase v1alpha1.Phase, cause error) error {
	return j.Save(ctx, func() {
		j.end(phase)
		j.run.FailureReason = status.Clip(cause.Error())
		reason := string(phase)
		if final, ok := errors.AsType[*Final](classify(cause)); ok {
			reason, j.run.ValidationErrors = final.Reason, final.Faults
		}
		j.setProblem(status.Waitingf(reason, "%s", j.run.FailureReason))
	})
}

func (j *Job) end(phase v1alpha1.Phase) {
	j.run.Phase, j.run.Stage, j.run.RetryingSince, j.run.LastHook = phase, v1alpha1.StageFinished, nil, ""
	j.run.CompletionTimestamp = cmp.Or(j.run.CompletionTimestamp, new(metav1.Now()))
}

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
	passing := []provider.Code{provider.CodeUnavailable, provider.CodeThrottled, provider.CodeProviderDown}
	failure, fromProvider := errors.AsType[*provider.Error](err)
	return failure, fromProvider && (failure.Full || !slices.Contains(passing, failure.Code))
}

// Patience is how long a step may keep failing with err.
func Patience(err error, timeout time.Duration) time.Duration {
	if _, refused := refusal(err); refused {
		return min(timeout, shortPatience)
	}
	return timeout
}

func (j *Job) patience(err error) time.Duration { return Patience(err, j.Timeout) }

// HandleError decides what comes of a step's error. It calls giveUp if the failure is
// final or has lasted too long; otherwise it shows it and has the step retried.
func (j *Job) HandleError(ctx context.Context, err error, giveUp func(error) error) (time.Duration, error) {
	switch {
	case err == nil || errors.Is(err, ErrInterrupted):
		return 0, nil
	case errors.Is(err, ErrQueued):
		return 0, err
	case ctx.Err() != nil || errors.As(err, new(*unsaved)) || status.Stale(err):
		return 0, err
	case errors.Is(err, backends.ErrUnchecked):
		// After a restart, however long the host was away, the step gets its try.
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
		since = cmp.Or(j.failingSince, since) // Filling a disk again is no progress.
	}
	left := j.patience(err) - time.Since(since.Time)
	if left <= 0 {
		return 0, giveUp(fmt.Errorf("gave up after %s: %w", j.patience(err), err))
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

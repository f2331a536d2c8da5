package job

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

const (
	// DefaultTimeout is that of a spec that has none.
	DefaultTimeout = 10 * time.Minute
	// refusalRetryLimit is for failures that time seldom cures, such as a full disk.
	refusalRetryLimit = 20 * time.Second
)

// ErrInterrupted ends a step whose object has been deleted or paused.
var ErrInterrupted = errors.New("the object was deleted or paused")

// Job writes the status of an unfinished Backup, Restore or VolumeBackup, during one pass.
type Job struct {
	Timeout time.Duration

	base   *Base
	object client.Object
	run    *v1alpha1.RunStatus
	mu     sync.Mutex
	// deleted says that a save has found the object deleted since the pass began.
	deleted bool
	// failingSince is RetryingSince at the start of the pass.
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
		if j.completesDeletedVolume() {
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
			return &statusNotSaved{err}
		}
		j.noteLatest(sent)
	}
}

// noteLatest takes from the server's copy of the object what a save needs to try again after a conflict.
func (j *Job) noteLatest(latest client.Object) {
	j.object.SetResourceVersion(latest.GetResourceVersion())
	j.deleted = latest.GetDeletionTimestamp() != nil
}

// completesDeletedVolume reports whether a save would mark a deleted VolumeBackup as Completed.
// That must not happen: no Backup would record its snapshot, or delete it.
func (j *Job) completesDeletedVolume() bool {
	_, volume := j.object.(*v1alpha1.VolumeBackup)
	return volume && j.deleted && j.run.Phase == v1alpha1.PhaseCompleted
}

// statusNotSaved says that status in memory is ahead of the cluster's. The pass must end.
type statusNotSaved struct{ err error }

func (u *statusNotSaved) Error() string { return "record progress: " + u.err.Error() }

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
		SetFinalCondition(j.run, j.object.GetGeneration(), done)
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

package mover

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/backup/restic"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// VolumeController describes the controller of the VolumeBackups that have one method. extraRules may be nil.
func VolumeController(
	name string, workers int, method v1alpha1.VolumeMethod, extraRules func(*hub.Rules),
	reconcile func(context.Context, job.VolumeProcessor, *Mover) (time.Duration, error),
) hub.Controller {
	rules := func(settings hub.Settings, rules *hub.Rules) {
		job.Rules(rules, "volumebackups")
		VolumeRules(settings, rules)
		if extraRules != nil {
			extraRules(rules)
		}
	}
	setup := func(h *hub.Hub) error {
		m, err := For(h)
		if err != nil {
			return err
		}
		return job.ServeVolumes(h, name, method,
			func(ctx context.Context, p job.VolumeProcessor) (time.Duration, error) {
				return reconcile(ctx, p, m)
			})
	}
	return hub.Controller{Name: name, Optional: true, Workers: workers, Rules: rules, Setup: setup}
}

// BackUp moves a VolumeBackup's data into its repository, and records that in its status.
// mount sets the task's Volume.
func (m *Mover) BackUp(ctx context.Context, p job.VolumeProcessor, mount func(*Task) error) error {
	volume := p.Volume
	backup := metav1.GetControllerOf(volume)
	if backup == nil {
		return job.Invalid([]string{"a VolumeBackup with a repository must belong to a Backup"})
	}
	store, err := p.Store(ctx, volume.Spec.Backend)
	if err != nil {
		return err
	}
	// The key may have changed since the backup began, and a new repository would take any.
	if err := errors.Join(store.Writable(), store.CheckKey(ctx)); err != nil {
		return err
	}
	var latest atomic.Pointer[Progress]
	task := Task{
		Owner: OwnedBy("VolumeBackup", volume), Store: store, Repository: volume.Spec.Repository, Purpose: Adds,
		Timeout: p.Timeout, Wake: func() { p.Limiter.Wake(volume.Name) },
		Show: func(now Progress) { latest.Store(&now) },
	}
	if err := mount(&task); err != nil {
		return err
	}
	task.Script = restic.Backup(string(backup.UID), task.Volume.Static != nil)
	var result Result
	showProgress := func() { show(volume, latest.Load()) }
	err = p.Track(ctx, showProgress, func(ctx context.Context) (err error) {
		result, err = m.Run(ctx, task)
		return err
	})
	switch {
	case errors.Is(err, job.ErrQueued):
		queued := status.Waitingf(v1alpha1.ReasonProgressing, "it waits for other Jobs to end")
		return errors.Join(p.Show(ctx, queued), err)
	case errors.Is(err, job.ErrInterrupted):
		return err
	case err != nil:
		_ = p.Save(ctx, showProgress) // If this fails, the next write carries it.
		return err
	case result.Summary == nil:
		return job.Failf("its Job ended well, and named no snapshot; check that the image has restic 0.17.1 or later")
	}
	summary := result.Summary
	saved := v1alpha1.ResticSnapshot{
		Repository: task.Repository, ID: summary.SnapshotID, Files: summary.Files, Bytes: summary.Bytes,
	}
	// The Job might have reached another place than the host does.
	if err := store.CheckSnapshot(ctx, saved); err != nil {
		return err
	}
	return p.Save(ctx, func() {
		state := &volume.Status
		state.Restic, state.Uploads = &saved, 1
		state.Progress.TotalBytes, state.Progress.BytesDone = saved.Bytes, saved.Bytes
		state.Progress.BytesAdded = summary.BytesAdded
		lostFiles(result).Replace(&state.RunStatus)
		state.Errors += int32(result.ErrorCount - len(result.Errors))
	})
}

// Complete ends a VolumeBackup whose data [Mover.BackUp] has saved.
func Complete(ctx context.Context, p job.VolumeProcessor) error {
	state := &p.Volume.Status
	done := fmt.Sprintf("saved %d files of %d bytes, which added %d bytes to the repository",
		state.Restic.Files, state.Restic.Bytes, state.Progress.BytesAdded)
	return p.Complete(ctx, done, func() {})
}

// Release removes what is left of a VolumeBackup that has ended or is deleted.
func (m *Mover) Release(ctx context.Context, p job.VolumeProcessor) error {
	volume, backup := p.Volume, metav1.GetControllerOf(p.Volume)
	if volume.Spec.Repository == "" || backup == nil {
		return nil
	}
	if err := m.Clear(ctx, volume); err != nil || volume.Status.Phase.Final() || volume.Status.Uploads == 0 {
		return err
	}
	// It was cut short, so its Backup will not know whether a snapshot was made.
	task := Task{Owner: OwnedBy("VolumeBackup", volume), Repository: volume.Spec.Repository, Timeout: p.Timeout}
	var err error
	if task.Store, err = p.Store(ctx, volume.Spec.Backend); err == nil {
		err = m.Forget(ctx, task, string(backup.UID))
	}
	if err != nil && ctx.Err() == nil {
		p.Events.Warningf(volume, v1alpha1.ReasonDeleting, "some of its data may stay in %s: %v", task.Repository, err)
		return m.Clear(ctx, volume)
	}
	return err
}

// Forget takes the snapshots of the Backup with a UID out of a task's repository, and frees their space.
func (m *Mover) Forget(ctx context.Context, task Task, uid string) error {
	task.Step, task.Purpose, task.Script = "forget "+task.Repository, Prunes, restic.Forget(uid)
	if err := task.Store.Writable(); err != nil {
		return err
	}
	_, err := m.Run(ctx, task)
	return err
}

func show(volume *v1alpha1.VolumeBackup, now *Progress) {
	if now == nil {
		return
	}
	state := &volume.Status
	if now.Started {
		state.Uploads = 1
	}
	if now.BytesDone > state.Progress.BytesDone || now.TotalBytes > state.Progress.TotalBytes {
		state.Progress, state.RetryingSince = now.DataProgress, nil
	}
	problem := job.Progressing(state.Stage)
	if now.Blocker != "" {
		problem = status.Waitingf(v1alpha1.ReasonJobBlocked, "%s", now.Blocker)
	}
	status.SetReady(&state.CommonStatus, volume.Generation, problem, "")
}

func lostFiles(result Result) *report.Report {
	lost := &report.Report{}
	for _, failure := range result.Errors {
		lost.Errorf(fmt.Sprintf("the file %q", failure.Name), "read", "%s", failure.Message)
	}
	if result.Incomplete && len(result.Errors) == 0 {
		lost.Errorf("some file", "read", "restic could not read it, and the log no longer says which")
	}
	return lost
}

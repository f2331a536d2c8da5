// Package volumebackup serves the VolumeBackups whose method is Copy.
package volumebackup

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

const name = "volume-backup"

// Controller describes the controller.
func Controller() hub.Controller {
	return mover.VolumeController(name, 4, v1alpha1.MethodCopy, nil, reconcile)
}

func reconcile(ctx context.Context, p job.VolumeProcessor, m *mover.Mover) (time.Duration, error) {
	volume := p.Volume
	switch ended := volume.Status.Phase.Final() || volume.DeletionTimestamp != nil; {
	case apply.Paused(volume) && ended:
		return 0, nil
	case apply.Paused(volume):
		return 0, p.Show(ctx, status.Paused(apply.Describe(volume)))
	case ended && !controllerutil.ContainsFinalizer(volume, v1alpha1.Finalizer):
		return 0, nil
	case ended:
		if err := m.Release(ctx, p); err != nil {
			return 0, err
		}
		return 0, p.Engine.RemoveFinalizer(ctx, volume, v1alpha1.Finalizer)
	}
	// A deleted Backup waits for it, so that no copy lands in a folder that has been cleared.
	if err := p.Engine.AddFinalizer(ctx, volume, v1alpha1.Finalizer); err != nil {
		return 0, err
	}
	// It starts at once, even if a Backend is down: an application may be frozen, so its waits must end.
	if volume.Status.StartTimestamp == nil {
		if err := p.Enter(ctx, v1alpha1.StageVolumes, nil); err != nil {
			return 0, err
		}
	}
	fail := func(cause error) error { return p.Stop(ctx, v1alpha1.PhaseFailed, cause) }
	if volume.Spec.Source == nil {
		return 0, fail(job.Invalid([]string{"the method Copy needs a source"}))
	}
	if volume.Spec.Repository != "" {
		return job.RequeueNow(p.HandleError(ctx, move(p.Bound(ctx), p, m), fail))
	}
	if err := p.Limiter.Take(volume.Name, volume.Spec.Source.Backend+" to "+volume.Spec.Backend); err != nil {
		return 0, err
	}
	return job.RequeueNow(p.HandleError(ctx, (&copyAttempt{VolumeProcessor: p}).run(p.Bound(ctx)), fail))
}

// move has a Job save the volume in its repository.
func move(ctx context.Context, p job.VolumeProcessor, m *mover.Mover) error {
	if spec := p.Volume.Spec; p.Volume.Status.Restic == nil {
		err := m.BackUp(ctx, p, func(task *mover.Task) error {
			if _, err := sourceOf(ctx, p); err != nil {
				return err
			}
			claim := client.ObjectKey{Namespace: spec.Namespace, Name: spec.ClaimName}
			return m.MountShare(ctx, task, claim, *spec.Source, true)
		})
		if err != nil {
			return err
		}
	}
	return mover.Complete(ctx, p)
}

// copyAttempt is one try to copy a volume into the store.
type copyAttempt struct {
	job.VolumeProcessor
	total, done atomic.Int64
	file        v1alpha1.StoredFile
	lost        report.Report
}

func (c *copyAttempt) run(ctx context.Context) error {
	spec, state := c.Volume.Spec, &c.Volume.Status
	store, err := c.Store(ctx, spec.Backend)
	if err != nil {
		return err
	}
	folder := store.Folder(spec.BackupName)
	// A stray VolumeBackup must not replace a file of a finished backup.
	if _, err := folder.Manifest(ctx); !archive.Missing(err) {
		return cmp.Or(err, archive.ErrNameTaken)
	}
	source, err := sourceOf(ctx, c.VolumeProcessor)
	if err != nil {
		return err
	}
	copier, err := source.Provider.Copier()
	if err != nil {
		return err
	}
	err = c.Upload(ctx, &state.Uploads, c.showProgress, func(ctx context.Context, try int32) error {
		data, err := copier.CopyOut(ctx, provider.CopyOutRequest{
			Backend: source.Backend, Volume: spec.Source.Volume, Path: spec.Source.Path, MarkUnreadable: true,
		})
		if err != nil {
			return err
		}
		defer data.Body.Close()
		c.total.Store(data.Bytes)
		body := archive.Metered(data.Body, func(n int64) { c.done.Add(n) })
		target := folder.ForUpload(try, data.Bytes)
		c.file, err = target.WriteVolume(ctx, spec.Namespace, spec.ClaimName, body, c.noteLost)
		return err
	})
	if err != nil {
		return fmt.Errorf("copy the volume %s: %w", spec.Source.Volume, err)
	}
	total := c.total.Load()
	return c.Complete(ctx, fmt.Sprintf("copied %d bytes", total), func() {
		c.lost.Replace(&state.RunStatus)
		state.File, state.Progress = &c.file, v1alpha1.DataProgress{TotalBytes: total, BytesDone: total}
	})
}

// sourceOf returns the volume's Backend, if that still is the account that the claim leads to.
func sourceOf(ctx context.Context, p job.VolumeProcessor) (backends.Connection, error) {
	spec := p.Volume.Spec
	connection, err := p.Monitor.Get(ctx, spec.Source.Backend)
	if err == nil && spec.SourceID != "" && connection.ID != spec.SourceID {
		err = job.Failf("its volume is in %s, and Backend %s now leads to %s; create a Backend for the former",
			spec.SourceID, spec.Source.Backend, connection.ID)
	}
	return connection, err
}

func (c *copyAttempt) noteLost(name, why string) {
	c.lost.Errorf(fmt.Sprintf("the file %q", name), "copy", "%s", why)
}

func (c *copyAttempt) showProgress() {
	shown, total := &c.Volume.Status.Progress, c.total.Load()
	// The stream has headers too, so it runs ahead of the data.
	if done := min(c.done.Load(), total); done > shown.BytesDone || shown.TotalBytes == 0 {
		*shown = v1alpha1.DataProgress{TotalBytes: total, BytesDone: done}
	}
}

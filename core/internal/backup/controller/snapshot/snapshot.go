// Package snapshot serves the VolumeBackups whose method is Snapshot.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/snapshot"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

const name = "snapshot"

// Controller describes the controller.
func Controller() hub.Controller {
	return mover.VolumeController(name, 8, v1alpha1.MethodSnapshot, rules, reconcile)
}

func rules(rules *hub.Rules) {
	rules.Allow(snapshot.Group, "volumesnapshotclasses", "get")
	rules.Allow(snapshot.Group, "volumesnapshots", "get", "create", "delete")
	rules.Allow(snapshot.Group, "volumesnapshotcontents", "get", "list", "create", "patch", "delete")
}

// defaultReadyTimeout allows for a driver that uploads a whole volume after the cut.
const defaultReadyTimeout = 12 * time.Hour

// snapshotProcessor does the next step of one VolumeBackup.
type snapshotProcessor struct {
	job.VolumeProcessor
	snapshotObjects snapshot.Objects
	mover           *mover.Mover
}

// reconcile polls a snapshot while it is being made. A watch would need the
// snapshot API to exist, and would hold every snapshot in the cluster.
func reconcile(ctx context.Context, base job.VolumeProcessor, m *mover.Mover) (time.Duration, error) {
	volume, state := base.Volume, &base.Volume.Status
	snapshotObjects := snapshot.For(base.Cluster, volume.Spec.BackupName, volume.Spec.Namespace, string(volume.UID))
	p := snapshotProcessor{base, snapshotObjects, m}
	switch ended := state.Phase.Final() || volume.DeletionTimestamp != nil; {
	case apply.Paused(volume) && !ended:
		return 0, p.Show(ctx, status.Paused(apply.Describe(volume)))
	case apply.Paused(volume), ended && !controllerutil.ContainsFinalizer(volume, v1alpha1.Finalizer):
		return 0, nil
	case ended:
		return 0, p.finalize(ctx)
	}
	if err := p.advance(ctx); err != nil {
		return job.RequeueNow(p.HandleError(ctx, err, func(cause error) error {
			return p.Stop(ctx, v1alpha1.PhaseFailed, cause)
		}))
	}
	if state.Phase.Final() {
		return job.RequeueNow(0, nil)
	}
	return kube.PollInterval(state.StartTimestamp.Time), nil
}

func (p snapshotProcessor) advance(ctx context.Context) error {
	state := &p.Volume.Status
	if state.StartTimestamp == nil {
		if err := p.Engine.AddFinalizer(ctx, p.Volume, v1alpha1.Finalizer); err != nil {
			return err
		}
		if err := p.Enter(ctx, v1alpha1.StageVolumes, nil); err != nil {
			return err
		}
	}
	if state.Restic == nil && (state.Snapshot == nil || !state.Snapshot.ReadyToUse) {
		if err := p.follow(ctx); err != nil || state.Snapshot == nil || !state.Snapshot.ReadyToUse {
			return err
		}
	}
	if err := p.snapshotObjects.Delete(ctx); err != nil {
		return err
	}
	if p.Volume.Spec.Repository != "" {
		return p.move(p.Bound(ctx))
	}
	return p.Complete(ctx, "the snapshot "+state.Snapshot.Handle+" is ready", func() {})
}

func (p snapshotProcessor) follow(ctx context.Context) error {
	spec, state := p.Volume.Spec, &p.Volume.Status
	progress, err := p.snapshotObjects.Follow(ctx)
	switch {
	case err != nil:
		return err
	case !progress.Asked && state.Snapshot != nil:
		return job.Failf("its VolumeSnapshot was deleted before it was ready")
	case !progress.Asked:
		return p.snapshotObjects.Cut(ctx, spec.ClaimName, spec.SnapshotClassName)
	}
	if err := p.Save(ctx, func() { state.Snapshot = cmp.Or(progress.Snapshot, state.Snapshot) }); err != nil {
		return err
	}
	waited, readyTimeout := time.Since(state.StartTimestamp.Time), spec.SnapshotReadyTimeout.Or(defaultReadyTimeout)
	switch cut := state.Snapshot != nil; {
	case cut && state.Snapshot.ReadyToUse:
		return nil
	case !cut && waited > p.Timeout:
		return job.Failf("its snapshot is not ready after %s: %s", p.Timeout,
			cmp.Or(progress.LastError, "check that the snapshot-controller and the driver's csi-snapshotter run"))
	case cut && waited > readyTimeout:
		return job.Failf("its snapshot is cut, and not ready after %s; raise snapshotReadyTimeout", readyTimeout)
	case cut && progress.LastError != "":
		return errors.New(progress.LastError) // It is retried until the timeout.
	case progress.LastError != "":
		return p.Show(ctx, status.Failedf(v1alpha1.ReasonRetrying, "%s", progress.LastError))
	case cut:
		return p.Show(ctx, status.Waitingf(v1alpha1.ReasonProgressing, "the snapshot is cut, and not yet ready to use"))
	}
	return nil
}

// finalize deletes the snapshot, unless the backup keeps it.
func (p snapshotProcessor) finalize(ctx context.Context) error {
	err := p.mover.Release(ctx, p.VolumeProcessor)
	switch state := p.Volume.Status; {
	case err != nil:
	case state.Phase == v1alpha1.PhaseCompleted && p.Volume.Spec.Repository == "":
	case state.Snapshot != nil && state.Snapshot.ReadyToUse:
		// Its objects may be gone already.
		if err = p.snapshotObjects.Delete(ctx); err == nil {
			err = p.deleteSnapshot(ctx)
		}
		if err == nil && state.Restic != nil && p.Volume.DeletionTimestamp == nil {
			err = p.Save(ctx, func() { p.Volume.Status.Snapshot = nil })
		}
	default:
		err = p.snapshotObjects.DeleteWithSnapshot(ctx)
	}
	if err != nil {
		return err
	}
	return p.Engine.RemoveFinalizer(ctx, p.Volume, v1alpha1.Finalizer)
}

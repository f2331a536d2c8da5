// Package snapshot serves the VolumeBackups whose method is Snapshot.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	return hub.Controller{Name: name, Optional: true, Workers: 8, Rules: rules, Setup: setup}
}

func rules(settings hub.Settings, rules *hub.Rules) {
	job.Rules(rules, "volumebackups")
	mover.VolumeRules(settings, rules)
	rules.Allow(snapshot.Group, "volumesnapshotclasses", "get")
	rules.Allow(snapshot.Group, "volumesnapshots", "get", "create", "delete")
	rules.Allow(snapshot.Group, "volumesnapshotcontents", "get", "list", "create", "patch", "delete")
}

// defaultReadyTimeout allows for a driver that uploads a whole volume after the cut.
const defaultReadyTimeout = 12 * time.Hour

type reconciler struct{ mover *mover.Mover }

func setup(h *hub.Hub) error {
	m, err := mover.For(h)
	if err != nil {
		return err
	}
	return job.ServeVolumes(h, name, v1alpha1.MethodSnapshot, reconciler{m}.reconcile)
}

type snapshotPass struct {
	job.VolumePass
	scaffold snapshot.Scaffold
	mover    *mover.Mover
}

// reconcile polls a snapshot while it is being made. A watch would need the
// snapshot API to exist, and would hold every snapshot in the cluster.
func (r reconciler) reconcile(ctx context.Context, begun job.VolumePass) (time.Duration, error) {
	volume, state := begun.Volume, &begun.Volume.Status
	scaffold := snapshot.For(begun.Cluster, volume.Spec.BackupName, volume.Spec.Namespace, string(volume.UID))
	p := snapshotPass{begun, scaffold, r.mover}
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
	return kube.PollInterval(state.StartTimestamp.Time), nil
}

func (p snapshotPass) advance(ctx context.Context) error {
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
	if err := p.scaffold.Dismantle(ctx); err != nil {
		return err
	}
	if p.Volume.Spec.Repository != "" {
		return p.move(p.Bound(ctx))
	}
	return p.Complete(ctx, "the snapshot "+state.Snapshot.Handle+" is ready", func() {})
}

func (p snapshotPass) follow(ctx context.Context) error {
	spec, state := p.Volume.Spec, &p.Volume.Status
	progress, err := p.scaffold.Follow(ctx)
	switch {
	case err != nil:
		return err
	case !progress.Asked && state.Snapshot != nil:
		return failf("its VolumeSnapshot was deleted before it was ready")
	case !progress.Asked:
		return p.scaffold.Cut(ctx, spec.ClaimName, spec.SnapshotClassName)
	}
	if err := p.Save(ctx, func() { state.Snapshot = cmp.Or(progress.Snapshot, state.Snapshot) }); err != nil {
		return err
	}
	waited, readyTimeout := time.Since(state.StartTimestamp.Time), spec.SnapshotReadyTimeout.Or(defaultReadyTimeout)
	switch cut := state.Snapshot != nil; {
	case cut && state.Snapshot.ReadyToUse:
		return nil
	case !cut && waited > p.Timeout:
		return failf("its snapshot is not ready after %s: %s", p.Timeout,
			cmp.Or(progress.Complaint, "check that the snapshot-controller and the driver's csi-snapshotter run"))
	case cut && waited > readyTimeout:
		return failf("its snapshot is cut, and not ready after %s; raise snapshotReadyTimeout", readyTimeout)
	case cut && progress.Complaint != "":
		return errors.New(progress.Complaint) // It is retried until the timeout.
	case progress.Complaint != "":
		return p.Show(ctx, status.Failedf(v1alpha1.ReasonRetrying, "%s", progress.Complaint))
	case cut:
		return p.Show(ctx, status.Waitingf(v1alpha1.ReasonProgressing, "the snapshot is cut, and not yet ready to use"))
	}
	return nil
}

func failf(format string, args ...any) error {
	return &job.Final{Reason: string(v1alpha1.PhaseFailed), Message: fmt.Sprintf(format, args...)}
}

// finalize deletes a snapshot that no backup will know of.
func (p snapshotPass) finalize(ctx context.Context) error {
	err := p.mover.Release(ctx, p.VolumePass)
	switch state := p.Volume.Status; {
	case err != nil:
	case state.Phase == v1alpha1.PhaseCompleted && p.Volume.Spec.Repository == "":
	case state.Snapshot != nil && state.Snapshot.ReadyToUse:
		// Its objects may be gone already.
		if err = p.scaffold.Dismantle(ctx); err == nil {
			err = p.drop(ctx)
		}
	default:
		err = p.scaffold.Abandon(ctx)
	}
	if err != nil {
		return err
	}
	return p.Engine.RemoveFinalizer(ctx, p.Volume, v1alpha1.Finalizer)
}

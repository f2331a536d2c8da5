package job

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/hub"
)

// VolumeProcessor does the next step of one VolumeBackup.
type VolumeProcessor struct {
	*Base
	*Job
	Volume *v1alpha1.VolumeBackup
	// Limiter admits as many copies as the controller has workers.
	Limiter *Limiter
}

// ServeVolumes sets up the controller of one method's VolumeBackups.
func ServeVolumes(
	h *hub.Hub, name string, method v1alpha1.VolumeMethod,
	reconcile func(context.Context, VolumeProcessor) (time.Duration, error),
) error {
	base, err := For(h)
	if err != nil {
		return err
	}
	limiter := NewLimiter(h.Workers[name])
	work := func(ctx context.Context, name string) (time.Duration, error) {
		volume, err := Load(ctx, base, name, func(v *v1alpha1.VolumeBackup) *v1alpha1.RunStatus {
			return &v.Status.RunStatus
		})
		if volume == nil {
			return 0, err
		}
		job := base.Begin(volume, &volume.Status.RunStatus, volume.Spec.Timeout)
		return reconcile(effect.OnBehalfOf(ctx, volume), VolumeProcessor{
			Base: base, Job: job, Volume: volume, Limiter: limiter,
		})
	}
	loop, err := hub.NewLoop(h, name, SpareWorkers*h.Workers[name], limiter.Around(work))
	if err != nil {
		return err
	}
	limiter.Wake = loop.Add
	return loop.Watch(h.Served, &v1alpha1.VolumeBackup{}, func(object client.Object) []string {
		volume, ok := object.(*v1alpha1.VolumeBackup)
		if ok && volume.Spec.Method == method && volume.Spec.CopiedBy == "" {
			return []string{volume.Name}
		}
		return nil
	}, ExceptStatusChanges())
}

package snapshot

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/snapshot"
)

// move has a Job save the snapshot's files in the repository. The finalizer then deletes
// the snapshot, so that the backup does not wait for the driver.
func (p snapshotProcessor) move(ctx context.Context) error {
	if p.Volume.Status.Restic == nil {
		mount := func(task *mover.Task) error { return p.mount(ctx, task) }
		if err := p.mover.BackUp(ctx, p.VolumeProcessor, mount); err != nil {
			return err
		}
	}
	return mover.Complete(ctx, p.VolumeProcessor)
}

// forJob is the snapshot as the movers' namespace has it.
func (p snapshotProcessor) forJob() snapshot.Objects {
	return snapshot.For(p.Cluster, p.Volume.Spec.BackupName, p.Movers.Namespace, "move "+string(p.Volume.UID))
}

func (p snapshotProcessor) mount(ctx context.Context, task *mover.Task) error {
	spec, cut, source := p.Volume.Spec, *p.Volume.Status.Snapshot, p.forJob()
	size := resource.NewQuantity(max(spec.Capacity, cut.RestoreSize), resource.BinarySI)
	task.Volume = &mover.Volume{Backend: cut.Driver, ReadOnly: true, Claim: corev1.PersistentVolumeClaimSpec{
		StorageClassName: &spec.StorageClassName,
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceStorage: *size},
		},
		DataSource: &corev1.TypedLocalObjectReference{
			APIGroup: new(snapshot.Group), Kind: "VolumeSnapshot", Name: source.Name,
		},
	}}
	if source.Namespace == "" {
		return nil // The mover says what is missing.
	}
	return source.Import(ctx, cut)
}

// deleteSnapshot deletes a snapshot that is ready.
func (p snapshotProcessor) deleteSnapshot(ctx context.Context) error {
	if source := p.forJob(); p.Volume.Spec.Repository != "" && source.Namespace != "" {
		if err := source.Delete(ctx); err != nil {
			return err
		}
	}
	return snapshot.DeleteAtDriver(ctx, p.Cluster, *p.Volume.Status.Snapshot)
}

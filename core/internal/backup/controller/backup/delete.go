package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/panics"
	"github.com/orlop-storage/orlop/core/internal/backup/snapshot"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

const (
	parallelDeletions = 8
	recheck           = time.Second
)

// finalize removes the finalizer of a Backup that has ended or is deleted. It first removes what an
// unfinished one has made, and a finished one's archive if that was asked for.
func (p *backupProcessor) finalize(ctx context.Context) (time.Duration, error) {
	deleted := p.backup.DeletionTimestamp != nil
	asked := p.backup.Annotations[v1alpha1.AnnotationDeleteArchive] == "true"
	var err error
	switch {
	case asked && deleted:
		err = p.deleteArchive(ctx)
	case asked:
		return 0, nil // The deletion is about to follow.
	case !p.stored():
		err = p.cleanUpUnfinished(ctx)
	}
	if errors.Is(err, errAwaitVolumes) {
		return recheck, nil
	}
	if err == nil {
		return 0, p.Engine.RemoveFinalizer(ctx, p.backup, v1alpha1.Finalizer)
	}
	if !deleted {
		return status.SlowRetry, err // Its condition keeps saying why it failed.
	}
	problem := status.Failedf(v1alpha1.ReasonDeleting, "%v; to give up and leave the data, remove the finalizer %s",
		err, v1alpha1.Finalizer)
	problem.RetryAfter = recheck
	return 0, cmp.Or[error](p.Show(ctx, problem), problem)
}

func (p *backupProcessor) imported() bool {
	return p.backup.Annotations[v1alpha1.AnnotationImported] != ""
}

// stored reports whether the Backup stands for a finished archive.
func (p *backupProcessor) stored() bool {
	phase := p.backup.Status.Phase
	return phase == v1alpha1.PhaseCompleted || phase == v1alpha1.PhasePartiallyFailed || p.imported()
}

func (p *backupProcessor) archiveUID() string {
	return cmp.Or(p.backup.Annotations[v1alpha1.AnnotationImported], string(p.backup.UID))
}

// ownFolder returns the Backup's folder, and its manifest if it has one. It is
// false if the folder is not this Backup's.
func (p *backupProcessor) ownFolder(ctx context.Context) (archive.Folder, *archive.Manifest, bool, error) {
	folder, err := p.folder(ctx)
	if err != nil {
		return folder, nil, false, err
	}
	owner, err := folder.Owner(ctx)
	if errors.Is(err, archive.ErrDamaged) {
		return folder, nil, false, nil
	}
	// An owner file in an archive tier is old, so no other Backup has taken the name since.
	if archive.Offline(err) && p.stored() {
		owner, err = p.archiveUID(), nil
	}
	if err != nil || owner != p.archiveUID() {
		return folder, nil, false, err
	}
	manifest, err := folder.Manifest(ctx)
	if archive.Offline(err) && p.imported() {
		p.Events.Warningf(p.backup, v1alpha1.ReasonDeleting, "any snapshots of it stay with their driver: %v", err)
	}
	if archive.Missing(err) || errors.Is(err, archive.ErrDamaged) || archive.Offline(err) && p.stored() {
		err = nil
	}
	return folder, manifest, true, err
}

// cleanUpUnfinished removes the files and snapshots of a backup that was never finished.
func (p *backupProcessor) cleanUpUnfinished(ctx context.Context) error {
	state := &p.backup.Status
	folder, manifest, own, storeErr := p.ownFolder(ctx)
	// A backup that was interrupted just after its manifest is complete, though status does not say so.
	if state.Stage == v1alpha1.StageResources && (storeErr != nil || manifest != nil) {
		return storeErr
	}
	if err := p.deleteVolumes(ctx, nil); err != nil {
		return err
	}
	if own && storeErr == nil {
		storeErr = folder.Delete(ctx)
	}
	if storeErr != nil && p.backup.DeletionTimestamp != nil {
		p.Events.Warningf(p.backup, v1alpha1.ReasonDeleting,
			"files of this unfinished backup may remain in the store: %v", storeErr)
		return nil
	}
	return storeErr
}

func (p *backupProcessor) deleteArchive(ctx context.Context) error {
	if state := p.backup.Status; !p.imported() && (state.Phase == v1alpha1.PhaseFailed || state.StartTimestamp == nil) {
		return p.cleanUpUnfinished(ctx)
	}
	if err := p.checkUnused(ctx); err != nil {
		return err
	}
	folder, manifest, own, err := p.ownFolder(ctx)
	if err != nil {
		return err
	}
	if err := folder.Writable(); err != nil {
		return err
	}
	// Snapshots go first, while the manifest still says which they are.
	if err := p.deleteVolumes(ctx, manifest); err != nil || !own {
		return err
	}
	if err := cmp.Or(snapshot.DeleteAllObjects(ctx, p.Cluster, p.backup.Name), folder.Delete(ctx)); err != nil {
		return err
	}
	p.Events.Normalf(p.backup, "Deleted", "deleted its files and snapshots")
	return nil
}

func (p *backupProcessor) checkUnused(ctx context.Context) error {
	restores, err := paging.Items[v1alpha1.Restore](ctx, p.Client, &v1alpha1.RestoreList{})
	if err != nil {
		return err
	}
	for _, restore := range restores {
		if restore.Status.BackupName == p.backup.Name && !restore.Status.Phase.Final() {
			return fmt.Errorf("it is being read by Restore %s", restore.Name)
		}
	}
	return nil
}

// deleteVolumes deletes the VolumeBackups, and the snapshots that they or the manifest know.
func (p *backupProcessor) deleteVolumes(ctx context.Context, manifest *archive.Manifest) error {
	volumes, err := p.volumes(ctx)
	if err != nil {
		return err
	}
	snapshots, running := map[string]v1alpha1.Snapshot{}, false
	for _, volume := range volumes {
		if !volume.Status.Phase.Final() {
			// Its finalizer cleans up. The precondition keeps one that has just ended, whose snapshot is ours.
			running = true
			unchanged := client.Preconditions{ResourceVersion: &volume.ResourceVersion}
			err := client.IgnoreNotFound(p.Client.Delete(ctx, &volume, unchanged))
			if err != nil && !status.Stale(err) {
				return err
			}
		} else if saved := volume.Status.Snapshot; saved != nil && volume.Status.Phase == v1alpha1.PhaseCompleted &&
			volume.Status.Restic == nil {
			snapshots[saved.Driver+" "+saved.Handle] = *saved
		}
	}
	if running {
		return errAwaitVolumes
	}
	if manifest != nil {
		for _, volume := range manifest.Volumes {
			if saved := volume.Snapshot; saved != nil {
				snapshots[saved.Driver+" "+saved.Handle] = *saved
			}
		}
	}
	var group errgroup.Group
	group.SetLimit(parallelDeletions)
	for _, saved := range snapshots {
		group.Go(panics.Guard(func() error { return snapshot.DeleteAtDriver(ctx, p.Cluster, saved) }))
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := p.forget(ctx, repositoriesOf(volumes, manifest)); err != nil {
		if p.stored() || p.backup.DeletionTimestamp == nil || ctx.Err() != nil {
			return err
		}
		p.Events.Warningf(p.backup, v1alpha1.ReasonDeleting, "data of this unfinished backup may remain: %v", err)
	}
	for _, volume := range volumes {
		same := client.Preconditions{UID: &volume.UID}
		if err := p.Client.Delete(ctx, &volume, same); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

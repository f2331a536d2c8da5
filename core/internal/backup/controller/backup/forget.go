package backup

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/panics"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// repositoriesOf returns the repositories in which a backup may have a snapshot. manifest may be nil.
func repositoriesOf(volumes []v1alpha1.VolumeBackup, manifest *archive.Manifest) []string {
	repositories := sets.New[string]()
	for _, volume := range volumes {
		if volume.Spec.Repository != "" && volume.Status.Uploads > 0 {
			repositories.Insert(volume.Spec.Repository)
		}
	}
	if manifest != nil {
		for _, snapshot := range manifest.Snapshots() {
			repositories.Insert(snapshot.Repository)
		}
	}
	return sets.List(repositories)
}

// forget takes the backup's data out of repositories. One that fails does not stop the others.
func (p *backupProcessor) forget(ctx context.Context, repositories []string) error {
	if len(repositories) == 0 {
		return nil
	}
	folder, folderErr := p.folder(ctx)
	cluster, err := p.Cluster.ID(ctx)
	if err = errors.Join(folderErr, err); err != nil {
		return err
	}
	owner, uid, deleted := mover.OwnedBy("Backup", p.backup), p.archiveUID(), p.backup.DeletionTimestamp != nil
	show := func(now mover.Progress) {
		if deleted && now.Blocker != "" {
			_ = p.Show(ctx, status.Waitingf(v1alpha1.ReasonDeleting, "%s", now.Blocker)) // It is repeated if it fails.
		}
	}
	var group errgroup.Group
	group.SetLimit(parallelDeletions)
	for _, repository := range repositories {
		task := mover.Task{
			Owner: owner, Store: folder.Store, Repository: repository, Timeout: p.Timeout,
			Foreign: !archive.WrittenBy(repository, cluster, p.Instance), Show: show,
		}
		group.Go(panics.Guard(func() error {
			if err := p.mover.Forget(ctx, task, uid); err != nil {
				return fmt.Errorf("prune %s: %w", repository, err)
			}
			return nil
		}))
	}
	return group.Wait()
}

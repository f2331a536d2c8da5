package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// Create creates a Backup, if its spec is valid and its Backend can be written to.
func (c *Client) Create(ctx context.Context, backup *v1alpha1.Backup) error {
	if _, _, err := job.Compile(backup.Spec); err != nil {
		return err
	}
	if err := c.checkWritable(ctx, backup.Spec.Backend); err != nil {
		return err
	}
	backup.Labels = labels.Merge(job.LabelsFor(c.instance), backup.Labels)
	return c.objects.Create(ctx, backup)
}

func (c *Client) checkWritable(ctx context.Context, name string) error {
	var backend v1alpha1.Backend
	if err := c.objects.Get(ctx, client.ObjectKey{Name: name}, &backend); err != nil {
		return err
	}
	return archive.Store{Backend: backends.Describe(&backend), ReadOnly: backend.Spec.ReadOnly}.Writable()
}

// Follow keeps backup up to date, and calls seen each time, until it has ended.
func (c *Client) Follow(ctx context.Context, backup *v1alpha1.Backup, seen func()) error {
	return c.follow(ctx, backup, func(err error) (bool, error) {
		seen()
		return backup.Status.Phase.Final(), err
	})
}

// List returns the cluster's Backups, newest first.
func (c *Client) List(ctx context.Context) ([]v1alpha1.Backup, error) {
	backups, err := paging.Items[v1alpha1.Backup](ctx, c.objects, &v1alpha1.BackupList{},
		client.MatchingLabelsSelector{Selector: c.instance.Served()})
	return newestFirst(backups), err
}

// ListStore is List for what a store holds, whatever objects the cluster has. It reads the store.
// A backup whose manifest cannot be read has a FailureReason, and a phase only if it is damaged.
func (c *Client) ListStore(ctx context.Context, backend string) ([]v1alpha1.Backup, error) {
	store, err := c.open(ctx, backend)
	if err != nil {
		return nil, err
	}
	results, err := store.Manifests(ctx, "", func(err error) bool {
		return !errors.Is(err, archive.ErrDamaged) && !archive.Offline(err)
	})
	if err != nil {
		return nil, err
	}
	backups := []v1alpha1.Backup{}
	for _, result := range results {
		manifest, err := cmp.Or(result.Manifest, &archive.Manifest{}), result.Err
		if errors.Is(err, archive.ErrDamaged) {
			manifest.Phase = v1alpha1.PhaseFailed
		}
		backup := job.Found{Folder: result.Folder, Manifest: manifest}.ImportedBackup(nil)
		if backup.Status = manifest.Status(); err != nil {
			backup.Status.FailureReason = err.Error()
		}
		backups = append(backups, *backup)
	}
	return newestFirst(backups), nil
}

func newestFirst(backups []v1alpha1.Backup) []v1alpha1.Backup {
	slices.SortStableFunc(backups, func(a, b v1alpha1.Backup) int {
		return cmp.Or(b.Status.StartTimestamp, &b.CreationTimestamp).
			Compare(cmp.Or(a.Status.StartTimestamp, &a.CreationTimestamp).Time)
	})
	return backups
}

// Get returns a Backup and its VolumeBackups.
func (c *Client) Get(ctx context.Context, name string) (*v1alpha1.Backup, []v1alpha1.VolumeBackup, error) {
	backup := &v1alpha1.Backup{}
	if err := c.objects.Get(ctx, client.ObjectKey{Name: name}, backup); err != nil {
		return nil, nil, err
	}
	volumes, err := paging.Items[v1alpha1.VolumeBackup](ctx, c.objects, &v1alpha1.VolumeBackupList{},
		client.MatchingLabels{v1alpha1.LabelBackup: name})
	return backup, volumes, err
}

// Delete has the controller delete a backup's object, files and snapshots, and
// waits until it has. It reads the stores if the backup has no object.
func (c *Client) Delete(ctx context.Context, name string) error {
	var backup *v1alpha1.Backup
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		backup, err = c.orderDeletion(ctx, name)
		return err
	})
	if err != nil {
		return err
	}
	uid := backup.UID
	err = c.follow(ctx, backup, func(err error) (bool, error) {
		return err != nil || backup.UID != uid, client.IgnoreNotFound(err)
	})
	if ready := status.Ready(backup.Status.CommonStatus); err != nil && ready.Reason == v1alpha1.ReasonDeleting {
		return fmt.Errorf("the deletion goes on, and has not ended: %s", ready.Message)
	} else if err != nil {
		return fmt.Errorf("the deletion is ordered, and has not ended; check that the controller backup runs: %w", err)
	}
	return nil
}

func (c *Client) orderDeletion(ctx context.Context, name string) (*v1alpha1.Backup, error) {
	backup := &v1alpha1.Backup{}
	err := c.objects.Get(ctx, client.ObjectKey{Name: name}, backup)
	if apierrors.IsNotFound(err) {
		backup, err = c.standIn(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	if backup.Status.Phase != v1alpha1.PhaseFailed && backup.Status.Phase != v1alpha1.PhasePending {
		if err := c.checkWritable(ctx, backup.Spec.Backend); err != nil {
			return nil, err
		}
	}
	if backup.DeletionTimestamp != nil && backup.Annotations[v1alpha1.AnnotationDeleteArchive] == "true" {
		return backup, nil
	}
	return backup, job.DeleteWithArchive(ctx, c.objects, backup)
}

func (c *Client) standIn(ctx context.Context, name string) (*v1alpha1.Backup, error) {
	found, err := c.find(ctx, v1alpha1.RestoreSpec{BackupName: name})
	if err != nil {
		return nil, err
	}
	backup := found.ImportedBackup(job.LabelsFor(c.instance))
	if err = c.objects.Create(ctx, backup); apierrors.IsAlreadyExists(err) {
		err = c.objects.Get(ctx, client.ObjectKeyFromObject(backup), backup)
	}
	return backup, err
}

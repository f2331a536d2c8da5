package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

const syncInterval = time.Minute

// sync makes the Backup objects agree with what a store holds.
func (r *reconciler) sync(ctx context.Context, backendName string) (time.Duration, error) {
	backend, err := r.Monitor.Find(ctx, backendName)
	if err != nil || !job.IsStore(r.Providers, backend) || apply.Paused(backend) {
		r.verified.Delete(backendName)
		return 0, err
	}
	ctx = effect.OnBehalfOf(ctx, backend)
	store, err := r.Store(ctx, backendName)
	if err != nil {
		return 0, err
	}
	// Objects first: a backup that ends between the two reads must not look lost.
	known, err := r.backupsIn(ctx, backendName)
	if err != nil {
		return 0, err
	}
	listed, err := store.List(ctx)
	if job.NoStore(err) {
		return 0, nil
	} else if err != nil {
		return syncInterval, err
	}
	last, _ := r.verified.Load(backendName)
	check := archiveCheck{store: store, listed: listed, verified: map[string]archive.Sizes{}}
	check.verifiedBefore, _ = last.(map[string]archive.Sizes)
	defer r.verified.Store(backendName, check.verified)
	var errs []error
	for _, backup := range known {
		errs = append(errs, r.checkArchive(ctx, &backup, check))
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		errs = append(errs, r.importBackup(ctx, store.Folder(name)))
	}
	return min(syncInterval, r.CheckInterval), errors.Join(errs...)
}

// archiveCheck compares one listing of a store with the manifests in it.
type archiveCheck struct {
	store  archive.Store
	listed map[string]archive.Sizes
	// A manifest is read again only when its folder has changed since it was verified.
	verifiedBefore, verified map[string]archive.Sizes
}

func (c archiveCheck) run(ctx context.Context, name string) error {
	if !maps.Equal(c.verifiedBefore[name], c.listed[name]) {
		manifest, err := c.store.Folder(name).Manifest(ctx)
		if err == nil {
			err = manifest.CheckSizes(c.listed[name])
		}
		if err != nil && !archive.Offline(err) {
			return err
		}
	}
	c.verified[name] = c.listed[name]
	return nil
}

// checkArchive clears a finished Backup's Ready condition once its archive is gone or damaged.
func (r *reconciler) checkArchive(ctx context.Context, backup *v1alpha1.Backup, check archiveCheck) error {
	state, stored := &backup.Status, check.listed[backup.Name] != nil
	switch {
	case backup.DeletionTimestamp != nil || apply.Paused(backup):
		return nil
	case !stored && backup.Annotations[v1alpha1.AnnotationImported] != "":
		return client.IgnoreNotFound(r.Client.Delete(ctx, backup, client.Preconditions{UID: &backup.UID}))
	case state.Phase != v1alpha1.PhaseCompleted && state.Phase != v1alpha1.PhasePartiallyFailed:
		return nil
	case !stored:
		return r.Report(ctx, backup, &state.CommonStatus, status.Waitingf(v1alpha1.ReasonArchiveMissing,
			"Backend %s no longer holds it; put its folder back, or delete this object", backup.Spec.Backend), "", nil)
	}
	switch err := check.run(ctx, backup.Name); {
	case errors.Is(err, archive.ErrDamaged):
		damaged := status.Waitingf(v1alpha1.ReasonArchiveDamaged, "%v; put sound files back, or back up again", err)
		return r.Report(ctx, backup, &state.CommonStatus, damaged, "", nil)
	case err != nil || !job.ArchiveLost(backup):
		return err
	}
	return r.Engine.PatchStatus(ctx, backup, func() {
		job.SetFinalCondition(&state.RunStatus, backup.Generation, "its archive is back")
	})
}

func (r *reconciler) importBackup(ctx context.Context, folder archive.Folder) error {
	key := client.ObjectKey{Name: folder.Name}
	// The server is asked too: the name may be another instance's.
	if found, err := r.Engine.Read(ctx, r.Served, key, &v1alpha1.Backup{}); found || err != nil {
		return err
	}
	manifest, err := folder.Manifest(ctx)
	switch {
	case archive.Missing(err), archive.Offline(err):
		return nil
	case errors.Is(err, archive.ErrDamaged):
		// It gets an object all the same, which says what is wrong and by which it can be deleted.
		uid, _ := folder.Owner(ctx)
		manifest = &archive.Manifest{UID: cmp.Or(uid, "unknown")}
	case err != nil:
		return err
	}
	backup := job.Found{Folder: folder, Manifest: manifest}.ImportedBackup(r.Labels())
	if err := r.Client.Create(ctx, backup); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("import the backup %s: %w", folder.Name, err)
	}
	return nil
}

// describeImported gives an imported Backup the status that its manifest records.
func (p *backupProcessor) describeImported(ctx context.Context) error {
	folder, err := p.folder(ctx)
	if err != nil {
		return err
	}
	manifest, err := folder.Manifest(ctx)
	if err != nil {
		return err
	}
	return p.Save(ctx, func() {
		p.backup.Status = manifest.Status()
		job.SetFinalCondition(&p.backup.Status.RunStatus, p.backup.Generation, summary(manifest))
	})
}

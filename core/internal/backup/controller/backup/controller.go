// Package backup runs Backups, deletes them, and keeps a Backup object for each
// archive in a store.
package backup

import (
	"context"
	"errors"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/snapshot"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

const (
	name           = "backup"
	indexByBackend = "spec.backend"
	indexByOwner   = "owner"
)

// Controller describes the controller.
func Controller() hub.Controller {
	return hub.Controller{Name: name, Optional: true, Workers: 4, Rules: rules, Setup: setup}
}

func rules(settings hub.Settings, rules *hub.Rules) {
	group := v1alpha1.GroupVersion.Group
	job.Rules(rules, "backups")
	mover.Rules(settings, rules)
	rules.Allow(group, "backups", "create", "delete")
	rules.Watch(group, "volumebackups", "create", "delete")
	rules.Allow(group, "volumebackups/status", "update")
	// Not get, which on * would open every node's and pod's proxy.
	rules.Allow("*", "*", "list")
	rules.Allow("", "namespaces", "get")
	rules.Allow("", "persistentvolumes", "get")
	rules.Allow("", "pods/exec", "get", "create")
	rules.Allow(snapshot.Group, "volumesnapshotclasses", "get")
	rules.Allow(snapshot.Group, "volumesnapshotcontents", "get", "create", "delete")
	rules.Allow(snapshot.Group, "volumesnapshots", "delete")
}

type reconciler struct {
	*job.Base
	limiter *job.Limiter
	mover   *mover.Mover
	// verified has, for each store, the listings of the backups that were found complete, by name.
	verified sync.Map
}

func setup(h *hub.Hub) error {
	base, err := job.For(h)
	if err != nil {
		return err
	}
	r := &reconciler{Base: base, limiter: job.NewLimiter(h.Workers[name])}
	if r.mover, err = mover.For(h); err != nil {
		return err
	}
	workers := job.SpareWorkers * h.Workers[name]
	backups, err := hub.NewLoop(h, name, workers, r.limiter.Around(r.reconcile))
	if err != nil {
		return err
	}
	r.limiter.Wake = backups.Add
	stores, err := hub.NewLoop(h, name+"-sync", workers, r.sync)
	if err != nil {
		return err
	}
	base.Monitor.Subscribe(func(backend string) {
		stores.Add(backend)
		known, _ := r.backupsIn(context.Background(), backend) // If the cache is not up, the watch queues them all.
		for _, backup := range known {
			if !backup.Status.Phase.Final() || len(backup.Finalizers) > 0 {
				backups.Add(backup.Name)
			}
		}
	})
	return errors.Join(
		h.Served.IndexField(context.Background(), &v1alpha1.Backup{}, indexByBackend, func(o client.Object) []string {
			backup, _ := o.(*v1alpha1.Backup)
			return []string{backup.Spec.Backend}
		}),
		h.Served.IndexField(context.Background(), &v1alpha1.VolumeBackup{}, indexByOwner,
			func(o client.Object) []string {
				return []string{string(ownerOf(o).UID)}
			}),
		backups.Watch(h.Served, &v1alpha1.Backup{}, hub.ByName, job.ExceptStatusChanges()),
		backups.Watch(h.Served, &v1alpha1.VolumeBackup{}, func(o client.Object) []string {
			return []string{ownerOf(o).Name}
		}),
		stores.Watch(h.Served, &v1alpha1.Backend{}, hub.ByName, job.ExceptStatusChanges()),
	)
}

func ownerOf(volume client.Object) metav1.OwnerReference {
	if owner := metav1.GetControllerOf(volume); owner != nil {
		return *owner
	}
	return metav1.OwnerReference{}
}

func (r *reconciler) backupsIn(ctx context.Context, backend string) ([]v1alpha1.Backup, error) {
	var backups v1alpha1.BackupList
	err := r.Served.List(ctx, &backups, client.MatchingFields{indexByBackend: backend})
	return backups.Items, err
}

func (r *reconciler) reconcile(ctx context.Context, name string) (time.Duration, error) {
	backup, err := job.Load(ctx, r.Base, name, func(b *v1alpha1.Backup) *v1alpha1.RunStatus {
		return &b.Status.RunStatus
	})
	if backup == nil {
		return 0, err
	}
	ctx = effect.OnBehalfOf(ctx, backup)
	p := &backupProcessor{
		Base: r.Base, Job: r.Begin(backup, &backup.Status.RunStatus, backup.Spec.Timeout), backup: backup,
	}
	ctx, p.mover = p.Bound(ctx), r.mover
	deleted, final := backup.DeletionTimestamp != nil, backup.Status.Phase.Final()
	switch {
	case p.needsPostHooks():
		// Neither a pause nor a deletion may leave an application frozen.
		return p.advance(ctx)
	case apply.Paused(backup) && final:
		return 0, nil
	case apply.Paused(backup):
		return 0, p.Show(ctx, status.Paused(apply.Describe(backup)))
	case (deleted || final) && !controllerutil.ContainsFinalizer(backup, v1alpha1.Finalizer):
		return 0, nil
	}
	// All that follows uses the store. Pruning can take hours, so deletions have a lane of their own.
	lane := backup.Spec.Backend
	if deleted {
		lane += " deletions"
	}
	if err := r.limiter.Take(name, lane); err != nil {
		return 0, err
	}
	switch {
	case deleted || final:
		return p.finalize(ctx)
	case backup.Annotations[v1alpha1.AnnotationImported] != "":
		return p.HandleError(ctx, p.describeImported(ctx), func(err error) error {
			return p.Stop(ctx, v1alpha1.PhaseFailed, err)
		})
	}
	return p.advance(ctx)
}

// Package job is what the controllers of Backups, Restores and VolumeBackups
// share: finding stores, recording progress, and deciding when to give up.
package job

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/hook"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Base is what the backup controllers have in common: the instance's settings, their parts of
// the hub, and access to stores and to objects of any kind.
type Base struct {
	hub.Settings
	Config *rest.Config
	Served cache.Cache
	Engine *apply.Engine
	Events *hub.Events
	Report hub.ReportFunc
	// Client is the hub's or, in an observing instance, one that sends no writes.
	Client  client.Client
	Monitor *backends.Monitor
	Cluster *kube.Cluster
}

// For returns the hub's base.
func For(h *hub.Hub) (*Base, error) {
	return hub.Shared(h, func(h *hub.Hub) (*Base, error) {
		monitor, err := backends.For(h)
		if err != nil {
			return nil, err
		}
		cluster, err := kube.Connect(h.Config)
		base := &Base{
			Settings: h.Settings, Config: h.Config, Served: h.Served, Engine: h.Engine, Events: h.Events,
			Report: h.Report, Client: h.Client, Monitor: monitor, Cluster: cluster,
		}
		if h.Gate.Observing() {
			base.Client = observingClient{h.Client}
		}
		return base, err
	})
}

// Rules adds the rights to run the jobs of one resource.
func Rules(rules *hub.Rules, resource string) {
	backends.Rules(rules)
	rules.Watch(v1alpha1.GroupVersion.Group, resource, "patch")
	rules.Allow(v1alpha1.GroupVersion.Group, resource+"/status", "update")
}

// Store returns a Backend's store, if it passed its last check.
func (b *Base) Store(ctx context.Context, name string) (archive.Store, error) {
	backend, err := b.Monitor.Find(ctx, name)
	if err != nil {
		return archive.Store{}, err
	}
	connection, err := b.Monitor.Get(ctx, name)
	if err != nil {
		return archive.Store{}, err
	}
	files, err := connection.Provider.Archives()
	return archive.Store{
		Files: files, Backend: connection.Backend, ReadOnly: backend.Spec.ReadOnly, Repository: connection.Repository,
	}, err
}

// Copier returns the means to copy a Backend's volumes.
func (b *Base) Copier(ctx context.Context, name string) (provider.VolumeCopier, provider.Backend, error) {
	connection, err := b.Monitor.Get(ctx, name)
	if err != nil {
		return nil, provider.Backend{}, err
	}
	copier, err := connection.Provider.Copier()
	return copier, connection.Backend, err
}

// Labels returns the labels that give a new Orlop object to this instance.
func (b *Base) Labels() map[string]string { return LabelsFor(b.Instance) }

// LabelsFor is [Base.Labels] for any instance.
func LabelsFor(instance apply.Instance) map[string]string {
	if instance == "" {
		return map[string]string{}
	}
	return map[string]string{v1alpha1.LabelInstance: string(instance)}
}

// Load reads an object from the cache and, unless that shows it as finished, from
// the server: a step must not be repeated because the cache lags. An observing
// instance gets none.
func Load[T any, P interface {
	*T
	client.Object
}](ctx context.Context, b *Base, name string, run func(P) *v1alpha1.RunStatus) (P, error) {
	key, cached := client.ObjectKey{Name: name}, P(new(T))
	if found, err := b.Engine.ReadCached(ctx, b.Served, key, cached); !found {
		return nil, err
	}
	if b.Gate.Observing() {
		notePendingWork(ctx, cached, run(cached))
		return nil, nil
	}
	if run(cached).Phase.Final() && len(cached.GetFinalizers()) == 0 {
		return cached, nil
	}
	live := P(new(T))
	if err := b.Client.Get(ctx, key, live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// SetFinalCondition sets the Ready condition that goes with a final phase.
func SetFinalCondition(run *v1alpha1.RunStatus, generation int64, done string) {
	var problem *status.Problem
	if run.Phase == v1alpha1.PhasePartiallyFailed && len(run.Problems) > 0 {
		problem = status.Waitingf(string(run.Phase), "%s, but with errors (%d), the first: %s", done,
			run.Errors, run.Problems[0])
	} else if run.Warnings > 0 && len(run.Problems) > 0 {
		done = fmt.Sprintf("%s, with warnings (%d), the first: %s", done, run.Warnings, run.Problems[0])
	}
	status.SetReady(&run.CommonStatus, generation, problem, done)
}

// ExceptStatusChanges filters a watch, so that a job's own status
// writes do not cut its waits between retries short.
func ExceptStatusChanges() predicate.Predicate {
	return predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{},
		predicate.Funcs{
			// A watch that was cut off shows an object that was deleted and made again as an update.
			UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() },
		})
}

// ArchiveLost reports whether a finished Backup's archive has since gone, or been found damaged.
func ArchiveLost(backup *v1alpha1.Backup) bool {
	reason := status.Ready(backup.Status.CommonStatus).Reason
	return reason == v1alpha1.ReasonArchiveMissing || reason == v1alpha1.ReasonArchiveDamaged
}

// DeleteWithArchive deletes a Backup, and has the controller delete its files and snapshots.
func DeleteWithArchive(ctx context.Context, c client.Client, backup *v1alpha1.Backup) error {
	before := backup.DeepCopy()
	metav1.SetMetaDataAnnotation(&backup.ObjectMeta, v1alpha1.AnnotationDeleteArchive, "true")
	controllerutil.AddFinalizer(backup, v1alpha1.Finalizer)
	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	if err := c.Patch(ctx, backup, patch); err != nil {
		return err
	}
	return c.Delete(ctx, backup, client.Preconditions{UID: &backup.UID})
}

// CheckStore says why a store cannot take a Backup.
func CheckStore(spec v1alpha1.BackupSpec, store archive.Store, hasRepository bool) error {
	if err := store.Writable(); err != nil || !spec.MoveSnapshotData || hasRepository {
		return err
	}
	return Invalid([]string{"moveSnapshotData needs a repository, and Backend " + store.Backend.Name + " has none"})
}

// Compile returns a Backup's filter and hooks, or all that is wrong with its spec.
func Compile(spec v1alpha1.BackupSpec) (*selection.Filter, *hook.Set, error) {
	filter, faults := selection.ForBackup(spec)
	hooks, hookFaults := hook.ForBackup(spec.Hook)
	return filter, hooks, Invalid(append(faults, hookFaults...))
}

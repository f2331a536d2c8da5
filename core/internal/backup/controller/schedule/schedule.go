// Package schedule makes Backups at set times, and deletes old ones.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

const (
	name            = "schedule"
	indexBySchedule = "schedule"
	indexByBackend  = "spec.template.backend"
	nameTime        = "20060102150405"
	// delayPerBackup spaces a Schedule's passes by its size. Each reads all its Backups, so a pass
	// for each change would make importing or deleting many cost the square of their number.
	delayPerBackup = time.Millisecond
)

// Controller describes the controller.
func Controller() hub.Controller {
	return hub.Controller{Name: name, Optional: true, Workers: 2, Rules: rules, Setup: setup}
}

func rules(_ hub.Settings, rules *hub.Rules) {
	backends.Rules(rules)
	rules.Watch(v1alpha1.GroupVersion.Group, "schedules")
	rules.Allow(v1alpha1.GroupVersion.Group, "schedules/status", "update")
	rules.Watch(v1alpha1.GroupVersion.Group, "backups", "create", "patch", "delete")
	rules.Allow("", "namespaces", "get")
}

type reconciler struct {
	*job.Base
	// counts has the number of each Schedule's Backups, as of its last pass.
	counts *sync.Map
}

func setup(h *hub.Hub) error {
	base, err := job.For(h)
	if err != nil {
		return err
	}
	r := reconciler{Base: base, counts: &sync.Map{}}
	loop, err := hub.NewLoop(h, name, h.Workers[name], r.reconcile)
	if err != nil {
		return err
	}
	base.Monitor.Subscribe(func(backend string) {
		var users v1alpha1.ScheduleList
		// If the cache is not up, the watch queues them all.
		_ = h.Served.List(context.Background(), &users, client.MatchingFields{indexByBackend: backend})
		for _, schedule := range users.Items {
			loop.Add(schedule.Name)
		}
	})
	return errors.Join(
		h.Served.IndexField(context.Background(), &v1alpha1.Schedule{}, indexByBackend, func(o client.Object) []string {
			schedule, _ := o.(*v1alpha1.Schedule)
			return []string{schedule.Spec.Template.Backend}
		}),
		h.Served.IndexField(context.Background(), &v1alpha1.Backup{}, indexBySchedule, scheduleOf),
		loop.Watch(h.Served, &v1alpha1.Schedule{}, hub.ByName),
		loop.Watch(h.Served, &v1alpha1.Backup{}, func(backup client.Object) []string {
			for _, schedule := range scheduleOf(backup) {
				loop.AddAfter(schedule, r.delay(schedule))
			}
			return nil
		}),
		r.exportMetrics(h),
	)
}

func (r reconciler) delay(schedule string) time.Duration {
	stored, _ := r.counts.Load(schedule)
	count, _ := stored.(int)
	return time.Duration(count) * delayPerBackup
}

func scheduleOf(backup client.Object) []string {
	if schedule := backup.GetLabels()[v1alpha1.LabelSchedule]; schedule != "" {
		return []string{schedule}
	}
	return nil
}

func (r reconciler) reconcile(ctx context.Context, name string) (time.Duration, error) {
	schedule := &v1alpha1.Schedule{}
	found, err := r.Engine.ReadCached(ctx, r.Served, client.ObjectKey{Name: name}, schedule)
	if !found || schedule.DeletionTimestamp != nil {
		r.counts.Delete(name)
		return 0, err
	}
	ctx = effect.OnBehalfOf(ctx, schedule)
	state := &schedule.Status
	times, problem := check(schedule)
	if problem != nil {
		return 0, r.Report(ctx, schedule, &state.CommonStatus, problem, "", func() { state.NextScheduleTime = nil })
	}
	backups, err := r.backupsOf(ctx, schedule)
	if err != nil {
		return 0, err
	}
	r.counts.Store(name, len(backups))
	unusable := r.checkStore(ctx, schedule.Spec.Template.Backend)
	if errors.Is(unusable, backends.ErrUnchecked) {
		return 0, nil
	}
	now := time.Now().In(times.zone)
	updated, err := r.runIfDue(ctx, schedule, times, backups, now, unusable == nil)
	toDelete, nextExpiry := expired(backups, schedule.Spec.Retention, now)
	err = errors.Join(err, r.prune(ctx, schedule, toDelete))

	if good := lastGood(backups); good != nil {
		updated.LastGoodBackup = good.Name
	}
	problem = cmp.Or(status.Explain(unusable), r.nameTaken(ctx, updated.LastBackup, backups), lastRun(backups))
	if err != nil && !status.Stale(err) {
		problem = status.Explain(err)
	}
	err = errors.Join(err, r.Report(ctx, schedule, &state.CommonStatus, problem, "backups are made on time", func() {
		updated.CommonStatus = state.CommonStatus
		*state = updated
	}))
	// A run that is overdue waits for the last one, whose end the watch reports.
	wait := time.Hour
	for _, event := range []time.Time{updated.NextScheduleTime.Time, nextExpiry} {
		if event.After(now) {
			wait = min(wait, event.Sub(now))
		}
	}
	return wait, err
}

// check returns the timetable, or why the Schedule does not run.
func check(schedule *v1alpha1.Schedule) (timetable, *status.Problem) {
	times, err := parse(schedule.Spec)
	_, _, templateErr := job.Compile(schedule.Spec.Template)
	switch err := cmp.Or(err, templateErr); {
	case err != nil:
		return times, status.Waitingf(v1alpha1.ReasonInvalidSpec, "%v", err)
	case apply.Paused(schedule):
		return times, status.Paused(apply.Describe(schedule))
	case schedule.Spec.Paused:
		return times, status.Waitingf(v1alpha1.ReasonPaused,
			"Schedule %s is paused; set spec.paused to false to resume", schedule.Name)
	}
	return times, nil
}

// checkStore says why no backup can be made in a Backend now.
func (r reconciler) checkStore(ctx context.Context, backend string) error {
	store, err := r.Store(ctx, backend)
	if err == nil && store.ReadOnly {
		return status.Waitingf(v1alpha1.ReasonReadOnly, "%v", store.Writable())
	}
	return err
}

// nameTaken notices a run that made nothing, since another cluster's Schedule had written its name.
func (r reconciler) nameTaken(ctx context.Context, last string, own []v1alpha1.Backup) *status.Problem {
	if last == "" || slices.ContainsFunc(own, func(b v1alpha1.Backup) bool { return b.Name == last }) {
		return nil
	}
	var backup v1alpha1.Backup
	err := r.Served.Get(ctx, client.ObjectKey{Name: last}, &backup)
	if err != nil || !imported(backup) || backup.Status.Cluster == "" {
		return nil
	}
	return status.Waitingf(v1alpha1.ReasonNameTaken,
		"another cluster has made the backup %s; give each cluster's Schedule a name of its own", last)
}

// backupsOf returns, newest first, the Schedule's Backups that this cluster made.
func (r reconciler) backupsOf(ctx context.Context, schedule *v1alpha1.Schedule) ([]v1alpha1.Backup, error) {
	var list v1alpha1.BackupList
	if err := r.Served.List(ctx, &list, client.MatchingFields{indexBySchedule: schedule.Name}); err != nil {
		return nil, err
	}
	return madeHere(list.Items, func() (string, error) { return r.Cluster.ID(ctx) })
}

func madeHere(backups []v1alpha1.Backup, clusterID func() (string, error)) ([]v1alpha1.Backup, error) {
	if slices.ContainsFunc(backups, imported) {
		cluster, err := clusterID()
		if err != nil {
			return nil, err
		}
		backups = slices.DeleteFunc(backups, func(b v1alpha1.Backup) bool {
			return imported(b) && b.Status.Cluster != cluster
		})
	}
	newestFirst(backups)
	return backups, nil
}

// exemptFromRetention reports whether an expired Backup stays all the same.
func exemptFromRetention(backup *v1alpha1.Backup, storeUnwritable bool) bool {
	return backup.Status.Phase != v1alpha1.PhaseFailed && storeUnwritable || apply.Paused(backup)
}

func imported(backup v1alpha1.Backup) bool {
	return backup.Annotations[v1alpha1.AnnotationImported] != ""
}

func (r reconciler) prune(ctx context.Context, schedule *v1alpha1.Schedule, toDelete []v1alpha1.Backup) error {
	var errs []error
	for _, backup := range toDelete {
		backend, err := r.Monitor.Find(ctx, backup.Spec.Backend)
		if exemptFromRetention(&backup, err != nil || backend.Spec.ReadOnly) {
			continue
		}
		if err := job.DeleteWithArchive(ctx, r.Client, &backup); err != nil {
			errs = append(errs, client.IgnoreNotFound(err))
			continue
		}
		r.Events.Normalf(schedule, "Expired", "deleted Backup %s", backup.Name)
	}
	return errors.Join(errs...)
}

// lastGood returns the newest of backups that is Completed and still there, or nil.
func lastGood(backups []v1alpha1.Backup) *v1alpha1.Backup {
	for _, backup := range backups {
		if outcome(&backup) == v1alpha1.PhaseCompleted && backup.DeletionTimestamp == nil {
			return &backup
		}
	}
	return nil
}

// lastRun returns the problem of the newest backup that has something to say.
func lastRun(backups []v1alpha1.Backup) *status.Problem {
	for _, backup := range backups {
		switch ready := status.Ready(backup.Status.CommonStatus); {
		case backup.DeletionTimestamp != nil || ready.Reason == "" || ready.Reason == v1alpha1.ReasonProgressing:
		case ready.Status == metav1.ConditionTrue:
			return nil
		default:
			return status.Waitingf(ready.Reason, "Backup %s: %s", backup.Name, ready.Message)
		}
	}
	return nil
}

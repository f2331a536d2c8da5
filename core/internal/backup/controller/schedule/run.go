package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// runIfDue makes the Backup that is due. While the store is not usable, the run stays due.
func (r reconciler) runIfDue(
	ctx context.Context, schedule *v1alpha1.Schedule, times timetable, backups []v1alpha1.Backup,
	now time.Time, usable bool,
) (v1alpha1.ScheduleStatus, error) {
	state := v1alpha1.ScheduleStatus{
		LastScheduleTime: schedule.Status.LastScheduleTime, LastBackup: schedule.Status.LastBackup,
	}
	last := cmp.Or(state.LastScheduleTime, &schedule.CreationTimestamp).Time
	due := times.due(last, now)
	newest, err := r.lastBackup(ctx, state.LastBackup, backups)
	if due.IsZero() && newest != nil && waitsForOldBackend(schedule, newest) {
		due = now.Truncate(time.Second) // Repeat the run that never began.
	}
	blocks := func(b v1alpha1.Backup) bool { return !b.Status.Phase.Final() && !waitsForOldBackend(schedule, &b) }
	switch {
	case due.IsZero() || err != nil:
	case schedule.Spec.SkipImmediately && status.Ready(schedule.Status.CommonStatus).Reason == v1alpha1.ReasonPaused:
		last, state.LastScheduleTime = due, &metav1.Time{Time: due}
	case !usable || slices.ContainsFunc(backups, blocks) || newest != nil && blocks(*newest):
	default:
		name := schedule.Name + "-" + due.UTC().Format(nameTime)
		if err = r.create(ctx, schedule, name); err == nil {
			last, state.LastScheduleTime, state.LastBackup = due, &metav1.Time{Time: due}, name
		}
	}
	state.NextScheduleTime = &metav1.Time{Time: times.Next(last)}
	for _, backup := range backups {
		replaced := backup.Name != state.LastBackup && waitsForOldBackend(schedule, &backup)
		if err == nil && replaced && backup.DeletionTimestamp == nil && !apply.Paused(&backup) {
			unchanged := client.Preconditions{ResourceVersion: &backup.ResourceVersion}
			err = client.IgnoreNotFound(r.Client.Delete(ctx, &backup, unchanged))
		}
	}
	return state, err
}

// waitsForOldBackend reports whether a Backup still waits to begin, for a Backend that its Schedule no longer names.
func waitsForOldBackend(schedule *v1alpha1.Schedule, backup *v1alpha1.Backup) bool {
	return backup.Status.Phase == v1alpha1.PhasePending && backup.Spec.Backend != schedule.Spec.Template.Backend
}

// lastBackup returns the Backup that was made last, if it is still there.
func (r reconciler) lastBackup(ctx context.Context, name string, cached []v1alpha1.Backup) (*v1alpha1.Backup, error) {
	if i := slices.IndexFunc(cached, func(b v1alpha1.Backup) bool { return b.Name == name }); i >= 0 {
		return &cached[i], nil
	}
	if name == "" {
		return nil, nil
	}
	// The cache may not have it yet.
	backup := &v1alpha1.Backup{}
	if found, err := r.Engine.Read(ctx, r.Served, client.ObjectKey{Name: name}, backup); !found {
		return nil, err
	}
	return backup, nil
}

func (r reconciler) create(ctx context.Context, schedule *v1alpha1.Schedule, name string) error {
	backup := &v1alpha1.Backup{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: r.Labels()}, Spec: schedule.Spec.Template,
	}
	backup.Labels[v1alpha1.LabelSchedule] = schedule.Name
	// Such annotations choose snapshot classes.
	for key, value := range schedule.Annotations {
		if strings.HasPrefix(key, "velero.io/") {
			metav1.SetMetaDataAnnotation(&backup.ObjectMeta, key, value)
		}
	}
	switch err := r.Client.Create(ctx, backup); {
	case apierrors.IsAlreadyExists(err):
	case err != nil:
		return fmt.Errorf("create Backup %s: %w", name, err)
	default:
		r.Events.Normalf(schedule, "Started", "created Backup %s", name)
	}
	return nil
}

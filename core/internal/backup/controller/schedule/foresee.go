package schedule

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
)

// Foresee returns the Backups that a Schedule would delete now, or why it does not run.
func Foresee(
	ctx context.Context, cluster client.Reader, instance apply.Instance, schedule *v1alpha1.Schedule, now time.Time,
) ([]v1alpha1.Backup, error) {
	times, problem := check(schedule)
	if problem != nil {
		return nil, problem
	}
	if schedule.Spec.Retention == (v1alpha1.Retention{}) {
		return nil, nil
	}
	var list v1alpha1.BackupList
	if err := cluster.List(ctx, &list, client.MatchingLabelsSelector{Selector: instance.Served()}); err != nil {
		return nil, err
	}
	backups := slices.DeleteFunc(list.Items, func(b v1alpha1.Backup) bool {
		return !slices.Contains(scheduleOf(&b), schedule.Name)
	})
	backups, err := madeHere(backups, func() (string, error) {
		var system corev1.Namespace
		err := cluster.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system)
		return string(system.UID), client.IgnoreNotFound(err)
	})
	toDelete, _ := expired(backups, schedule.Spec.Retention, now.In(times.zone))
	return slices.DeleteFunc(toDelete, func(backup v1alpha1.Backup) bool {
		var backend v1alpha1.Backend
		missing := cluster.Get(ctx, client.ObjectKey{Name: backup.Spec.Backend}, &backend) != nil
		return exemptFromRetention(&backup, missing || backend.Spec.ReadOnly)
	}), err
}

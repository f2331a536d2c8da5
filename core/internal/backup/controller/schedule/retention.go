package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
)

// started is not the object's age, since an imported Backup is younger than its archive.
func started(backup *v1alpha1.Backup) time.Time {
	return cmp.Or(backup.Status.StartTimestamp, &backup.CreationTimestamp).Time
}

func newestFirst(backups []v1alpha1.Backup) {
	slices.SortFunc(backups, func(a, b v1alpha1.Backup) int {
		return cmp.Or(started(&b).Compare(started(&a)), cmp.Compare(b.Name, a.Name))
	})
}

// outcome is the phase, or Failed if the archive has since gone or been damaged.
func outcome(backup *v1alpha1.Backup) v1alpha1.Phase {
	if job.ArchiveLost(backup) {
		return v1alpha1.PhaseFailed
	}
	return backup.Status.Phase
}

// expired returns which of backups, newest first, to delete, and when the next
// will expire. Days, weeks and months are those of now's zone.
func expired(
	backups []v1alpha1.Backup, retention v1alpha1.Retention, now time.Time,
) (toDelete []v1alpha1.Backup, next time.Time) {
	backups = slices.DeleteFunc(slices.Clone(backups), func(b v1alpha1.Backup) bool {
		return !b.Status.Phase.Final() || b.DeletionTimestamp != nil
	})
	kept, maxAge := keptByCalendar(backups, retention, now.Location()), retention.MaxAge.Or(0)
	onlyCalendar := max(retention.KeepDaily, retention.KeepWeekly, retention.KeepMonthly) > 0 &&
		maxAge == 0 && retention.MaxCount == 0
	// Each phase is counted by itself, so that failures never push good backups out.
	seen := map[v1alpha1.Phase]int32{}
	for i, backup := range backups {
		phase := outcome(&backup)
		seen[phase]++
		// The last good backup stays, and so does a partial one that has newer data.
		lastGood := seen[phase] == 1 && phase != v1alpha1.PhaseFailed &&
			(phase == v1alpha1.PhaseCompleted || seen[v1alpha1.PhaseCompleted] == 0)
		switch expiry := started(&backup).Add(maxAge); {
		case lastGood, kept.Has(backup.Name):
		case onlyCalendar && i == 0: // It says why the Schedule fails.
		case onlyCalendar, retention.MaxCount > 0 && seen[phase] > retention.MaxCount, maxAge > 0 && !expiry.After(now):
			toDelete = append(toDelete, backup)
		case maxAge > 0:
			next = expiry
		}
	}
	return toDelete, next
}

// keptByCalendar names the backups that stand for a day, a week or a month.
func keptByCalendar(backups []v1alpha1.Backup, retention v1alpha1.Retention, zone *time.Location) sets.Set[string] {
	kept := sets.New[string]()
	for _, rule := range []struct {
		count  int32
		period func(time.Time) string
	}{
		{retention.KeepDaily, func(t time.Time) string { return t.Format(time.DateOnly) }},
		{retention.KeepWeekly, func(t time.Time) string { return fmt.Sprint(t.ISOWeek()) }},
		{retention.KeepMonthly, func(t time.Time) string { return t.Format("2006-01") }},
	} {
		// A partial backup stands only for a period that has no whole one, and pushes no whole one out.
		whole, partial := sets.New[string](), sets.New[string]()
		var candidates []v1alpha1.Backup
		periodOf := func(b *v1alpha1.Backup) string { return rule.period(started(b).In(zone)) }
		for _, backup := range backups {
			switch period := periodOf(&backup); {
			case len(whole) == int(rule.count):
			case outcome(&backup) == v1alpha1.PhaseCompleted && !whole.Has(period):
				whole.Insert(period)
				kept.Insert(backup.Name)
			case outcome(&backup) == v1alpha1.PhasePartiallyFailed:
				candidates = append(candidates, backup)
			}
		}
		for _, backup := range candidates {
			period := periodOf(&backup)
			if len(partial) < int(rule.count) && !whole.Has(period) && !partial.Has(period) {
				partial.Insert(period)
				kept.Insert(backup.Name)
			}
		}
	}
	return kept
}

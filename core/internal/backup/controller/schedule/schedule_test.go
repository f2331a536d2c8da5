package schedule

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// now is a Saturday. Oslo's clocks go forward in the night that follows.
var now = time.Date(2026, time.March, 28, 12, 0, 0, 0, time.UTC)

func TestTimetable(t *testing.T) {
	for spec, want := range map[[2]string]string{
		{"0 4 * * *", ""}:                         "03-29 04:00",
		{"0 4 * * *", "Europe/Oslo"}:              "03-29 02:00",
		{" CRON_TZ=Europe/Oslo\t0 4 * * *\n", ""}: "03-29 02:00",
		{"0 0 * * 7", ""}:                         "03-29 00:00",
		{"0 0 * * 5-7", ""}:                       "03-29 00:00",
		{"@monthly", ""}:                          "04-01 00:00",
	} {
		times, err := parse(v1alpha1.ScheduleSpec{Schedule: spec[0], TimeZone: spec[1]})
		require.NoError(t, err)
		assert.Equal(t, want, times.Next(now).UTC().Format("01-02 15:04"), spec)
	}
	for spec, want := range map[[2]string]string{
		{"0 0 0 * * *", ""}:                       "expected exactly 5 fields",
		{"CRON_TZ=UTC", ""}:                       "expected exactly 5 fields",
		{"0 0 30 2 *", ""}:                        "never comes",
		{"@daily", "Oslo"}:                        "not a time zone",
		{"CRON_TZ=UTC @daily", "Europe/Helsinki"}: "give one",
	} {
		_, err := parse(v1alpha1.ScheduleSpec{Schedule: spec[0], TimeZone: spec[1]})
		assert.ErrorContains(t, err, want)
	}
}

func TestMissedRunsBecomeOne(t *testing.T) {
	times, err := parse(v1alpha1.ScheduleSpec{Schedule: "30 * * * *"})
	require.NoError(t, err)
	assert.Equal(t, now.Add(-30*time.Minute), times.due(now.AddDate(0, 0, -3), now).UTC())
	assert.Zero(t, times.due(now.Add(-30*time.Minute), now))
}

// A history has a letter for each day's backup, today's first: Completed,
// Partial, Failed, Running, or Lost from the store. A dot is one that is deleted.
func TestRetention(t *testing.T) {
	phases := map[rune]v1alpha1.Phase{
		'C': v1alpha1.PhaseCompleted, 'L': v1alpha1.PhaseCompleted, 'P': v1alpha1.PhasePartiallyFailed,
		'F': v1alpha1.PhaseFailed, 'R': v1alpha1.PhaseInProgress,
	}
	for _, c := range []struct {
		retention     v1alpha1.Retention
		history, want string
	}{
		{v1alpha1.Retention{}, "CFCC", "CFCC"},
		{v1alpha1.Retention{MaxCount: 2}, "RCCCC", "RCC.."},
		{v1alpha1.Retention{MaxCount: 1}, "FFPPCC", "F.P.C."},
		{v1alpha1.Retention{MaxAge: "2d12h"}, "CCCCP", "CCC.."},
		{v1alpha1.Retention{MaxAge: "1h"}, "FFRPFCC", "F.RP.C."},
		{v1alpha1.Retention{MaxAge: "1h", MaxCount: 1}, "LCC", "LC."},
		{v1alpha1.Retention{KeepDaily: 2}, "FFCPCCP", "F.CPC.."},
		{v1alpha1.Retention{KeepDaily: 2}, "PPPCCC", "PP.CC."},
		{v1alpha1.Retention{KeepWeekly: 2}, "CCCCCCCC", "C.....C."},
		{v1alpha1.Retention{KeepWeekly: 2, MaxAge: "1d12h"}, "CCCCCCCC", "CC....C."},
		{v1alpha1.Retention{KeepMonthly: 1, MaxCount: 2}, "PCCC", "PCC."},
	} {
		backups := make([]v1alpha1.Backup, len(c.history))
		for day, letter := range c.history {
			backups[day].Name, backups[day].Status.Phase = strconv.Itoa(day), phases[letter]
			backups[day].Status.StartTimestamp = &metav1.Time{Time: now.AddDate(0, 0, -day)}
			if letter == 'L' {
				backups[day].Status.Conditions = []metav1.Condition{
					{Type: v1alpha1.ConditionReady, Reason: v1alpha1.ReasonArchiveMissing},
				}
			}
		}
		got := strings.Split(c.history, "")
		toDelete, _ := expired(backups, c.retention, now)
		for _, backup := range toDelete {
			got[backup.Name[0]-'0'] = "."
		}
		assert.Equal(t, c.want, strings.Join(got, ""), c.retention)
	}
}

func TestEachTimeIsDueOnceWhenTheClocksChange(t *testing.T) {
	for _, c := range []struct{ schedule, zone, after, want string }{
		{"30 2 * * *", "Europe/Oslo", "03-28 12:00", "03-29 01:00, 03-30 00:30"},
		{"0,30 2 * * *", "Europe/Oslo", "03-28 12:00", "03-29 01:00, 03-30 00:00"},
		{"30 2 * * *", "Europe/Oslo", "10-24 12:00", "10-25 00:30, 10-26 01:30"},
		{"30 2 * * *", "Europe/Oslo", "10-25 01:10", "10-26 01:30"},
		{"30 * * * *", "Europe/Oslo", "10-25 00:00", "10-25 00:30, 10-25 01:30, 10-25 02:30"},
		{"30 1 * * *", "America/New_York", "10-31 12:00", "11-01 05:30, 11-02 06:30"},
		{"@daily", "America/Santiago", "09-05 12:00", "09-06 04:00, 09-07 03:00"},
		{"15 2 * * *", "Australia/Lord_Howe", "10-03 00:00", "10-03 15:30, 10-04 15:15"},
	} {
		times, err := parse(v1alpha1.ScheduleSpec{Schedule: c.schedule, TimeZone: c.zone})
		require.NoError(t, err)
		at, err := time.Parse("2006-01-02 15:04", "2026-"+c.after)
		require.NoError(t, err)
		var got []string
		for range strings.Split(c.want, ", ") {
			at = times.Next(at)
			got = append(got, at.UTC().Format("01-02 15:04"))
		}
		assert.Equal(t, c.want, strings.Join(got, ", "), c)
	}
}

// Retention runs after each backup, so what it keeps today must be what later days need.
func TestCalendarRetentionOverAYear(t *testing.T) {
	zone, err := time.LoadLocation("Pacific/Auckland")
	require.NoError(t, err)
	var backups []v1alpha1.Backup
	for at := time.Date(2025, time.April, 1, 1, 0, 0, 0, zone); at.Before(now); at = at.Add(12 * time.Hour) {
		var backup v1alpha1.Backup
		backup.Name, backup.Status.Phase = at.Format("Jan2.15"), v1alpha1.PhaseCompleted
		backup.Status.StartTimestamp = &metav1.Time{Time: at.UTC()}
		backups = slices.Insert(backups, 0, backup)
		toDelete, _ := expired(backups, v1alpha1.Retention{KeepDaily: 3, KeepWeekly: 3, KeepMonthly: 3}, at)
		backups = slices.DeleteFunc(backups, func(b v1alpha1.Backup) bool {
			return slices.ContainsFunc(toDelete, func(d v1alpha1.Backup) bool { return d.Name == b.Name })
		})
	}
	var kept []string
	for _, backup := range backups {
		kept = append(kept, backup.Name)
	}
	assert.Equal(t, strings.Fields("Mar28.13 Mar27.13 Mar26.13 Mar22.13 Mar15.13 Feb28.13 Jan31.13"), kept)
}

package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // An image may have no zone files.

	"github.com/robfig/cron/v3"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// timetable is the times of a Schedule, in its zone.
type timetable struct {
	cron cron.Schedule
	zone *time.Location
	// byWallClock says that cron works on the zone's wall-clock time, written as if it were UTC.
	byWallClock bool
}

const everyHour = 1<<24 - 1

func parse(spec v1alpha1.ScheduleSpec) (timetable, error) {
	fields, zone := strings.Fields(spec.Schedule), spec.TimeZone
	if len(fields) > 0 && (strings.HasPrefix(fields[0], "CRON_TZ=") || strings.HasPrefix(fields[0], "TZ=")) {
		_, inline, _ := strings.Cut(fields[0], "=")
		if zone != "" && zone != inline {
			return timetable{}, fmt.Errorf("schedule says %s and timeZone says %s; give one", inline, zone)
		}
		fields, zone = fields[1:], inline
	}
	zone = cmp.Or(zone, "UTC")
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" || strings.ContainsAny(zone, " \t") {
		return timetable{}, fmt.Errorf("%q is not a time zone such as Europe/Oslo", zone)
	}
	// Every cron but this library's also takes 7 for Sunday.
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	parsed, err := cron.ParseStandard("CRON_TZ=" + zone + " " + strings.Join(fields, " "))
	if err != nil {
		return timetable{}, fmt.Errorf("schedule %q: %w", spec.Schedule, err)
	}
	if parsed.Next(time.Now()).IsZero() {
		return timetable{}, errors.New("schedule " + spec.Schedule + " names a day that never comes")
	}
	times := timetable{cron: parsed, zone: location}
	// What runs every hour goes on doing so when the clocks change.
	if fixed, ok := parsed.(*cron.SpecSchedule); ok && fixed.Hour&everyHour != everyHour {
		fixed.Location, times.byWallClock = time.UTC, true
	}
	return times, nil
}

// Next returns the first time that is due after a time, or zero. Left to itself,
// the library drops a time that the clocks skip, and gives twice one that they repeat.
func (t timetable) Next(after time.Time) time.Time {
	if !t.byWallClock {
		return t.cron.Next(after)
	}
	for wall := t.cron.Next(t.wallClock(after)); !wall.IsZero(); wall = t.cron.Next(wall) {
		if next := t.firstTimeAt(wall); next.After(after) {
			return next
		}
	}
	return time.Time{}
}

func (t timetable) offset(at time.Time) time.Duration {
	_, seconds := at.In(t.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (t timetable) wallClock(at time.Time) time.Time { return at.UTC().Add(t.offset(at)) }

// firstTimeAt returns when the zone's clocks first show a time, or jump past it.
func (t timetable) firstTimeAt(wall time.Time) time.Time {
	const day = 24 * time.Hour
	byOldOffset, byNewOffset := wall.Add(-t.offset(wall.Add(-day))), wall.Add(-t.offset(wall.Add(day)))
	for _, at := range []time.Time{byOldOffset, byNewOffset} {
		if t.wallClock(at).Equal(wall) {
			return at
		}
	}
	jump, _ := byOldOffset.In(t.zone).ZoneBounds()
	return jump
}

func sundayAsZero(days string) string {
	parts := strings.Split(days, ",")
	for i, part := range parts {
		if from, toSunday := strings.CutSuffix(part, "-7"); toSunday {
			parts[i] = from + "-6,0"
		} else if part == "7" {
			parts[i] = "0"
		}
	}
	return strings.Join(parts, ",")
}

// due returns the latest time after last that is not after now, or zero. Runs
// that were missed become one.
func (t timetable) due(last, now time.Time) time.Time {
	var latest time.Time
	for next := t.Next(last); !next.IsZero() && !next.After(now); next = t.Next(next) {
		latest = next
	}
	return latest
}

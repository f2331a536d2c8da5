package mover

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
)

const (
	// blockedAfter is how long a Job may make no progress before status says why. Any pod waits a little.
	blockedAfter = 15 * time.Second
	// longestPause is how long the count of bytes in status may lag.
	longestPause = 30 * time.Second
)

// progressPace shows a Job's bytes less often as it ages, since each time costs a write of status.
type progressPace struct {
	started, shownAt time.Time
	shown            Progress
}

// due reports whether to show progress now. Only the count of bytes ever waits.
func (p *progressPace) due(progress Progress, now time.Time) bool {
	switch {
	case !p.shown.Started:
		p.started = now
	case progress.Blocker == p.shown.Blocker && now.Sub(p.shownAt) < min(p.shownAt.Sub(p.started)/2, longestPause):
		return false
	}
	p.shown, p.shownAt = progress, now
	return true
}

// report shows how the Job is doing, and fails it once it has stood still for the timeout.
func (a *attempt) report(ctx context.Context, problem error) error {
	printed := a.printed.Load()
	if printed.Activity() != a.activity || a.started && problem == nil && a.task.Purpose == Prunes {
		a.activity, a.progressed = printed.Activity(), time.Now()
	}
	still, blocker := time.Since(a.progressed), ""
	switch {
	case still < min(blockedAfter, a.task.Timeout):
	case problem != nil:
		blocker = problem.Error()
	case a.started:
		blocker = a.redact(printed.LastError)
	default:
		blocker = cmp.Or(a.lastWarning(ctx), "its pod has not started")
	}
	if blocker != "" {
		blocker = fmt.Sprintf("Job %s: %s", a.key, blocker)
	}
	if progress := a.progress(blocker); a.pace.due(progress, time.Now()) {
		a.show(progress)
	}
	if still >= max(a.task.Timeout, blockedAfter) {
		return job.Failf("no progress for %s: %s", a.task.Timeout, cmp.Or(blocker, "check its volume and the store"))
	}
	return nil
}

func (a *attempt) progress(blocker string) Progress {
	printed := a.printed.Load()
	return Progress{
		DataProgress: v1alpha1.DataProgress{TotalBytes: printed.TotalBytes, BytesDone: printed.BytesDone},
		Started:      a.started, Blocker: blocker,
	}
}

func (a *attempt) show(progress Progress) {
	if a.task.Show != nil {
		a.task.Show(progress)
	}
}

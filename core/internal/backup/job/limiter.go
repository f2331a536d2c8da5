package job

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/orlop-storage/orlop/core/internal/hub"
)

// SpareWorkers multiplies the worker count of a loop that has a [Limiter], so that
// workers remain when some Backends hang.
const SpareWorkers = 16

// ErrQueued ends a pass that a limit holds back. The job is woken when it may run.
var ErrQueued = errors.New("waiting for its turn")

// Limiter bounds how many jobs move data at once. Jobs that use the same Backends
// share a lane, and each lane may run one job whatever the others do. So a
// Backend that hangs holds up only its own jobs.
type Limiter struct {
	width int
	// Wake queues a job whose turn has come.
	Wake func(name string)

	mu sync.Mutex
	// running has each job's lane, and busy counts the jobs of each lane.
	running map[string]string
	busy    map[string]int
	waiting []waiter
}

type waiter struct{ name, lane string }

// NewLimiter returns a limiter for width jobs at once.
func NewLimiter(width int) *Limiter {
	return &Limiter{width: width, running: map[string]string{}, busy: map[string]int{}}
}

// Take admits a job until its pass ends, or fails with [ErrQueued].
func (t *Limiter) Take(name, lane string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	job := waiter{name, lane}
	if _, reserved := t.running[name]; reserved {
		return nil
	}
	if slices.Contains(t.waiting, job) {
		return ErrQueued
	}
	if t.admit(job) {
		return nil
	}
	t.waiting = append(t.waiting, job)
	return ErrQueued
}

func (t *Limiter) admit(job waiter) bool {
	if t.busy[job.lane] > 0 && len(t.running) >= t.width {
		return false
	}
	t.running[job.name] = job.lane
	t.busy[job.lane]++
	return true
}

// Around wraps work so that the next job is admitted when it ends.
func (t *Limiter) Around(work hub.Work[string]) hub.Work[string] {
	return func(ctx context.Context, name string) (time.Duration, error) {
		again, err := work(ctx, name)
		if errors.Is(err, ErrQueued) {
			return 0, nil
		}
		t.leave(name)
		return again, err
	}
}

func (t *Limiter) leave(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if lane, running := t.running[name]; running {
		delete(t.running, name)
		if t.busy[lane]--; t.busy[lane] == 0 {
			delete(t.busy, lane)
		}
	}
	t.waiting = slices.DeleteFunc(t.waiting, func(job waiter) bool {
		admitted := job.name != name && t.admit(job)
		if admitted {
			t.Wake(job.name)
		}
		return admitted || job.name == name
	})
}

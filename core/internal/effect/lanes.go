package effect

import (
	"context"
	"errors"
	"sync"
	"time"
)

// limits bounds the calls of one method to one Backend, array or policy.
type limits struct {
	// width is how many run at once.
	width int
	// slowAfter is how long a call may show no progress before it counts as slow.
	slowAfter time.Duration
	// sharedWorkers says that the callers' workers serve every provider, so that
	// only a few of them may stay with slow calls.
	sharedWorkers bool
}

// SlowAfter is how long a backend may take before its call is logged as slow.
const SlowAfter = 10 * time.Second

var (
	planning  = limits{width: 8, slowAfter: 3 * time.Second, sharedWorkers: true}
	ordinary  = limits{width: 16, slowAfter: SlowAfter}
	streaming = limits{width: 64, slowAfter: SlowAfter}
)

const (
	// minLaneWidth is how many calls a lane takes however many were abandoned. With one, a single
	// request that always hangs would shut out all others.
	minLaneWidth = 2
	// maxBlockedWorkers is how many shared workers may wait for one provider's slow calls.
	maxBlockedWorkers = 2
	// restTime is how long a lane at its narrowest takes no call after it has cut one
	// short. Each such call may leave a goroutine behind.
	restTime = 30 * time.Second
)

var errStuck = errors.New("the lane is stuck")

// laneKey is a method, and whom it is called for.
type laneKey struct{ method, target string }

type lane struct {
	running map[*call]struct{}
	// lost counts the calls that were abandoned since the last answer. Each takes a place from
	// the lane, since a linked provider may still be running it.
	lost      int
	restUntil time.Time
	// freed, if anyone waits, is closed when a call leaves.
	freed chan struct{}
}

// lanes limits the calls to one provider.
type lanes struct {
	mu    sync.Mutex
	byKey map[laneKey]*lane
	// keptWorkers counts the shared workers that wait for a slow call.
	keptWorkers int
}

// enter waits for room while the lane's calls make progress. Once none does, it
// fails with errStuck at once, so that a hung backend holds no more workers.
func (l *lanes) enter(ctx context.Context, c *call) error {
	for {
		freed, wait, err := l.tryEnter(c)
		if freed == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-freed:
		case <-time.After(wait):
		}
	}
}

// tryEnter returns no channel if c has entered or is refused.
func (l *lanes) tryEnter(c *call) (freed <-chan struct{}, wait time.Duration, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := l.byKey[c.laneKey]
	if current == nil {
		current = &lane{running: map[*call]struct{}{}}
		l.byKey[c.laneKey] = current
	}
	if time.Now().Before(current.restUntil) {
		return nil, 0, errStuck
	}
	if len(current.running) < max(minLaneWidth, c.limits.width-current.lost) {
		c.progressed()
		current.running[c] = struct{}{}
		return nil, 0, nil
	}
	for other := range current.running {
		wait = max(wait, c.limits.slowAfter-other.sinceProgress())
	}
	if wait == 0 || current.lost > 0 {
		return nil, 0, errStuck
	}
	if current.freed == nil {
		current.freed = make(chan struct{})
	}
	return current.freed, wait, nil
}

// callResult is how a call left its lane.
type callResult int

const (
	answered callResult = iota
	// cancelled is the caller's doing, and says nothing of the provider.
	cancelled
	timedOut
	// cutShort gave a shared worker back before the deadline.
	cutShort
)

func (l *lanes) leave(c *call, how callResult) {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := l.byKey[c.laneKey]
	delete(current.running, c)
	switch how {
	case answered:
		current.lost, current.restUntil = 0, time.Time{}
	case timedOut, cutShort:
		current.lost++
	case cancelled:
	}
	if how == cutShort && c.limits.width-current.lost <= minLaneWidth {
		current.restUntil = time.Now().Add(restTime)
	}
	if current.freed != nil {
		close(current.freed)
		current.freed = nil
	}
	if len(current.running) == 0 && current.lost == 0 {
		delete(l.byKey, c.laneKey)
	}
}

// keepWorker reports whether one more shared worker may wait for a slow call.
func (l *lanes) keepWorker() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keptWorkers == maxBlockedWorkers {
		return false
	}
	l.keptWorkers++
	return true
}

func (l *lanes) releaseWorker() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keptWorkers--
}

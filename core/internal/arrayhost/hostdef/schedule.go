package hostdef

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// checkSpread keeps the checks of hosts that were defined together from coming together.
const checkSpread = 0.25

// schedule keeps a host from calling its array again before it is due, however
// often it is queued, unless what it would ask for has changed.
type schedule struct {
	backoff workqueue.TypedRateLimiter[hostKey]

	mu    sync.Mutex
	calls map[hostKey]lastCall
}

type lastCall struct {
	inputs string
	due    time.Time
}

func newSchedule() *schedule {
	return &schedule{backoff: newBackoff[hostKey](), calls: map[hostKey]lastCall{}}
}

// until returns how long the host has to wait, and whether its inputs have changed.
func (s *schedule) until(key hostKey, inputs string) (remaining time.Duration, changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, called := s.calls[key]
	if last.inputs != inputs {
		return 0, called
	}
	return max(0, time.Until(last.due)), false
}

// done notes the result of a call, and returns the wait until the next.
func (s *schedule) done(key hostKey, inputs string, interval time.Duration, problem *status.Problem) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if problem == nil || s.calls[key].inputs != inputs {
		s.backoff.Forget(key)
	}
	next := wait.Jitter(interval, checkSpread)
	if problem != nil {
		next = max(problem.RetryAfter, min(s.backoff.When(key), interval))
	}
	s.calls[key] = lastCall{inputs: inputs, due: time.Now().Add(next)}
	return next
}

func (s *schedule) forget(key hostKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.calls, key)
	s.backoff.Forget(key)
}

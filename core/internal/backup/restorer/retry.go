package restorer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/provider"
)

// leastTries lets a copy that takes longer than the timeout be cut off more than once.
const leastTries = 3

// Blocker says what the restore is waiting for, if it is held up. It may be called while a step runs.
func (r *Restorer) Blocker() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.blockers) == 0 {
		return ""
	}
	first := slices.Min(slices.Collect(maps.Keys(r.blockers)))
	return first + ": " + r.blockers[first]
}

func (r *Restorer) setBlocker(object, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.blockers[object] = message; message == "" {
		delete(r.blockers, object)
	}
}

// retryLimit is how long a provider's call may keep failing with err.
func retryLimit(err error, timeout time.Duration) time.Duration {
	switch code := provider.CodeOf(err); {
	case errors.Is(err, archive.ErrDamaged) || code == provider.CodeInvalid || code == provider.CodeUnsupported:
		return 0
	case code == provider.CodeNotFound: // A volume that is lost is made again at its Backend's next check.
		return timeout
	}
	return job.RetryLimit(err, timeout)
}

// retry repeats an attempt until it has got no further for the timeout. The attempt reports the bytes it moves.
func (r *Restorer) retry(ctx context.Context, object string, attempt func(context.Context, func(int64)) error) error {
	defer r.setBlocker(object, "")
	furthest, tries, since := int64(-1), 0, time.Time{}
	for {
		var reached, moved atomic.Int64
		began := time.Now()
		err := attempt(ctx, func(bytes int64) {
			if moved.Store(int64(time.Since(began))); reached.Add(bytes) > furthest && tries > 0 {
				r.setBlocker(object, "")
			}
		})
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		// The job's context ends a call that stalls.
		case time.Since(began)-time.Duration(moved.Load()) >= r.timeout:
			return failf("it made no progress for %s: %v", r.timeout, err)
		case reached.Load() > furthest:
			furthest, tries, since = reached.Load(), 0, time.Now()
		}
		tries++
		if limit := retryLimit(err, r.timeout); limit == 0 || tries >= leastTries && time.Since(since) >= limit {
			return objectError{err}
		}
		r.setBlocker(object, err.Error())
		pause := kube.PollInterval(since)
		if failure, ok := errors.AsType[*provider.Error](err); ok {
			pause = max(pause, min(failure.RetryAfter, r.timeout))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

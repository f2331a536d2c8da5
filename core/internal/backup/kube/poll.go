package kube

import (
	"context"
	"errors"
	"time"
)

// ErrTimeout is what Poll returns when its time is up.
var ErrTimeout = errors.New("timed out")

// Poll asks at least once, and ever less often, until done or an error.
func Poll(ctx context.Context, timeout time.Duration, done func() (bool, error)) error {
	start := time.Now()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Since(start) >= timeout {
			return ErrTimeout
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(PollInterval(start)):
		}
	}
}

// PollInterval is how long to wait before looking again at something awaited since start.
func PollInterval(start time.Time) time.Duration {
	return min(50*time.Millisecond+time.Since(start)/5, 5*time.Second)
}

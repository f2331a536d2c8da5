package effect

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

// grace is how long a call whose context has ended may take to clean up and return.
const grace = time.Second

// call is one call in flight. A download's lasts until its body is closed.
type call struct {
	callSpec
	provider *Provider
	ctx      context.Context // A body's methods take none.
	cancel   context.CancelFunc
	began    time.Time

	// progress is when the provider last moved, as a time since began.
	progress atomic.Int64
	// inCaller says that the provider waits for the caller's data.
	inCaller atomic.Bool
	ended    sync.Once
}

// begin takes a call through the gate and into its lane.
func (p *Provider) begin(ctx context.Context, spec callSpec) (*call, error) {
	if spec.hasEffects {
		if err := p.options.Gate.Admit(ctx); err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &call{callSpec: spec, provider: p, began: time.Now()}
	if err := p.lanes.enter(ctx, c); err != nil {
		if errors.Is(err, errStuck) {
			err = c.stuck()
		}
		p.options.Metrics.Observe(p.name, c.method, c.began, err)
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancel(p.options.Metrics.WithCounted(ctx))
	return c, nil
}

// end ends the call, unless it has been given up already.
func (c *call) end(err error) {
	how := answered
	if c.ctx.Err() != nil {
		how = cancelled
	}
	c.endAs(how, err)
}

func (c *call) endAs(how callResult, err error) {
	c.ended.Do(func() {
		if w, ok := c.watch(); ok && how == timedOut {
			w.TimedOut(c.timeout())
		}
		c.cancel()
		c.provider.lanes.leave(c, how)
		c.provider.options.Metrics.Observe(c.provider.name, c.method, c.began, err)
	})
}

func (c *call) progressed() { c.progress.Store(int64(time.Since(c.began))) }

func (c *call) sinceProgress() time.Duration {
	return time.Since(c.began) - time.Duration(c.progress.Load())
}

// stalled is how long the provider has kept the caller waiting.
func (c *call) stalled() time.Duration {
	if c.inCaller.Load() {
		return 0
	}
	return c.sinceProgress()
}

// start runs the provider's code in a goroutine that can be left behind.
func (c *call) start(step func() error) <-chan error {
	done := make(chan error, 1)
	go func() {
		var err error
		returned := false
		defer func() {
			if !returned {
				err = c.panicked(recover())
			}
			done <- err
		}()
		err = c.clean(step())
		returned = true
	}()
	return done
}

func (c *call) panicked(cause any) error {
	text := c.redact(fmt.Sprint(cause))
	c.provider.options.Log.Error("provider panicked", "method", c.method, "panic", text, "stack", string(debug.Stack()))
	return provider.Errorf(provider.CodeInternal, "the provider panicked, which is a bug in it: %s", text)
}

// await runs one step of the provider's, and returns by the deadline whether or
// not the step does. After an error, the step may still be running.
func (c *call) await(step func() error) error {
	c.progressed()
	done, timeout := c.start(step), c.timeout()
	watch := slowWatch{call: c}
	defer watch.set(false)
	for {
		var tick <-chan time.Time
		if timeout > 0 {
			stalled := c.stalled()
			tick = time.After(min(timeout-stalled, c.limits.slowAfter-stalled%c.limits.slowAfter))
		}
		select {
		case err := <-done:
			if err != nil && c.ctx.Err() != nil {
				return c.ctx.Err()
			}
			// A plugin's supervisor keeps the same deadline, and may have been first.
			if provider.CodeOf(err) == provider.CodeUnavailable && timeout > 0 && c.stalled() >= timeout {
				c.endAs(timedOut, err)
			}
			c.progressed()
			return err
		case <-c.ctx.Done():
			if waitForSuccess(done) {
				return nil
			}
			return c.ctx.Err()
		case <-tick:
		}
		switch stalled := c.stalled(); {
		case stalled >= timeout:
			err := c.timedOut()
			c.endAs(timedOut, err)
			waitForSuccess(done)
			return err
		case !watch.set(stalled >= c.limits.slowAfter):
			err := c.stuck()
			c.endAs(cutShort, err)
			return err
		}
	}
}

// waitForSuccess waits a moment for a step whose context has ended, and reports whether it succeeded.
func waitForSuccess(done <-chan error) bool {
	select {
	case err := <-done:
		return err == nil
	case <-time.After(grace):
		return false
	}
}

func (c *call) timedOut() error {
	timeout := c.timeout()
	c.provider.options.Log.Warn("provider did not answer", "method", c.method, "for", c.target, "within", timeout)
	return provider.Errorf(provider.CodeUnavailable, "provider %s did not answer %s within %s",
		c.provider.name, c.method, timeout)
}

func (c *call) stuck() error {
	err := provider.Errorf(provider.CodeUnavailable, "provider %s is not answering %s; see the log",
		c.provider.name, c.method)
	err.RetryAfter = c.limits.slowAfter
	return err
}

// slowWatch shows in the log and the metrics that a call is slow.
type slowWatch struct {
	*call
	slow bool
}

// set reports whether the caller may go on waiting.
func (w *slowWatch) set(slow bool) bool {
	if slow == w.slow {
		return true
	}
	p := w.provider
	switch gauge := p.options.Metrics.Slow(p.name, w.method); {
	case !slow:
		gauge.Dec()
		if w.limits.sharedWorkers {
			p.lanes.releaseWorker()
		}
	case w.limits.sharedWorkers && !p.lanes.keepWorker():
		return false
	default:
		gauge.Inc()
		p.options.Log.Warn("provider is slow to answer", "method", w.method, "for", w.target)
	}
	w.slow = slow
	return true
}

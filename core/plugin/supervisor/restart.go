package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orlop-storage/orlop/core/plugin/internal/wire"
	"github.com/orlop-storage/orlop/core/provider"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 15 * time.Second
	// stableAfter is how long a plugin must stay up for its backoff to reset.
	stableAfter = 5 * time.Second
)

var errStopped = errors.New("the host has stopped it")

// supervise keeps the plugin running until ctx ends.
func (p *Plugin) supervise(ctx context.Context) {
	backoff := firstBackoff
	for {
		if uptime := p.runOnce(ctx); uptime >= stableAfter || p.attached {
			backoff = firstBackoff
		}
		select {
		case <-ctx.Done():
			p.markDown(errStopped)
			return
		case <-time.After(backoff):
		}
		backoff = min(2*backoff, maxBackoff)
		p.countRestart()
	}
}

// runOnce starts one process, and returns when it has ended.
func (p *Plugin) runOnce(ctx context.Context) (uptime time.Duration) {
	s, err := p.start(ctx)
	if err != nil {
		p.reportDown(ctx, err)
		return 0
	}
	defer s.close()
	began := time.Now()
	p.notifyListeners()

	p.reportDown(ctx, s.watch(ctx))
	if ctx.Err() != nil {
		s.drain()
	}
	return time.Since(began)
}

func (p *Plugin) reportDown(ctx context.Context, cause error) {
	if ctx.Err() != nil {
		p.markDown(errStopped)
	} else if p.markDown(cause) {
		p.log.Error("plugin is down", "path", p.path, "cause", cause.Error())
		p.notifyListeners()
	}
}

// start returns a session that is taking calls.
func (p *Plugin) start(ctx context.Context) (*session, error) {
	connect := p.launch
	if p.attached {
		connect = p.attach
	}
	ctx, cancel := context.WithTimeout(ctx, p.options.StartTimeout)
	defer cancel()

	s, err := connect(ctx)
	if err == nil {
		if err = p.verifyAndConfigure(ctx, s); err != nil {
			s.close()
		}
	}
	if deadline, _ := ctx.Deadline(); err != nil && !time.Now().Before(deadline) {
		return nil, fmt.Errorf("it did not start within %s; it is frozen, or is not an Orlop plugin",
			p.options.StartTimeout)
	}
	return s, err
}

// verifyAndConfigure checks who is at the other end, configures it, and lets calls in.
func (p *Plugin) verifyAndConfigure(ctx context.Context, s *session) error {
	direct := wire.NewClient(s.conn)
	description, err := direct.Describe(ctx, provider.DescribeRequest{})
	if err != nil {
		return fmt.Errorf("it could not describe itself: %w", s.explain(err))
	}
	if description.Name != p.name {
		return fmt.Errorf("it calls itself %q, so its name must be %s%s", description.Name, FilePrefix,
			description.Name)
	}
	for {
		settings := p.currentSettings()
		if settings != nil {
			if _, err := direct.Configure(ctx, *settings); err != nil {
				return fmt.Errorf("it did not take its settings: %w", s.explain(err))
			}
		}
		if p.markUp(s, settings) {
			p.log.Info("plugin is up", "path", p.path, "version", description.Version, "pid", s.pid)
			return nil
		}
	}
}

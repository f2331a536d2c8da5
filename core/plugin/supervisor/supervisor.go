// Package supervisor finds, verifies, starts, watches and restarts provider
// plugins, and presents each as an ordinary [provider.Provider].
//
// A plugin that crashes, freezes or cannot start affects only itself: its calls
// fail with [provider.CodeProviderDown], naming the file and the cause, until
// it is back. No plugin outlives the process that started it.
package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/orlop-storage/orlop/core/provider"
)

// Options says which plugins to run, and how. The zero value runs all that lie
// beside the running program.
type Options struct {
	// Dir holds the plugins, as files named orlop-provider-<name>. The default
	// is the running program's folder. Keep it read-only: a file can change
	// between the check of its pin and its start.
	Dir string
	// Names limits which plugins run. One that is not there is an error.
	Names []string
	// PinFile lists SHA-256 sums as sha256sum prints them. If it is set, it is
	// read before every start of a plugin, and only files that it lists start.
	PinFile string
	// Attach maps names to the sockets of plugins that run under a debugger, and
	// takes the place of files with those names. Such a plugin may rest at a
	// breakpoint, so it has no deadlines or health checks, and is never stopped.
	Attach map[string]string

	// Logger receives the supervisor's and the plugins' logs. Nil discards them.
	Logger *slog.Logger
	// Metrics, if it is set, receives the orlop_plugin_* metrics.
	Metrics prometheus.Registerer

	// StartTimeout bounds one attempt to start a plugin. The default is 20 s.
	StartTimeout time.Duration
	// CallTimeout bounds a call or, where a body is streamed, each wait for the
	// plugin. The default is 2 minutes.
	CallTimeout time.Duration
	// HealthTimeout is how long a plugin may leave health checks unanswered
	// before it is killed and started again. The default is 15 s.
	HealthTimeout time.Duration
}

func (o Options) withDefaults() Options {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.StartTimeout = cmp.Or(o.StartTimeout, 20*time.Second)
	o.CallTimeout = cmp.Or(o.CallTimeout, 2*time.Minute)
	o.HealthTimeout = cmp.Or(o.HealthTimeout, 15*time.Second)
	return o
}

func (o Options) validate() error {
	if shortest := min(o.StartTimeout, o.CallTimeout, o.HealthTimeout); shortest < 0 {
		return fmt.Errorf("a plugin timeout of %s is negative", shortest)
	}
	if o.PinFile == "" {
		return nil
	}
	_, err := readPins(o.PinFile)
	return err
}

// Supervisor keeps a set of plugins running.
type Supervisor struct {
	plugins []*Plugin
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start starts the plugins in parallel, and returns once each has come up or
// failed for the first time. A plugin's failure is not an error here: see
// [Plugin.Status].
//
// ctx bounds only that wait. The plugins run until [Supervisor.Stop], so that
// they can serve whatever is still shutting down when ctx ends.
func Start(ctx context.Context, options Options) (*Supervisor, error) {
	options = options.withDefaults()
	if err := options.validate(); err != nil {
		return nil, err
	}
	sources, err := find(options)
	if err != nil {
		return nil, err
	}
	metrics, err := newMetrics(options.Metrics)
	if err != nil {
		return nil, err
	}

	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Supervisor{stop: stop}
	for _, source := range sources {
		p := newPlugin(source, options, metrics)
		s.plugins = append(s.plugins, p)
		s.running.Go(func() { p.supervise(lifetime) })
	}
	for _, p := range s.plugins {
		select {
		case <-p.attempted:
		case <-ctx.Done():
			s.Stop()
			return nil, fmt.Errorf("start plugins: %w", context.Cause(ctx))
		}
	}
	return s, nil
}

// Plugins returns the plugins, up or down, sorted by name.
func (s *Supervisor) Plugins() []*Plugin { return slices.Clone(s.plugins) }

// Providers returns [Supervisor.Plugins] in the form that controllers take.
func (s *Supervisor) Providers() []provider.Provider {
	providers := make([]provider.Provider, len(s.plugins))
	for i, p := range s.plugins {
		providers[i] = p
	}
	return providers
}

// Stop gives calls in flight a few seconds, ends the plugins, and returns when
// they are gone. It may be called more than once.
func (s *Supervisor) Stop() {
	s.stop()
	s.running.Wait()
}

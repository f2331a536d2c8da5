package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/orlop-storage/orlop/core/plugin/internal/wire"
	"github.com/orlop-storage/orlop/core/provider"
)

// Plugin is a provider in a process of its own. It stays valid across restarts.
//
// It implements [provider.Supervised] and every optional interface of package
// provider, so ask its [provider.Description] what it serves. The other methods
// fail with [provider.CodeUnsupported].
type Plugin struct {
	*client

	source
	options Options
	log     *slog.Logger
	metrics *metrics
	// attempted is closed when the first attempt to start has ended.
	attempted chan struct{}

	mu sync.Mutex
	// Exactly one of session and down is nil.
	session   *session
	down      error
	restarts  int
	settings  *provider.ConfigureRequest
	listeners []func()
}

// client lends its methods to Plugin without becoming an exported field.
type client = wire.Client

var _ interface {
	provider.Supervised
	provider.Configurer
	provider.VolumeProvisioner
	provider.VolumeLister
	provider.VolumeLocator
	provider.FolderDeleter
	provider.MountChecker
	provider.VolumeSharer
	provider.HostDefiner
	provider.DriverRenderer
	provider.ArchiveStore
	provider.RepositoryLocator
	provider.VolumeCopier
} = (*Plugin)(nil)

// Status is a plugin's state at one moment.
type Status struct {
	// Path is the plugin's file, or the socket that it is attached at.
	Path string
	// Err says why the plugin is down, or is nil while it is up.
	Err error
	// PID is 0 for a plugin that is down or attached.
	PID int
	// Restarts counts the attempts to start it, after the first.
	Restarts int
}

func newPlugin(source source, options Options, metrics *metrics) *Plugin {
	p := &Plugin{
		source:    source,
		options:   options,
		log:       options.Logger.With("provider", source.name),
		metrics:   metrics,
		attempted: make(chan struct{}),
	}
	p.client = wire.NewClient(connection{p})
	p.down = p.downError(errors.New("it has not started yet"))
	metrics.restarts.WithLabelValues(p.name)
	metrics.up.WithLabelValues(p.name)
	return p
}

// Name returns the provider's name, as its file has it.
func (p *Plugin) Name() string { return p.name }

// Status returns the plugin's state.
func (p *Plugin) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := Status{Path: p.path, Err: p.down, Restarts: p.restarts}
	if p.session != nil {
		status.PID = p.session.pid
	}
	return status
}

// Checksum returns the SHA-256 sum of the plugin's file, or "" if it has none.
func (p *Plugin) Checksum() string {
	sum, _ := fileSum(p.path) // An attached plugin's path is a socket.
	return sum
}

// CallTimeout returns [Options.CallTimeout], or 0 for an attached plugin, which has none.
func (p *Plugin) CallTimeout() time.Duration {
	if p.attached {
		return 0
	}
	return p.options.CallTimeout
}

// Notify has changed called whenever the plugin comes up, goes down, or is down for a new reason.
// changed may call the plugin, but the plugin is not watched or restarted until it returns.
func (p *Plugin) Notify(changed func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listeners = append(p.listeners, changed)
}

// Configure passes req on and keeps it, even while the plugin is down. Each new
// process gets it before any other call is let through.
func (p *Plugin) Configure(ctx context.Context, req provider.ConfigureRequest) (provider.ConfigureResponse, error) {
	req.Settings = maps.Clone(req.Settings)
	p.mu.Lock()
	p.settings = &req
	p.mu.Unlock()
	return p.client.Configure(ctx, req)
}

func (p *Plugin) downError(cause error) error {
	return provider.Errorf(provider.CodeProviderDown, "plugin %s is down: %v", p.path, cause)
}

// admit returns the running session, whose calls the caller must mark done.
func (p *Plugin) admit() (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.session != nil {
		p.session.calls.Add(1)
	}
	return p.session, p.down
}

func (p *Plugin) currentSettings() *provider.ConfigureRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.settings
}

// markUp lets calls through to s, unless its settings are out of date already.
func (p *Plugin) markUp(s *session, applied *provider.ConfigureRequest) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.settings != applied {
		return false
	}
	p.session, p.down = s, nil
	p.metrics.up.WithLabelValues(p.name).Set(1)
	return true
}

// markDown turns calls away, and reports whether the cause has changed.
func (p *Plugin) markDown(cause error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.down
	p.session, p.down = nil, p.downError(cause)
	p.metrics.up.WithLabelValues(p.name).Set(0)
	return before == nil || before.Error() != p.down.Error()
}

func (p *Plugin) countRestart() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.restarts++
	p.metrics.restarts.WithLabelValues(p.name).Inc()
}

func (p *Plugin) notifyListeners() {
	p.mu.Lock()
	listeners := slices.Clone(p.listeners)
	select {
	case <-p.attempted:
	default:
		close(p.attempted)
	}
	p.mu.Unlock()
	for _, changed := range listeners {
		changed()
	}
}

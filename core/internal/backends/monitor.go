// Package backends keeps checking every Backend, so that the controllers which
// use one never wait for it.
package backends

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// checkers is high because each backend that hangs occupies one.
const checkers = 64

// secretTimeout bounds the wait for a Secret's watch.
const secretTimeout = time.Minute

// ErrUnchecked says that a Backend's first check since it changed, or since the
// host started, is under way. Callers leave status as it is.
var ErrUnchecked = status.Waitingf(v1alpha1.ReasonProgressing, "the Backend is being checked")

// Connection is a Backend that passed its last check.
type Connection struct {
	Provider *catalog.Entry
	// Backend has the credentials.
	Backend provider.Backend
	// ID is the backend's own.
	ID string
	// MountFaults say which of its PVs no pod could use. The Backend still serves.
	MountFaults provider.MountFaults
	// Repository is nil unless the Backend has one. RepositoryFault says why it takes
	// no backups. The Backend still serves its volumes.
	Repository      *archive.Repository
	RepositoryFault error
}

type outcome struct {
	uid        types.UID
	generation int64
	connection Connection
	err        error
}

func (o outcome) isOf(backend *v1alpha1.Backend) bool {
	return o.uid == backend.UID && o.generation == backend.Generation
}

// Monitor checks each Backend when it, its Secret or its provider changes, and
// at intervals.
type Monitor struct {
	instance      apply.Instance
	checkInterval time.Duration
	providers     *catalog.Catalog
	served        client.Reader
	engine        *apply.Engine

	loop    *hub.Loop[string]
	secrets *inputs.Tracker[string]

	mu          sync.RWMutex
	outcomes    map[string]outcome
	subscribers []func(name string)
}

// Rules adds the rights that the monitor needs. A Backend may name a Secret in
// any namespace, and watching one by name takes list and watch.
func Rules(rules *hub.Rules) {
	rules.Watch(v1alpha1.GroupVersion.Group, "backends")
	rules.Watch("", "secrets")
}

// For returns the hub's monitor, and starts it at the first call.
func For(h *hub.Hub) (*Monitor, error) { return hub.Shared(h, newMonitor) }

func newMonitor(h *hub.Hub) (*Monitor, error) {
	m := &Monitor{
		instance: h.Instance, checkInterval: h.CheckInterval,
		providers: h.Providers, served: h.Served, engine: h.Engine,
		outcomes: map[string]outcome{},
	}
	var err error
	if m.loop, err = hub.NewLoop(h, "backend-check", checkers, m.work); err != nil {
		return nil, err
	}
	m.secrets = inputs.NewTracker(h.Inputs, m.loop.Add)
	h.Providers.Subscribe(m.recheckProvider)
	// Asking for the informer now lets Get be called before the loop has started.
	if _, err := h.Served.GetInformer(context.Background(), &v1alpha1.Backend{}); err != nil {
		return nil, err
	}
	return m, m.loop.Watch(h.Served, &v1alpha1.Backend{}, hub.ByName, predicate.Funcs{UpdateFunc: needsCheck})
}

func needsCheck(change event.UpdateEvent) bool {
	before, after := change.ObjectOld, change.ObjectNew
	return before.GetGeneration() != after.GetGeneration() ||
		before.GetAnnotations()[v1alpha1.AnnotationRecheck] != after.GetAnnotations()[v1alpha1.AnnotationRecheck]
}

// Subscribe has checked called after every check, and when a Backend goes. Call
// it during set-up.
func (m *Monitor) Subscribe(checked func(name string)) {
	m.subscribers = append(m.subscribers, checked)
}

// Get returns the result of a Backend's last check, at once.
func (m *Monitor) Get(ctx context.Context, name string) (Connection, error) {
	backend, err := m.Find(ctx, name)
	if err != nil {
		return Connection{}, err
	}
	connection, err := m.Outcome(backend)
	if err != nil && !errors.Is(err, ErrUnchecked) {
		return Connection{}, status.Waitingf(v1alpha1.ReasonBackendNotReady, "Backend %s is not ready: %v", name, err)
	}
	return connection, err
}

// Find returns a Backend object. If it is absent, the error suits a condition.
func (m *Monitor) Find(ctx context.Context, name string) (*v1alpha1.Backend, error) {
	backend := &v1alpha1.Backend{}
	found, err := m.engine.ReadCached(ctx, m.served, client.ObjectKey{Name: name}, backend)
	if err == nil && !found {
		err = status.Waitingf(v1alpha1.ReasonBackendMissing, "Backend %s does not exist%s; create it", name, m.scope())
	}
	return backend, err
}

// scope explains why a named instance may not see a Backend that kubectl shows.
func (m *Monitor) scope() string {
	if m.instance == "" {
		return ""
	}
	return " with the label " + m.instance.Served().String()
}

// Outcome is [Monitor.Get] for an object at hand, with the check's own error.
func (m *Monitor) Outcome(backend *v1alpha1.Backend) (Connection, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	last := m.outcomes[backend.Name]
	if !last.isOf(backend) {
		return Connection{}, ErrUnchecked
	}
	return last.connection, last.err
}

// Describe returns a Backend as pure provider methods get it.
func Describe(backend *v1alpha1.Backend) provider.Backend {
	described := provider.Backend{Name: backend.Name}
	if backend.Spec.Config != nil {
		described.Config = backend.Spec.Config.Raw
	}
	if ref := backend.Spec.SecretRef; ref != nil {
		described.Secret = provider.SecretRef{Namespace: ref.Namespace, Name: ref.Name}
	}
	return described
}

func (m *Monitor) work(ctx context.Context, name string) (time.Duration, error) {
	pass := m.secrets.Begin(name)
	defer pass.End()
	backend := &v1alpha1.Backend{}
	found, err := m.engine.ReadCached(ctx, m.served, client.ObjectKey{Name: name}, backend)
	if err != nil {
		return 0, err
	}
	if !found {
		m.record(name, func() { delete(m.outcomes, name) })
		return 0, nil
	}
	slow := time.AfterFunc(effect.SlowAfter, func() { m.recordSlow(backend) })
	connection, err := m.check(ctx, pass, backend)
	slow.Stop()
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	m.record(name, func() { m.outcomes[name] = outcome{backend.UID, backend.Generation, connection, err} })
	return m.checkInterval, err
}

func (m *Monitor) check(ctx context.Context, pass *inputs.Reader, backend *v1alpha1.Backend) (Connection, error) {
	entry, err := m.providers.Get(backend.Spec.Provider)
	if err != nil {
		return Connection{}, err
	}
	checker, err := entry.Checker()
	if err != nil {
		return Connection{}, err
	}
	described := Describe(backend)
	if backend.Spec.SecretRef != nil {
		if described.Credentials, err = readSecret(ctx, pass, described.Secret); err != nil {
			return Connection{}, err
		}
	}
	checked, err := checker.CheckBackend(ctx, provider.CheckBackendRequest{Backend: described})
	if err != nil {
		return Connection{}, err
	}
	faults, err := checkMounts(ctx, pass, entry, described)
	if err != nil {
		return Connection{}, err
	}
	connection := Connection{Provider: entry, Backend: described, ID: checked.ID, MountFaults: faults}
	connection.checkRepository(ctx, pass, backend)
	return connection, nil
}

func readSecret(ctx context.Context, pass *inputs.Reader, ref provider.SecretRef) (provider.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	return pass.Secret(ctx, ref)
}

// recordSlow gives a Backend whose first check hangs a status before the deadline.
// After a later one, the last result stands until then.
func (m *Monitor) recordSlow(backend *v1alpha1.Backend) {
	m.record(backend.Name, func() {
		if last := m.outcomes[backend.Name]; !last.isOf(backend) {
			err := provider.Errorf(provider.CodeUnavailable,
				"provider %s has not answered CheckBackend after %s, and is still awaited",
				backend.Spec.Provider, effect.SlowAfter)
			m.outcomes[backend.Name] = outcome{uid: backend.UID, generation: backend.Generation, err: err}
		}
	})
}

func (m *Monitor) record(name string, change func()) {
	m.mu.Lock()
	change()
	m.mu.Unlock()
	for _, checked := range m.subscribers {
		checked(name)
	}
}

func (m *Monitor) recheckProvider(providerName string) {
	m.mu.RLock()
	outcomes := maps.Clone(m.outcomes)
	m.mu.RUnlock()
	for name, last := range outcomes {
		if last.err != nil || last.connection.Provider.Name == providerName {
			m.loop.Add(name)
		}
	}
}

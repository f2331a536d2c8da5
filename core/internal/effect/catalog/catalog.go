// Package catalog knows the providers, linked in or supervised, by name.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Environment is what providers are configured from, and how they are called.
type Environment struct {
	// Namespace is the host's own.
	Namespace       string
	WatchNamespaces []string
	LookupEnv       func(string) (string, bool)
	Calls           effect.CallOptions

	// Serving says that the catalog is a running instance's. A supervised provider
	// that is slow to describe itself then joins later, and delays no other.
	Serving bool
	// Borrowing leaves the providers of a running instance with the settings that they have.
	Borrowing bool
}

// Catalog is the providers of one instance.
type Catalog struct {
	environment Environment

	mu          sync.RWMutex
	slots       map[string]slot
	subscribers []func(name string)
}

// slot holds a provider's last good entry, and why it cannot be used now.
type slot struct {
	entry *Entry
	err   error
}

// New describes and configures the providers. A supervised one that fails is
// kept as down, and is tried again whenever it says that it has changed.
func New(ctx context.Context, providers []provider.Provider, environment Environment) (*Catalog, error) {
	environment.Calls.Log = cmp.Or(environment.Calls.Log, slog.New(slog.DiscardHandler))
	c := &Catalog{environment: environment, slots: map[string]slot{}}
	var followers []func()
	for _, p := range providers {
		var name string
		var first slot
		if supervised, ok := p.(provider.Supervised); ok {
			name = supervised.Name()
			first.err = provider.Errorf(provider.CodeUnavailable, "it has not described itself yet")
			followers = append(followers, func() { c.follow(context.WithoutCancel(ctx), supervised) })
		} else {
			entry, err := describeLinked(ctx, p, environment)
			if err != nil {
				return nil, fmt.Errorf("provider %T: %w", p, err)
			}
			name, first.entry = entry.Name, entry
		}
		if _, taken := c.slots[name]; taken {
			return nil, fmt.Errorf("two providers are named %q", name)
		}
		c.slots[name] = first
	}
	return c, c.start(ctx, followers)
}

// start waits for the first description of each supervised provider.
func (c *Catalog) start(ctx context.Context, followers []func()) error {
	var late <-chan time.Time
	if c.environment.Serving {
		late = time.After(effect.SlowAfter)
	}
	started := make(chan struct{}, len(followers))
	for _, follow := range followers {
		go func() {
			follow()
			started <- struct{}{}
		}()
	}
	for range followers {
		select {
		case <-started:
		case <-late:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (c *Catalog) follow(ctx context.Context, p provider.Supervised) {
	wrapped := effect.Wrap(p.Name(), p, c.environment.Calls)
	var serial sync.Mutex
	var retry *time.Timer
	var refresh func()
	refresh = func() {
		serial.Lock()
		defer serial.Unlock()
		if retry != nil {
			retry.Stop()
		}
		entry, err := describe(ctx, p, wrapped, c.environment)
		// Its supervisor sees a healthy process, so it will send no further notice: retry from here.
		if err != nil && provider.CodeOf(err) != provider.CodeProviderDown && c.environment.Serving {
			c.environment.Calls.Log.Error("provider cannot be used", "provider", p.Name(), "error", err)
			if provider.CodeOf(err) == provider.CodeUnavailable {
				retry = time.AfterFunc(status.SlowRetry, refresh)
			}
		}
		c.record(p.Name(), entry, err)
	}
	p.Notify(func() { go refresh() })
	refresh()
}

func (c *Catalog) record(name string, entry *Entry, err error) {
	c.mu.Lock()
	if err != nil {
		entry = c.slots[name].entry
	}
	c.slots[name] = slot{entry, err}
	subscribers := slices.Clone(c.subscribers)
	c.mu.Unlock()
	for _, changed := range subscribers {
		changed(name)
	}
}

// Subscribe has changed called whenever a provider goes down or comes up.
func (c *Catalog) Subscribe(changed func(name string)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.subscribers = append(c.subscribers, changed)
}

// Get returns a provider that is up. The error suits a condition.
func (c *Catalog) Get(name string) (*Entry, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	found, known := c.slots[name]
	if !known {
		loaded := strings.Join(slices.Sorted(maps.Keys(c.slots)), ", ")
		if loaded == "" {
			loaded = "none"
		}
		return nil, status.Waitingf(v1alpha1.ReasonUnknownProvider,
			"provider %q is not loaded; loaded: %s", name, loaded)
	}
	if found.err != nil {
		return nil, fmt.Errorf("provider %s: %w", name, found.err)
	}
	return found.entry, nil
}

// Described returns, by name, the providers that have ever been up.
func (c *Catalog) Described() []*Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var entries []*Entry
	for _, name := range slices.Sorted(maps.Keys(c.slots)) {
		if entry := c.slots[name].entry; entry != nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Names lists the providers, up or not.
func (c *Catalog) Names() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Sorted(maps.Keys(c.slots))
}

// Down says which providers cannot be used now, and why.
func (c *Catalog) Down() error {
	var errs []error
	for _, name := range c.Names() {
		_, err := c.Get(name)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

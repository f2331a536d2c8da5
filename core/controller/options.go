package controller

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/provider"
)

// The defaults of [Options].
const (
	DefaultNamespace       = "orlop-system"
	DefaultRemovalLimit    = brake.DefaultCount
	DefaultRemovalFraction = brake.DefaultFraction
	DefaultCheckInterval   = 5 * time.Minute
)

// Options chooses providers and controllers. Every field may be left zero.
type Options struct {
	// Providers are linked in, or come from a plugin supervisor. Each is told the
	// namespaces and its settings, so instances that differ in those need their own.
	Providers []provider.Provider
	// Controllers chooses among [Names]: "*" is the default set, "name" adds and
	// "-name" removes. Removals alone, or nothing, start from the default set.
	Controllers []string
	// Workers replaces each controller's own worker count, and WorkersFor that of
	// the controllers which it names.
	Workers    int
	WorkersFor map[string]int

	// Observe has the controllers watch and plan, and change nothing in the cluster
	// or at a backend. They log each change that they would make, and count them in
	// orlop_pending_changes. [Rules] then gives only rights to read.
	Observe bool

	// Instance, a DNS label, lets several Orlops share a cluster. A named instance
	// serves only the objects whose label orlop.dev/instance holds its name, and
	// the default instance only those without the label.
	Instance string
	// Namespace is the operator's own. Namespaced sources are served there and in
	// WatchNamespaces.
	Namespace       string
	WatchNamespaces []string

	// A removal is held if, within five minutes, it takes more than RemovalLimit
	// claims or hosts and more than RemovalFraction of those concerned. Zero means
	// the default, a negative value means zero, and a fraction of 1 holds nothing.
	RemovalLimit    int
	RemovalFraction float64
	// AllowRollouts lets pod templates change without approval when no user's
	// edit is the cause, as after an upgrade of Orlop.
	AllowRollouts bool
	// ImageMirrors maps a prefix of rendered image names to its replacement.
	ImageMirrors map[string]string
	// Movers are the Jobs that move volumes to and from a store with a repository.
	Movers Movers
	// CheckInterval is how often backends and arrays are checked for changes.
	CheckInterval time.Duration
	// CallTimeout bounds a call to a linked provider or, where a body is streamed,
	// the time without progress. The default is 2 minutes. A plugin has its supervisor's.
	CallTimeout time.Duration

	// Logger defaults to the manager's.
	Logger *slog.Logger
	// Metrics defaults to the registry that the manager serves.
	Metrics prometheus.Registerer
	// LookupEnv finds the settings that providers declare. It defaults to [os.LookupEnv].
	LookupEnv func(name string) (value string, set bool)
}

// resolve checks the options, fills in defaults and describes and configures the providers. The caller
// sets only the fields of environment that do not come from the options.
func (o Options) resolve(ctx context.Context, environment catalog.Environment) (hub.Settings, []hub.Controller, error) {
	o.Namespace = cmp.Or(o.Namespace, DefaultNamespace)
	if o.LookupEnv == nil {
		o.LookupEnv = os.LookupEnv
	}
	if err := o.validate(); err != nil {
		return hub.Settings{}, nil, err
	}
	chosen, err := choose(o.Controllers)
	if err != nil {
		return hub.Settings{}, nil, err
	}
	settings := hub.Settings{
		Instance:      apply.Instance(o.Instance),
		Namespace:     o.Namespace,
		Gate:          environment.Calls.Gate,
		Workers:       map[string]int{},
		Limits:        brake.LimitsOf(o.RemovalLimit, o.RemovalFraction),
		CheckInterval: cmp.Or(o.CheckInterval, DefaultCheckInterval),
		ImageMirrors:  o.ImageMirrors,
		AllowRollouts: o.AllowRollouts,
		Log:           o.Logger,
		Movers:        o.movers(),
	}
	for _, c := range chosen {
		settings.Workers[c.Name] = cmp.Or(o.WorkersFor[c.Name], o.Workers, c.Workers)
	}
	environment.Namespace, environment.WatchNamespaces = o.Namespace, o.WatchNamespaces
	environment.LookupEnv, environment.Calls.Timeout, environment.Calls.Log = o.LookupEnv, o.CallTimeout, o.Logger
	settings.Providers, err = catalog.New(ctx, o.Providers, environment)
	return settings, chosen, err
}

func (o Options) validate() error {
	for _, namespace := range append([]string{o.Namespace}, o.WatchNamespaces...) {
		if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
			return fmt.Errorf("namespace %q: %s", namespace, problems[0])
		}
	}
	if problems := validation.IsDNS1123Label(o.Instance); o.Instance != "" && len(problems) > 0 {
		return fmt.Errorf("instance %q: %s", o.Instance, problems[0])
	}
	if err := o.validateMovers(); err != nil {
		return err
	}
	for name, workers := range o.WorkersFor {
		if err := checkName(name); err != nil {
			return fmt.Errorf("workers: %w", err)
		}
		if workers < 0 {
			return fmt.Errorf("controller %s cannot have %d workers", name, workers)
		}
	}
	switch {
	case o.Instance == apply.DefaultName:
		return fmt.Errorf("instance %q stands for the default instance; leave the name empty", o.Instance)
	case o.Workers < 0:
		return fmt.Errorf("a controller cannot have %d workers", o.Workers)
	case o.RemovalFraction > 1:
		return fmt.Errorf("removal fraction %v is above 1", o.RemovalFraction)
	case o.CheckInterval < 0:
		return fmt.Errorf("check interval %s is negative", o.CheckInterval)
	case o.CallTimeout < 0:
		return fmt.Errorf("call timeout %s is negative", o.CallTimeout)
	}
	return nil
}

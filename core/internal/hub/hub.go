// Package hub holds what the controllers of one Orlop instance share.
package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
)

// Settings is what an instance has been told, with defaults filled in.
type Settings struct {
	Instance apply.Instance
	// Namespace is the host's own.
	Namespace string
	Providers *catalog.Catalog
	// Gate checks every write and provider call, to enforce pauses and --observe.
	Gate *effect.Gate
	// Workers holds the worker count of each controller that is switched on.
	Workers       map[string]int
	Limits        brake.Limits
	CheckInterval time.Duration
	// ImageMirrors maps a prefix of image names to its replacement.
	ImageMirrors  map[string]string
	AllowRollouts bool
	Movers        Movers
	Log           *slog.Logger
}

// Hub is one instance's connection to the cluster. It shares no client, cache
// or scheme with the manager, so embedding changes nothing of the caller's.
type Hub struct {
	Settings
	// Config and HTTPClient make further clients, whose writes are gated and counted too.
	Config     *rest.Config
	HTTPClient *http.Client
	// Client has no cache.
	Client client.Client
	// Served caches the Orlop kinds that are given to this instance, as far as they are watched.
	Served  cache.Cache
	Inputs  *inputs.Pool
	Engine  *apply.Engine
	Brake   *brake.Brake
	Events  *Events
	Metrics prometheus.Registerer
	// Readiness is for orlop_ready.
	Readiness *Readiness

	// manager is not exported, since its clients pass no gate.
	manager manager.Manager
	metrics *metrics
	shared  map[any]any
}

// NewScheme returns a scheme of the built-in kinds and Orlop's.
func NewScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

// New connects to the manager's cluster, and has the manager run the caches.
// registry adds the instance's label.
func New(mgr manager.Manager, settings Settings, registry prometheus.Registerer) (*Hub, error) {
	h := &Hub{Settings: settings, manager: mgr, Metrics: registry, shared: map[any]any{}}
	var err error
	if h.metrics, err = newMetrics(h.Metrics); err != nil {
		return nil, err
	}
	if err := h.connect(); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	if h.Served, err = h.NewCache(cache.Options{DefaultLabelSelector: h.Instance.Served()}); err != nil {
		return nil, err
	}
	if h.Inputs, err = inputs.NewPool(h.Config, h.HTTPClient, h.Client.RESTMapper()); err != nil {
		return nil, err
	}
	if h.Events, err = newEvents(h); err != nil {
		return nil, err
	}
	h.Engine = apply.NewEngine(h.Instance, h.Client)
	h.Brake = brake.New(h.Limits, h.Engine, h.Log, h.metrics.held)
	h.Readiness = &Readiness{sources: map[apply.Owner]metav1.Condition{}}
	return h, errors.Join(mgr.Add(h.Inputs), mgr.Add(h.Events), h.Scrape(newReadyGauge, h.fillReady),
		mgr.AddReadyzCheck(h.Instance.FieldManager(), h.ready))
}

func (h *Hub) connect() error {
	scheme, err := NewScheme()
	if err != nil {
		return err
	}
	h.Config = rest.CopyConfig(h.manager.GetConfig())
	if h.Config.QPS == 0 {
		h.Config.QPS = -1 // the default is 5 a second; the server has its own fairness
	}
	h.Config.Wrap(h.metrics.countWrites)
	h.Config.Wrap(h.Gate.Transport)
	if h.HTTPClient, err = rest.HTTPClientFor(h.Config); err != nil {
		return err
	}
	mapper, err := apiutil.NewDynamicRESTMapper(h.Config, h.HTTPClient)
	if err != nil {
		return err
	}
	direct, err := client.New(h.Config, client.Options{HTTPClient: h.HTTPClient, Scheme: scheme, Mapper: mapper})
	if err != nil {
		return err
	}
	h.Client = client.WithFieldOwner(direct, h.Instance.PatchManager())
	return nil
}

// NewCache returns a cache that the manager runs. Reading a kind that nothing
// watches is an error, not a hidden watch of the whole cluster.
func (h *Hub) NewCache(options cache.Options) (cache.Cache, error) {
	options.HTTPClient, options.Scheme, options.Mapper = h.HTTPClient, h.Client.Scheme(), h.Client.RESTMapper()
	options.ReaderFailOnMissingInformer = true
	made, err := cache.New(h.Config, options)
	if err != nil {
		return nil, fmt.Errorf("make cache: %w", err)
	}
	return made, h.Add(made)
}

// Add has the manager run something.
func (h *Hub) Add(runnable manager.Runnable) error { return h.manager.Add(runnable) }

func (h *Hub) ready(req *http.Request) error {
	ctx, cancel := context.WithTimeout(req.Context(), time.Second)
	defer cancel()
	if !h.Served.WaitForCacheSync(ctx) {
		return errors.New("the caches are not filled yet")
	}
	return nil
}

// Shared returns the hub's one value of type T, which build makes at the first
// call. It is for set-up, and not for concurrent use.
func Shared[T any](h *Hub, build func(*Hub) (*T, error)) (*T, error) {
	key := (*T)(nil)
	if made, ok := h.shared[key].(*T); ok {
		return made, nil
	}
	made, err := build(h)
	if err == nil {
		h.shared[key] = made
	}
	return made, err
}

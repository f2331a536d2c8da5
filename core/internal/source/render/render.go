// Package render keeps the objects that providers render from sources.
package render

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

const (
	name = "render"
	// passTimeout is enough to write a source of thousands of objects.
	passTimeout = 5 * time.Minute
	// readTimeout bounds the wait for a watch to fill.
	readTimeout = 2 * time.Minute
)

// Controller describes the controller.
func Controller() hub.Controller {
	return hub.Controller{Name: name, Workers: 16, Rules: rules, Setup: setup}
}

// reconciler serves one provider, so that a slow one delays no other. A work item
// is a source or, without a name, the listing of a kind's sources in a namespace.
type reconciler struct {
	instance      apply.Instance
	allowRollouts bool
	imageMirrors  map[string]string
	checkInterval time.Duration

	providers *catalog.Catalog
	reader    client.Reader
	pool      *inputs.Pool
	engine    *apply.Engine
	gate      *effect.Gate
	brake     *brake.Brake
	events    *hub.Events
	readiness *hub.Readiness

	providerName string
	loop         *hub.Loop[apply.Owner]
	tracker      *inputs.Tracker[apply.Owner]
	owned        *ownedObjectCache
	links        *linkWrites
	schemas      statusSchemaCache

	mu      sync.Mutex
	sources map[inputs.Query]*inputs.Watch
	states  map[apply.Owner]*sourceState
	// changedAt holds when the watch last reported each source.
	changedAt map[apply.Owner]time.Time
}

func setup(h *hub.Hub) error {
	for _, providerName := range h.Providers.Names() {
		if entry, err := h.Providers.Get(providerName); err == nil && !entry.Can(provider.ServesDrivers) {
			continue
		}
		r := &reconciler{
			instance: h.Instance, allowRollouts: h.AllowRollouts, imageMirrors: h.ImageMirrors,
			checkInterval: h.CheckInterval, providers: h.Providers, reader: h.Client, pool: h.Inputs,
			engine: h.Engine, gate: h.Gate, brake: h.Brake, events: h.Events, readiness: h.Readiness,
			providerName: providerName, links: newLinkWrites(), changedAt: map[apply.Owner]time.Time{},
			sources: map[inputs.Query]*inputs.Watch{}, states: map[apply.Owner]*sourceState{},
		}
		var err error
		if r.loop, err = hub.NewLoop(h, name+"-"+providerName, h.Workers[name], r.reconcile); err != nil {
			return err
		}
		r.tracker = inputs.NewTracker(h.Inputs, r.loop.Add)
		r.owned = newOwnedObjectCache(h.Inputs, h.Instance, r.loop.Add)
		h.Providers.Subscribe(func(changed string) {
			if changed == providerName {
				r.queueListings()
			}
		})
		if err := r.loop.AtStart(r.queueListings); err != nil {
			return err
		}
	}
	return nil
}

// entry returns the provider as it last described itself, or nil.
func (r *reconciler) entry() *catalog.Entry {
	for _, entry := range r.providers.Described() {
		if entry.Name == r.providerName && entry.Can(provider.ServesDrivers) {
			return entry
		}
	}
	return nil
}

func (r *reconciler) queueListings() {
	entry := r.entry()
	if entry == nil {
		return
	}
	for _, source := range entry.Sources {
		for _, namespace := range scopes(entry, source.Kind) {
			r.loop.Add(apply.Owner{Kind: rendering.GVK(source.Kind).GroupKind(), Namespace: namespace})
		}
	}
}

// scopes returns the namespaces in which sources of a kind are served.
func scopes(entry *catalog.Entry, kind provider.Kind) []string {
	if kind.ClusterScoped {
		return []string{""}
	}
	return entry.Namespaces
}

func (r *reconciler) reconcile(ctx context.Context, key apply.Owner) (time.Duration, error) {
	reads := r.tracker.Begin(key)
	defer reads.End()

	entry := r.entry()
	kind, declared := sourceKind(entry, key.Kind)
	if !declared {
		return 0, nil
	}
	if key.Name == "" {
		return 0, r.queueSources(ctx, entry, kind.Kind, key)
	}
	object, err := r.readSource(ctx, entry, kind.Kind, key)
	if err != nil {
		return 0, err
	}
	if object == nil {
		r.forget(key)
		r.queueDefaultCheck(entry, kind.Kind)
		return 0, nil
	}
	r.setPendingDefault(kind.Kind)
	s := &sourceSync{
		reconciler: r,
		source: changes.Source{
			Object: object, Kind: kind, Provider: entry, Instance: r.instance, AllowRollouts: r.allowRollouts,
		},
		reads:           reads,
		state:           r.stateOf(key, object),
		outputsRead:     map[rendering.Ref]*unstructured.Unstructured{},
		unwatchedAbsent: map[rendering.Ref]provider.Kind{},
	}
	err = s.run(effect.OnBehalfOf(ctx, object))
	s.watchAbsent(ctx)
	return s.requeueAfter, err
}

func sourceKind(entry *catalog.Entry, kind schema.GroupKind) (provider.SourceKind, bool) {
	if entry == nil {
		return provider.SourceKind{}, false
	}
	i := slices.IndexFunc(entry.Sources, func(source provider.SourceKind) bool {
		return rendering.GVK(source.Kind).GroupKind() == kind
	})
	if i < 0 {
		return provider.SourceKind{}, false
	}
	return entry.Sources[i], true
}

// queueSources queues every source of a kind in a namespace. If there is none, it creates the default one.
func (r *reconciler) queueSources(
	ctx context.Context, entry *catalog.Entry, kind provider.Kind, scope apply.Owner,
) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	found, err := r.listSources(ctx, entry, kind, scope.Namespace)
	if errors.Is(err, inputs.ErrKindMissing) {
		return nil
	}
	for _, source := range found {
		r.loop.Add(apply.Owner{Kind: scope.Kind, Namespace: scope.Namespace, Name: source.Name().Name})
	}
	if err == nil && len(found) == 0 {
		return r.createDefault(ctx, entry, kind, scope.Namespace)
	}
	return err
}

func (r *reconciler) listSources(
	ctx context.Context, entry *catalog.Entry, kind provider.Kind, namespace string,
) ([]*inputs.Entry, error) {
	return inServedVersion(entry, kind, func(version schema.GroupVersionKind) ([]*inputs.Entry, error) {
		return r.watchSources(version, namespace).Entries(ctx)
	})
}

func (r *reconciler) readSource(
	ctx context.Context, entry *catalog.Entry, kind provider.Kind, key apply.Owner,
) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	name := types.NamespacedName{Namespace: key.Namespace, Name: key.Name}
	source, err := inServedVersion(entry, kind,
		func(version schema.GroupVersionKind) (*unstructured.Unstructured, error) {
			cached, err := r.watchSources(version, key.Namespace).Get(ctx, name)
			if err != nil {
				return nil, err
			}
			return r.engine.Current(ctx, version, name, cached)
		})
	if source == nil || !r.instance.Served().Matches(labelsOf(source)) {
		return nil, ignoreMissingKind(err)
	}
	return source.DeepCopy(), nil
}

// watchSources returns the watch of a kind's sources, which lasts as long as Orlop.
func (r *reconciler) watchSources(kind schema.GroupVersionKind, namespace string) *inputs.Watch {
	r.mu.Lock()
	defer r.mu.Unlock()
	query := inputs.Query{Kind: kind, Namespace: namespace, Selector: r.instance.Served().String(), Compact: true}
	if r.sources[query] == nil {
		r.sources[query] = r.pool.Open(query, func(changed types.NamespacedName) {
			source := apply.Owner{Kind: kind.GroupKind(), Namespace: namespace, Name: changed.Name}
			if changed.Name != "" {
				r.noteChange(source)
			}
			r.loop.Add(source)
			if changed.Name == "" {
				go r.wakeKnown(kind.GroupKind(), namespace)
			}
		})
	}
	return r.sources[query]
}

// wakeKnown queues the known sources after a new listing, since some may have been deleted.
func (r *reconciler) wakeKnown(kind schema.GroupKind, namespace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range r.states {
		if key.Kind == kind && key.Namespace == namespace {
			r.loop.Add(key)
		}
	}
}

// inServedVersion calls read with each version of kind, until the cluster has one.
func inServedVersion[T any](
	entry *catalog.Entry, kind provider.Kind, read func(schema.GroupVersionKind) (T, error),
) (result T, err error) {
	for _, version := range rendering.Versions(entry.Description, kind) {
		if result, err = read(rendering.GVK(version)); !errors.Is(err, inputs.ErrKindMissing) {
			break
		}
	}
	return result, err
}

func ignoreMissingKind(err error) error {
	if errors.Is(err, inputs.ErrKindMissing) {
		return nil
	}
	return err
}

// errStale ends a pass whose inputs have changed meanwhile. The next pass sees the change.
var errStale = &status.Problem{Reason: "Stale", Message: "an input changed during the pass"}

// Package inputs watches exactly the objects that someone has asked for, for as
// long as someone wants them, so that memory does not grow with the cluster.
package inputs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/orlop-storage/orlop/core/provider"
)

// ErrKindMissing says that the cluster does not serve a kind. The watch stays,
// and reports when it does.
var ErrKindMissing = errors.New("the cluster does not have this kind")

// Query selects objects of one kind.
type Query struct {
	Kind schema.GroupVersionKind
	// Namespace is empty for all.
	Namespace string
	// Name and Selector, a label selector, are empty for all.
	Name     string
	Selector string
	// Form also decides what counts as a change. With FormCount, objects hold
	// only their names.
	Form provider.Form
	// Fields, if set, are the only ones that whole objects keep besides their names,
	// and so the only ones whose change counts: dotted paths, with spaces between.
	Fields string
	// ManagedFields keeps them, for objects that are to be applied.
	ManagedFields bool
	// Compact keeps whole objects as JSON, and decodes one when it is read. That takes
	// a fraction of the memory, and suits many or large objects that are seldom read.
	Compact bool
}

// QueryFor translates a provider's need.
func QueryFor(need provider.Need) Query {
	return Query{
		Kind:      schema.FromAPIVersionAndKind(need.Kind.APIVersion, need.Kind.Kind),
		Namespace: need.Namespace, Name: need.Name, Selector: need.Selector, Form: need.Form,
	}
}

func (q Query) String() string {
	switch {
	case q.Name != "" && q.Namespace != "":
		return q.Kind.Kind + " " + q.Namespace + "/" + q.Name
	case q.Name != "":
		return q.Kind.Kind + " " + q.Name
	case q.Namespace != "":
		return q.Kind.Kind + " objects in " + q.Namespace
	default:
		return q.Kind.Kind + " objects"
	}
}

// Pool keeps one watch at the API server for each query, however many users it has.
type Pool struct {
	client   rest.Interface
	metadata metadata.Interface
	mapper   meta.RESTMapper

	mu     sync.Mutex
	stores map[Query]*store
}

// NewPool returns an empty pool.
func NewPool(config *rest.Config, httpClient *http.Client, mapper meta.RESTMapper) (*Pool, error) {
	client, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), httpClient)
	if err != nil {
		return nil, fmt.Errorf("make client: %w", err)
	}
	metadataOnly, err := metadata.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, fmt.Errorf("make client: %w", err)
	}
	return &Pool{client: client, metadata: metadataOnly, mapper: mapper, stores: map[Query]*store{}}, nil
}

// Start waits for ctx to end, and then ends every watch.
func (p *Pool) Start(ctx context.Context) error {
	<-ctx.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.stores {
		s.stop()
	}
	return nil
}

// NeedLeaderElection has the pool stopped after the controllers that use it.
func (*Pool) NeedLeaderElection() bool { return false }

// Watch is one user's subscription to a query. The objects that it returns are shared,
// and must not be changed.
type Watch struct {
	pool    *Pool
	store   *store
	changed func(types.NamespacedName)
}

// Open starts to watch. changed gets the name of each object that changes after
// the first listing, or no name if all may have. It must not block.
func (p *Pool) Open(query Query, changed func(types.NamespacedName)) *Watch {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stores[query] == nil {
		p.stores[query] = p.startStore(query)
	}
	watch := &Watch{pool: p, store: p.stores[query], changed: changed}
	watch.store.subscribe(watch)
	return watch
}

// Watching reports whether reading a query would cost no request.
func (p *Pool) Watching(query Query) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stores[query] != nil
}

// Close ends the subscription. The last one for a query also stops its watch.
func (w *Watch) Close() {
	w.pool.mu.Lock()
	defer w.pool.mu.Unlock()
	if w.store.unsubscribe(w) == 0 && w.pool.stores[w.store.query] == w.store {
		w.store.stop()
		delete(w.pool.stores, w.store.query)
	}
}

// Entries waits for the first listing, and returns its entries by namespace and name.
func (w *Watch) Entries(ctx context.Context) ([]*Entry, error) {
	if err := w.store.waitForSync(ctx); err != nil {
		return nil, err
	}
	return w.store.list(), nil
}

// Entry waits for the first listing, and returns one entry, or nil.
func (w *Watch) Entry(ctx context.Context, key types.NamespacedName) (*Entry, error) {
	if err := w.store.waitForSync(ctx); err != nil {
		return nil, err
	}
	return w.store.get(key), nil
}

// List returns the objects of [Watch.Entries].
func (w *Watch) List(ctx context.Context) ([]*unstructured.Unstructured, error) {
	entries, err := w.Entries(ctx)
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(entries))
	for i, entry := range entries {
		if objects[i], err = entry.Object(); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Get returns the object of [Watch.Entry], or nil.
func (w *Watch) Get(ctx context.Context, key types.NamespacedName) (*unstructured.Unstructured, error) {
	entry, err := w.Entry(ctx, key)
	if err != nil {
		return nil, err
	}
	return entry.Object()
}

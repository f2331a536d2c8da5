package inputs

import (
	"context"
	"encoding/base64"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Tracker keeps watching what each work item read in its last pass.
type Tracker[K comparable] struct {
	pool *Pool
	wake func(K)

	mu      sync.Mutex
	watches map[K]map[Query]*Watch
}

// NewTracker returns a tracker that calls wake when an item's input changes.
func NewTracker[K comparable](pool *Pool, wake func(K)) *Tracker[K] {
	return &Tracker[K]{pool: pool, wake: wake, watches: map[K]map[Query]*Watch{}}
}

// Pass is one reconcile's reads. It is not for concurrent use.
type Pass struct {
	open     func(Query) *Watch
	keep     func(map[Query]*Watch)
	previous map[Query]*Watch
	used     map[Query]*Watch
}

// Begin starts a pass for key. Always end it: a pass that reads nothing is how
// an item that has gone is forgotten.
func (t *Tracker[K]) Begin(key K) *Pass {
	t.mu.Lock()
	defer t.mu.Unlock()
	previous := t.watches[key]
	delete(t.watches, key)
	return &Pass{
		previous: previous,
		used:     map[Query]*Watch{},
		open: func(query Query) *Watch {
			return t.pool.Open(query, func(types.NamespacedName) { t.wake(key) })
		},
		keep: func(used map[Query]*Watch) {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.watches[key] = used
		},
	}
}

// End stops watching what the pass did not read.
func (p *Pass) End() {
	for query, watch := range p.previous {
		if p.used[query] == nil {
			watch.Close()
		}
	}
	if len(p.used) > 0 {
		p.keep(p.used)
	}
}

// Read returns a query's objects, which must not be changed, and watches them
// whether or not they could be read.
func (p *Pass) Read(ctx context.Context, query Query) ([]*unstructured.Unstructured, error) {
	if p.used[query] == nil {
		p.used[query] = p.previous[query]
	}
	if p.used[query] == nil {
		p.used[query] = p.open(query)
	}
	return p.used[query].List(ctx)
}

// Secret returns a Secret's data. If it is absent, the error suits a condition.
func (p *Pass) Secret(ctx context.Context, ref provider.SecretRef) (provider.Credentials, error) {
	found, err := p.Read(ctx, Query{
		Kind: corev1.SchemeGroupVersion.WithKind("Secret"), Namespace: ref.Namespace, Name: ref.Name,
	})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, status.Waitingf(v1alpha1.ReasonSecretMissing, "Secret %s does not exist; create it", ref)
	}
	data, _, err := unstructured.NestedStringMap(found[0].Object, "data")
	if err != nil {
		return nil, fmt.Errorf("the data of Secret %s is not a map of strings", ref)
	}
	credentials := provider.Credentials{}
	for key, encoded := range data {
		value, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, fmt.Errorf("key %s of Secret %s is not base64", key, ref)
		}
		credentials[key] = string(value)
	}
	return credentials, nil
}

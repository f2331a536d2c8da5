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

// Tracker keeps watching what each work item read when it was last reconciled.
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

// Reader reads for one reconcile, and records what was read. It is not for concurrent use.
type Reader struct {
	open     func(Query) *Watch
	keep     func(map[Query]*Watch)
	previous map[Query]*Watch
	used     map[Query]*Watch
}

// Begin returns the reader for one reconcile of key. Always end it, also for an
// item that is gone: that is how its watches are closed.
func (t *Tracker[K]) Begin(key K) *Reader {
	t.mu.Lock()
	defer t.mu.Unlock()
	previous := t.watches[key]
	delete(t.watches, key)
	return &Reader{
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

// End stops watching what was read last time, and not this time.
func (r *Reader) End() {
	for query, watch := range r.previous {
		if r.used[query] == nil {
			watch.Close()
		}
	}
	if len(r.used) > 0 {
		r.keep(r.used)
	}
}

// Watch returns the watch of a query, whose changes now wake the item. Do not close it.
func (r *Reader) Watch(query Query) *Watch {
	if r.used[query] == nil {
		r.used[query] = r.previous[query]
	}
	if r.used[query] == nil {
		r.used[query] = r.open(query)
	}
	return r.used[query]
}

// Read returns a query's objects, which must not be changed, and watches them
// whether or not they could be read.
func (r *Reader) Read(ctx context.Context, query Query) ([]*unstructured.Unstructured, error) {
	return r.Watch(query).List(ctx)
}

// Secret returns a Secret's data. If it is absent, the error suits a condition.
func (r *Reader) Secret(ctx context.Context, ref provider.SecretRef) (provider.Credentials, error) {
	found, err := r.Read(ctx, Query{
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

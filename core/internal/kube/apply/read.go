package apply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// ReadCached fills into from cache, and reports whether it was there. It asks
// the server if the cache has yet to see a write of this engine, so that no
// write is sent twice.
func (e *Engine) ReadCached(
	ctx context.Context, cache client.Reader, key client.ObjectKey, into client.Object,
) (bool, error) {
	return e.read(ctx, cache, key, into, false)
}

// Read is [Engine.ReadCached] for an object that is about to be applied. It
// also asks the server on a miss, since the cache holds only marked objects.
func (e *Engine) Read(
	ctx context.Context, cache client.Reader, key client.ObjectKey, into client.Object,
) (bool, error) {
	return e.read(ctx, cache, key, into, true)
}

func (e *Engine) read(
	ctx context.Context, cache client.Reader, key client.ObjectKey, into client.Object, confirmMiss bool,
) (bool, error) {
	id, blank := objectID{kindOf(into), key}, clone(into)
	// The cache may catch up just after it is read, and the write then be forgotten.
	earlier := e.writes.last(id)
	err := cache.Get(ctx, key, into)
	missing := apierrors.IsNotFound(err)
	if missing && confirmMiss || e.writes.cacheLags(id, into, missing) || earlier.isNewerThan(into, missing) {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(blank).Elem()) // decoding would merge with the stale copy
		err = e.client.Get(ctx, key, into)
	}
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("read %s %s: %w", id.kind, key.Name, err)
	}
	return err == nil, nil
}

// Current is [Engine.ReadCached] for a copy from any watch. Nil is absent.
func (e *Engine) Current(
	ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey, cached *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	if e.writes.cacheLags(objectID{kind.Kind, key}, cached, cached == nil) {
		return e.Fetch(ctx, kind, key)
	}
	return cached, nil
}

// MayHaveMade reports whether an object that a cache lacks may exist all the same, by a write of this engine.
func (e *Engine) MayHaveMade(kind string, key client.ObjectKey) bool {
	return e.writes.cacheLags(objectID{kind, key}, nil, true)
}

// NoteCached tells the engine that a cache has an object, so that it need not remember writing that.
func (e *Engine) NoteCached(object client.Object) { e.writes.cacheLags(idOf(object), object, false) }

// Fetch asks the server for an object. Nil is absent.
func (e *Engine) Fetch(
	ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey,
) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	switch err := e.client.Get(ctx, key, object); {
	case err == nil:
		return object, nil
	case apierrors.IsNotFound(err):
		return nil, nil
	default:
		return nil, fmt.Errorf("read %s %s: %w", kind.Kind, key.Name, err)
	}
}

type objectID struct {
	kind string
	key  client.ObjectKey
}

func idOf(object client.Object) objectID {
	return objectID{kindOf(object), client.ObjectKeyFromObject(object)}
}

// kindOf allows for typed objects, whose kind field is often empty.
func kindOf(object client.Object) string {
	if kind := object.GetObjectKind().GroupVersionKind().Kind; kind != "" {
		return kind
	}
	return reflect.TypeOf(object).Elem().Name()
}

// cacheLag is the longest that a cache is expected to trail a write.
const cacheLag = 2 * time.Minute

type write struct {
	// version is empty if the answer was lost. No cache is then known to show it.
	version string
	// deleted says that version is the last from before a deletion.
	deleted bool
	at      time.Time
}

// isNewerThan reports whether a cache's copy, or its lack of one, is from before the write.
func (w write) isNewerThan(cached client.Object, missing bool) bool {
	switch {
	case w.at.IsZero():
		return false
	case missing:
		return !w.deleted
	}
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), w.version)
	return err != nil || order < 0 || order == 0 && w.deleted
}

// recentWrites remembers each write until a cache has shown it.
type recentWrites struct {
	mu     sync.Mutex
	writes map[objectID]write
	swept  time.Time
}

func newRecentWrites() *recentWrites { return &recentWrites{writes: map[objectID]write{}} }

func (r *recentWrites) note(object client.Object) {
	r.add(object, write{version: object.GetResourceVersion()})
}

func (r *recentWrites) noteDeletion(object client.Object) {
	r.add(object, write{version: object.GetResourceVersion(), deleted: true})
}

// noteFailure remembers a write unless the server refused it. After a timeout or
// a broken connection it may have happened all the same.
func (r *recentWrites) noteFailure(object client.Object, err error) {
	if errors.As(err, new(*status.Problem)) {
		return // The gate has refused it.
	}
	if answer, ok := errors.AsType[*apierrors.StatusError](err); !ok ||
		answer.Status().Code >= http.StatusInternalServerError {
		r.add(object, write{})
	}
}

func (r *recentWrites) add(object client.Object, last write) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	last.at = now
	r.writes[idOf(object)] = last
	if now.Sub(r.swept) < cacheLag {
		return
	}
	r.swept = now
	for id, old := range r.writes {
		if now.Sub(old.at) > cacheLag {
			delete(r.writes, id)
		}
	}
}

// last returns the zero write if none is remembered.
func (r *recentWrites) last(id objectID) write {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.writes[id]
}

// cacheLags reports whether cached is older than our last write, and forgets a write that it shows.
func (r *recentWrites) cacheLags(id objectID, cached client.Object, missing bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.writes[id]
	lags := last.isNewerThan(cached, missing)
	// A deletion stays on record even if the cache lacks the object: it may still show the create.
	if !lags && !missing || time.Since(last.at) > cacheLag {
		delete(r.writes, id)
	}
	return lags
}

package hub

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

const firstBackoff = 20 * time.Millisecond

// Work does one item, and says how soon to do it again; zero is never. An error
// is retried as [status.Explain] says, and no later than that time. Provider
// calls have deadlines; Work sets those of its other waits.
type Work[K comparable] func(ctx context.Context, key K) (again time.Duration, err error)

// ErrUnderWay says that the work goes on in a later pass. It neither counts as an error nor resets the backoff.
var ErrUnderWay = errors.New("the try is under way")

// Loop is a queue and its workers, which run while this replica leads. No item
// is worked on twice at once.
type Loop[K comparable] struct {
	hub        *Hub
	name       string
	work       Work[K]
	controller controller.TypedController[K]
	backoff    workqueue.TypedRateLimiter[K]
	queue      atomic.Pointer[workqueue.TypedRateLimitingInterface[K]]
}

// NewLoop adds a loop to the manager. A controller may have several.
func NewLoop[K comparable](h *Hub, name string, workers int, work Work[K]) (*Loop[K], error) {
	loop := &Loop[K]{
		hub: h, name: name, work: work,
		backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[K](firstBackoff, status.SlowRetry),
	}
	var err error
	loop.controller, err = controller.NewTyped(h.Instance.FieldManager()+"-"+name, h.manager,
		controller.TypedOptions[K]{
			Reconciler:              reconcile.TypedFunc[K](loop.reconcile),
			MaxConcurrentReconciles: workers,
			SkipNameValidation:      new(true), // names are otherwise taken for the life of the process
			Logger:                  logr.FromSlogHandler(h.Log.Handler()).V(1),
		})
	if err != nil {
		return nil, fmt.Errorf("make controller %s: %w", name, err)
	}
	return loop, loop.controller.Watch(
		source.TypedFunc[K](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[K]) error {
			loop.queue.Store(&queue)
			return nil
		}))
}

// Add queues an item. Before the loop runs it does nothing, since the watches
// queue everything at the start.
func (l *Loop[K]) Add(key K) { l.AddAfter(key, 0) }

// AddAfter queues an item after a wait, unless it is queued for sooner.
func (l *Loop[K]) AddAfter(key K, wait time.Duration) {
	if queue := l.queue.Load(); queue != nil {
		(*queue).AddAfter(key, wait)
	}
}

// Watch queues what keys returns for each object of a kind that is added or
// deleted, and for both versions of one that changes. Workers wait for the cache
// to fill, unless they run already.
func (l *Loop[K]) Watch(
	from cache.Cache, kind client.Object, keys func(client.Object) []K, filters ...predicate.Predicate,
) error {
	if l.hub.Gate.Observing() {
		filters = nil // They pass over Orlop's own writes, which to an observer are another's.
	}
	toKeys := handler.TypedEnqueueRequestsFromMapFunc(
		func(_ context.Context, object client.Object) []K { return keys(object) })
	return l.controller.Watch(source.TypedKind(from, kind, toKeys, filters...))
}

// WaitFor has the workers wait until a cache has all objects of a kind.
func (l *Loop[K]) WaitFor(from cache.Cache, kind client.Object) error {
	return l.controller.Watch(source.TypedKind(from, kind, handler.TypedFuncs[client.Object, K]{}))
}

// AtStart has start called once items can be queued, for a loop whose items do
// not come from a cache.
func (l *Loop[K]) AtStart(start func()) error {
	return l.controller.Watch(source.TypedFunc[K](
		func(_ context.Context, queue workqueue.TypedRateLimitingInterface[K]) error {
			l.queue.Store(&queue)
			start()
			return nil
		}))
}

// ByName is the keys function of a loop over cluster-scoped objects.
func ByName(object client.Object) []string { return []string{object.GetName()} }

func (l *Loop[K]) reconcile(ctx context.Context, key K) (reconcile.Result, error) {
	if l.hub.Gate.Observing() {
		var done func()
		ctx, done = l.hub.Gate.Collect(ctx, fmt.Sprintf("%s %v", l.name, key))
		defer done()
	}
	again, err := l.work(ctx, key)
	result, problem := "success", status.Explain(err)
	switch {
	case problem == nil:
		l.backoff.Forget(key)
	case errors.Is(err, ErrUnderWay):
		result = "waiting"
	case problem.Watched:
		result = "waiting"
		l.backoff.Forget(key)
	default:
		result = "error"
		retry := max(problem.RetryAfter, l.backoff.When(key))
		if again == 0 || retry < again {
			again = retry
		}
		if ctx.Err() == nil && unexpected(err) {
			l.hub.Log.Warn("retrying", "controller", l.name, "item", fmt.Sprint(key), "error", err, "after", again)
		}
	}
	l.hub.metrics.reconciles.WithLabelValues(l.name, result).Inc()
	return reconcile.Result{RequeueAfter: again}, nil
}

// unexpected leaves out of the log the failures that status reports, and races.
func unexpected(err error) bool {
	return !errors.As(err, new(*status.Problem)) && !errors.As(err, new(*provider.Error)) && !status.Stale(err)
}

package share

import (
	"sync"

	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// topic is something that work can wait for.
type topic struct {
	about subject
	name  string
}

type subject int

const (
	// pairEvent is a change of a PV or claim, or of its partner. It goes by their names.
	pairEvent subject = iota
	// volumeUserEvent is a change of a PV that mentions a volume. It goes by the volume's name.
	volumeUserEvent
	// siblingEvent is a change of a tenant's grant in a per-tenant Share. It goes by the tenant's name.
	siblingEvent
	// snapshotTaken and ordersFinished go by the Share's name.
	snapshotTaken
	ordersFinished
)

// waiters wakes each work item once, when something that it waits for happens.
// An item must wait before it reads, or it could miss the change.
type waiters[K comparable] struct {
	queue func(K)

	mu      sync.Mutex
	byTopic plan.Index[topic, K]
	byItem  plan.Index[K, topic]
}

func newWaiters[K comparable](queue func(K)) *waiters[K] {
	return &waiters[K]{queue: queue, byTopic: plan.Index[topic, K]{}, byItem: plan.Index[K, topic]{}}
}

func (w *waiters[K]) wait(item K, t topic) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byTopic.Add(t, item)
	w.byItem.Add(item, t)
}

// waitForShare subscribes to the Share that find returns, if any, and returns it. It calls find
// again after subscribing, so that no change is missed.
func (w *waiters[K]) waitForShare(item K, find func(preferred string) string) string {
	for awaited := ""; ; {
		share := find(awaited)
		if share == "" || share == awaited {
			return share
		}
		awaited = share
		w.wait(item, topic{snapshotTaken, share})
	}
}

func (w *waiters[K]) forget(item K) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drop(item)
}

func (w *waiters[K]) wake(t topic) {
	var nobody K
	w.wakeOthers(t, nobody)
}

// wakeOthers spares the item that is the cause.
func (w *waiters[K]) wakeOthers(t topic, cause K) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for item := range w.byTopic[t] {
		if item != cause {
			w.drop(item)
			w.queue(item)
		}
	}
}

func (w *waiters[K]) drop(item K) {
	for t := range w.byItem[item] {
		w.byTopic.Remove(t, item)
	}
	delete(w.byItem, item)
}

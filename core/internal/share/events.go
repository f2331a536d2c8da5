package share

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/internal/hub"
)

// longestEventDelay bounds how long an Event waits for a backlog that does not shrink.
const longestEventDelay = 30 * time.Second

// grantEvents tells tenants of their new claims. An Event costs the API server as much as
// a claim does, so in bulk the claims go first.
type grantEvents struct {
	events *hub.Events
	loop   *hub.Loop[struct{}]

	mu     sync.Mutex
	unsent []grantEvent
}

type grantEvent struct {
	claim   *corev1.PersistentVolumeClaim
	message string
}

func newGrantEvents(h *hub.Hub) (*grantEvents, error) {
	n := &grantEvents{events: h.Events}
	var err error
	n.loop, err = hub.NewLoop(h, Name+"-notice", 1, n.send)
	return n, err
}

func (n *grantEvents) add(claim *corev1.PersistentVolumeClaim, message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.unsent = append(n.unsent, grantEvent{claim, message})
	n.loop.AddAfter(struct{}{}, longestEventDelay)
}

// flush has what waits sent now.
func (n *grantEvents) flush() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.unsent) > 0 {
		n.loop.Add(struct{}{})
	}
}

func (n *grantEvents) send(ctx context.Context, _ struct{}) (time.Duration, error) {
	n.mu.Lock()
	batch := n.unsent
	n.unsent = nil
	n.mu.Unlock()
	for _, each := range batch {
		// One that is refused is not tried again, since the log has the grant.
		_ = n.events.RecordNow(ctx, each.claim, "Granted", each.message)
	}
	return 0, nil
}

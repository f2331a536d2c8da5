package apply

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// A person's edits are repaired at once. Only a program changes one object
// often enough to use these up.
const (
	quickRepairs   = 20
	repairInterval = 15 * time.Second
)

// repairLimiter slows the repair of objects that another controller keeps changing.
type repairLimiter struct {
	mu       sync.Mutex
	limiters map[objectID]*rate.Limiter
	swept    time.Time
}

func newRepairLimiter() *repairLimiter { return &repairLimiter{limiters: map[objectID]*rate.Limiter{}} }

func (f *repairLimiter) allow(object client.Object) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sweep()
	id := idOf(object)
	if f.limiters[id] == nil {
		f.limiters[id] = rate.NewLimiter(rate.Every(repairInterval), quickRepairs)
	}
	if f.limiters[id].Allow() {
		return nil
	}
	return &status.Problem{
		Reason: v1alpha1.ReasonContested,
		Message: fmt.Sprintf("another controller keeps changing %s, so it is repaired only every %s; "+
			"stop that controller, or annotate the object %s",
			Describe(object), repairInterval, v1alpha1.AnnotationPaused),
		RetryAfter: repairInterval,
	}
}

func (f *repairLimiter) sweep() {
	if time.Since(f.swept) < repairInterval {
		return
	}
	f.swept = time.Now()
	for id, limiter := range f.limiters {
		if limiter.Tokens() >= quickRepairs {
			delete(f.limiters, id)
		}
	}
}

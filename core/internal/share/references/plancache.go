package references

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// plansKept is how long after its first entry the cache is emptied.
const plansKept = time.Minute

// PlanCache keeps providers' plans for a while. Each deletion of data asks where every other Share
// leads, so many deletions would otherwise cost their number times that of the Shares. Planning is
// pure, so an answer holds for as long as the provider is the same. The zero value is ready.
type PlanCache struct {
	mu    sync.Mutex
	plans map[planKey]func() plan.Answer
}

type planKey struct {
	provider *catalog.Entry
	request  string
}

// ask calls the provider unless the answer is known, or on its way. A nil cache always calls.
func (c *PlanCache) ask(ctx context.Context, entry *catalog.Entry, request provider.PlanVolumeRequest) plan.Answer {
	call := func() (answer plan.Answer) {
		var volumes provider.VolumeProvisioner
		if volumes, answer.Err = entry.Volumes(); answer.Err == nil {
			answer.Plan, answer.Err = volumes.PlanVolume(ctx, request)
		}
		return answer
	}
	encoded, err := json.Marshal(request)
	if c == nil || err != nil {
		return call()
	}
	key := planKey{entry, string(encoded)}
	answer := c.once(key, call)()
	if answer.Err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.plans, key)
	}
	return answer
}

func (c *PlanCache) once(key planKey, call func() plan.Answer) func() plan.Answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.plans == nil {
		c.plans = map[planKey]func() plan.Answer{}
		time.AfterFunc(plansKept, c.empty)
	}
	if c.plans[key] == nil {
		c.plans[key] = sync.OnceValue(call)
	}
	return c.plans[key]
}

func (c *PlanCache) empty() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.plans = nil
}

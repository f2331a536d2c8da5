package hostdef

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/effect"
)

// forecast holds what an observing instance would do on the arrays.
type forecast struct {
	gate *effect.Gate

	mu sync.Mutex
	// pending holds the hosts that would change.
	pending sets.Set[hostKey]
}

func newForecast(gate *effect.Gate) *forecast {
	return &forecast{gate: gate, pending: sets.New[hostKey]()}
}

func (f *forecast) set(key hostKey, changes ...effect.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending.Delete(key); len(changes) > 0 {
		f.pending.Insert(key)
	}
	f.gate.Pending(fmt.Sprintf("HostPolicy %s, node %s, array %s", key.Policy, key.Node, key.arrayID), changes)
}

// review queues a policy's pending hosts. One that has no record gets no other
// pass when its node, its attachment or the policy goes.
func (f *forecast) review(policy string, queue func(hostKey)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key := range f.pending {
		if key.Policy == policy {
			queue(key)
		}
	}
}

func (h *host) foresee(action, name, why string) {
	array := cmp.Or(h.target.Identity.Name, h.target.Array.Address)
	h.forecast.set(h.key, effect.Change{Action: action, Kind: "Host", Name: array + "/" + name, Reason: why})
}

func (h *host) foreseeDefinition(step hostplan.Step) {
	switch {
	case step.Found == nil:
		h.foresee("create", step.Want.Name, "node "+h.key.Node+" needs it")
	case step.Found.Name != h.record.Status.HostName:
		why := append([]string{"it is node " + h.key.Node + "'s"}, step.Changes...)
		h.foresee("adopt", step.Want.Name, strings.Join(why, "; "))
	case step.Writes():
		h.foresee("update", step.Want.Name, strings.Join(step.Changes, "; "))
	default:
		h.forecast.set(h.key)
	}
}

func (h *host) foreseeDeparture() {
	name, gone := h.record.Status.HostName, "node "+h.key.Node+" has gone"
	switch why := h.plan.planner.ReasonToKeep(h.record); {
	case name == "" || why == "" && h.target.Err != nil:
		h.forecast.set(h.key)
	case why != "":
		h.foresee("release", name, gone+", and the host stays: "+why)
	default:
		h.foresee("delete", name, gone)
	}
}

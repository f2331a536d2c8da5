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

// pendingHosts holds what an observing instance would do on the arrays.
type pendingHosts struct {
	gate *effect.Gate

	mu sync.Mutex
	// pending holds the hosts that would change.
	pending sets.Set[hostKey]
}

func newPendingHosts(gate *effect.Gate) *pendingHosts {
	return &pendingHosts{gate: gate, pending: sets.New[hostKey]()}
}

func (f *pendingHosts) set(key hostKey, changes ...effect.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending.Delete(key); len(changes) > 0 {
		f.pending.Insert(key)
	}
	f.gate.Pending(fmt.Sprintf("HostPolicy %s, node %s, array %s", key.Policy, key.Node, key.arrayID), changes)
}

// requeue queues a policy's pending hosts. Without a record, nothing else would wake
// one when its node, its attachment or the policy is deleted.
func (f *pendingHosts) requeue(policy string, queue func(hostKey)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key := range f.pending {
		if key.Policy == policy {
			queue(key)
		}
	}
}

func (h *hostSync) setPending(action, name, why string) {
	array := cmp.Or(h.target.Identity.Name, h.target.Array.Address)
	h.pendingHosts.set(h.key, effect.Change{Action: action, Kind: "Host", Name: array + "/" + name, Reason: why})
}

func (h *hostSync) logPendingDefinition(step hostplan.Step) {
	switch {
	case step.Found == nil:
		h.setPending("create", step.Want.Name, "node "+h.key.Node+" needs it")
	case step.Found.Name != h.record.Status.HostName:
		why := append([]string{"it is node " + h.key.Node + "'s"}, step.Changes...)
		h.setPending("adopt", step.Want.Name, strings.Join(why, "; "))
	case step.Writes():
		h.setPending("update", step.Want.Name, strings.Join(step.Changes, "; "))
	default:
		h.pendingHosts.set(h.key)
	}
}

func (h *hostSync) logPendingRemoval() {
	name, gone := h.record.Status.HostName, "node "+h.key.Node+" has gone"
	switch why := h.plan.planner.ReasonToKeep(h.record); {
	case name == "" || why == "" && h.target.Err != nil:
		h.pendingHosts.set(h.key)
	case why != "":
		h.setPending("release", name, gone+", and the host stays: "+why)
	default:
		h.setPending("delete", name, gone)
	}
}

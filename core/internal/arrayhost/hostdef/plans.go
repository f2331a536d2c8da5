package hostdef

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
)

// plans holds the latest plan of each policy and node, which the loops share. None of it has to outlast a restart.
type plans struct {
	mu       sync.Mutex
	byPolicy map[string]*policyPlan
}

type policyPlan struct {
	// planner is nil while the policy cannot be served.
	planner *hostplan.Planner
	// stale says that every node has to be planned again.
	stale bool
	// unplanned holds the nodes that planner has yet to see. It is nil until they are listed.
	unplanned      sets.Set[string]
	nodes          map[string]*nodePlan
	departureBurst departureBurst
}

func (p *policyPlan) complete() bool { return p.unplanned != nil && len(p.unplanned) == 0 }

// nodePlan does not change once it is stored.
type nodePlan struct {
	*hostplan.Node
	planner *hostplan.Planner
	targets []hostplan.Target
	// attachments counts the node's VolumeAttachments. A departed node's host may be free once it has none.
	attachments int
	// unidentified says that an array's first answer is outstanding.
	unidentified bool
}

func (p *plans) policyNames() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.byPolicy))
}

// with runs use under the lock, if the policy is known.
func (p *plans) with(policy string, use func(*policyPlan)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if plan := p.byPolicy[policy]; plan != nil {
		use(plan)
	}
}

// register makes a policy known, so that changes wake it.
func (p *plans) register(policy string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byPolicy[policy] == nil {
		p.byPolicy[policy] = &policyPlan{nodes: map[string]*nodePlan{}}
	}
}

// forget drops a policy, and returns the nodes that it had.
func (p *plans) forget(policy string) (nodes []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if plan := p.byPolicy[policy]; plan != nil {
		nodes = slices.Collect(maps.Keys(plan.nodes))
	}
	delete(p.byPolicy, policy)
	return nodes
}

func (p *plans) invalidate(policy string) {
	p.with(policy, func(plan *policyPlan) { plan.stale = true })
}

func (p *plans) suspend(policy string) {
	p.with(policy, func(plan *policyPlan) { plan.planner = nil })
}

func (p *plans) planner(policy string) (planner *hostplan.Planner) {
	p.with(policy, func(plan *policyPlan) { planner = plan.planner })
	return planner
}

// takeReplan reports whether all of a policy's nodes have to be planned again, and
// clears the request for that.
func (p *plans) takeReplan(next *hostplan.Planner) (due bool) {
	p.with(next.Policy.Name, func(plan *policyPlan) {
		due = plan.stale || plan.planner == nil ||
			plan.planner.Policy.UID != next.Policy.UID || plan.planner.Policy.Generation != next.Policy.Generation
		plan.stale = false
	})
	return due
}

// begin sets a policy's planner. [plans.expect] has to follow.
func (p *plans) begin(planner *hostplan.Planner) {
	p.with(planner.Policy.Name, func(plan *policyPlan) { plan.planner, plan.unplanned = planner, nil })
}

// expect returns the nodes to plan: those given, and those planned before.
func (p *plans) expect(policy string, nodes sets.Set[string]) (queue []string) {
	p.with(policy, func(plan *policyPlan) {
		plan.unplanned = nodes.Union(sets.KeySet(plan.nodes))
		queue = plan.unplanned.UnsortedList()
	})
	return queue
}

// store keeps a node's plan, unless its planner has been replaced.
func (p *plans) store(key nodeKey, node *nodePlan) (stored bool) {
	p.with(key.Policy, func(plan *policyPlan) {
		if stored = plan.planner == node.planner; !stored {
			return
		}
		plan.unplanned.Delete(key.Node)
		plan.nodes[key.Node] = node
		if node.Departed && len(node.targets) == 0 {
			delete(plan.nodes, key.Node)
		}
	})
	return stored
}

// node returns a node's latest plan, or nil. complete says that every node of
// the policy has one, so that all their ports are known.
func (p *plans) node(key nodeKey) (node *nodePlan, complete bool) {
	p.with(key.Policy, func(plan *policyPlan) {
		if plan.planner != nil {
			node, complete = plan.nodes[key.Node], plan.complete()
		}
	})
	return node, complete
}

// all is [plans.node] for every node of a policy.
func (p *plans) all(policy string) (nodes []*nodePlan, complete bool) {
	p.with(policy, func(plan *policyPlan) {
		nodes, complete = slices.Collect(maps.Values(plan.nodes)), plan.complete()
	})
	return nodes, complete
}

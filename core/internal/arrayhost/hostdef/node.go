package hostdef

import (
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// summaryDelay gathers the changes of many nodes into one write of the policy's status.
const summaryDelay = 250 * time.Millisecond

// syncNode plans one node and queues its hosts.
func (r *reconciler) syncNode(ctx context.Context, key nodeKey) (time.Duration, error) {
	reads := r.tracker.Begin(key)
	defer reads.End()
	planner := r.plans.planner(key.Policy)
	if planner == nil {
		r.probes.use(key, nil)
		r.claimPorts(key, nil)
		return 0, nil
	}
	plan, err := r.planNode(ctx, planner, nodeReader{Reader: reads, nodeWatches: r.nodeWatches, node: key.Node})
	if provider.CodeOf(err) == provider.CodeProviderDown {
		return 0, err // the policy says so, once for all its nodes
	}
	if err != nil {
		plan = &nodePlan{Node: &hostplan.Node{Name: key.Node, Blocked: err, Problems: []error{err}}, planner: planner}
	}
	if previous, _ := r.plans.node(key); previous != nil && plan.Departed {
		plan.Keep = previous.Keep // its records may not say so yet
	}
	r.claimPorts(key, plan.Host.Ports)
	if !r.plans.store(key, plan) {
		r.nodes.Add(key) // to take back the claim, if the policy has gone
		return 0, nil
	}
	for _, target := range plan.targets {
		r.hosts.Add(hostKey{key, target.Identity.ID})
	}
	r.policies.AddAfter(key.Policy, summaryDelay)
	return 0, plan.retry()
}

func (r *reconciler) claimPorts(key nodeKey, ports []string) {
	for _, other := range r.ports.Claim(key, ports) {
		r.nodes.Add(other)
	}
}

// retry returns a problem that needs a retry, because no watch would report that it is over.
func (n *nodePlan) retry() error {
	for _, err := range n.Problems {
		switch status.Explain(err).Reason {
		case v1alpha1.ReasonAPIError, v1alpha1.ReasonForbidden, v1alpha1.ReasonRefused, string(provider.CodeInternal):
			return err
		}
	}
	return nil
}

func (r *reconciler) planNode(ctx context.Context, planner *hostplan.Planner, w nodeReader) (*nodePlan, error) {
	records, err := r.records(ctx, byNode, w.node)
	if err != nil {
		return nil, err
	}
	plan := &nodePlan{planner: planner}
	demands, err := r.demands(ctx, plan, w)
	if err != nil {
		return nil, err
	}
	if plan.Node, err = planner.Plan(ctx, w, w.node, demands, records); err != nil {
		return nil, err
	}
	r.findTargets(plan)
	plan.targets = slices.DeleteFunc(plan.targets, func(target hostplan.Target) bool {
		i := slices.IndexFunc(records, func(record v1alpha1.ArrayHost) bool { return record.Name == target.Name })
		if i < 0 {
			return false
		}
		err := r.managedByAnother(ctx, planner, &records[i])
		if err != nil {
			plan.Problems = append(plan.Problems, err)
		}
		return err != nil
	})
	return plan, nil
}

func (r *reconciler) managedByAnother(
	ctx context.Context, planner *hostplan.Planner, record *v1alpha1.ArrayHost,
) error {
	return planner.ManagedByAnother(record, func(policy string) bool {
		return r.served.Get(ctx, client.ObjectKey{Name: policy}, &v1alpha1.HostPolicy{}) == nil
	})
}

func (r *reconciler) demands(ctx context.Context, plan *nodePlan, w nodeReader) ([]hostplan.Demand, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if plan.planner.Policy.Spec.Mode == v1alpha1.HostModeEager {
		return plan.planner.ClassDemands(ctx, w)
	}
	watched, err := r.nodeWatches.volumeAttachments(ctx)
	if err != nil {
		return nil, err
	}
	attached, err := watched.on(w.node, plan.planner.Drivers)
	plan.attachments = len(attached)
	var demands []hostplan.Demand
	for _, attachment := range attached {
		if attachment.DeletionTimestamp == nil {
			demands = append(demands, watched.demand(ctx, w.Reader, attachment))
		}
	}
	return demands, err
}

// findTargets merges the node's routes by what the arrays have said so far.
func (r *reconciler) findTargets(plan *nodePlan) {
	key := nodeKey{Policy: plan.planner.Policy.Name, Node: plan.Name}
	interval := r.checkInterval(plan.planner.Policy)
	var used []probeKey
	targets, errs := plan.planner.Targets(plan.Node, func(array provider.Array) (provider.InspectArrayResponse, error) {
		probe := probeKeyOf(plan.planner, array)
		used = append(used, probe)
		identity, err := r.probes.identify(probe, key, plan.planner, array, interval)
		plan.unidentified = plan.unidentified || errors.Is(err, hostplan.ErrUnidentified)
		return identity, err
	})
	r.probes.use(key, used)
	plan.targets = targets
	plan.Problems = append(plan.Problems,
		slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, hostplan.ErrUnidentified) })...)
}

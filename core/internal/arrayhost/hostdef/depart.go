package hostdef

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Nodes that go in a burst are weighed together, or the brake would let the
// first half through. A steady trickle is weighed all the same.
const (
	burstGap     = 2 * time.Second
	longestBurst = time.Minute
)

// departures is what one policy has seen of its departed nodes.
type departures struct {
	known map[types.UID]bool
	// first and last are when the present burst's nodes were found gone.
	first, last time.Time
}

// settle notes losses, and returns how long to wait for the rest of their burst.
func (d *departures) settle(losses []brake.Loss, now time.Time) time.Duration {
	known := make(map[types.UID]bool, len(losses))
	for _, loss := range losses {
		if known[loss.UID] = true; !d.known[loss.UID] {
			d.last = now
			if d.first.IsZero() {
				d.first = now
			}
		}
	}
	d.known = known
	if wait := d.last.Add(burstGap).Sub(now); wait > 0 && now.Sub(d.first) < longestBurst {
		return wait
	}
	d.first = time.Time{}
	return 0
}

// weighDepartures puts the hosts that would be undefined before the brake, and
// queues those that pass. A wait means that it is too early to tell.
func (r *reconciler) weighDepartures(
	ctx context.Context, planner *hostplan.Planner, records []v1alpha1.ArrayHost,
) (wait time.Duration, leaving int, err error) {
	policy := planner.Policy
	removal := brake.Removal{Owner: policy, Noun: "hosts", Total: len(records)}
	var waiting []hostKey
	for i := range records {
		record := &records[i]
		key := hostKey{nodeKey{Policy: policy.Name, Node: record.Spec.NodeName}, record.Spec.ArrayID}
		if plan, _ := r.plans.node(key.nodeKey); plan == nil || !plan.Departed || plan.Keep ||
			planner.ReasonToKeep(record) != "" || apply.Paused(record) {
			continue
		}
		removal.Losses = append(removal.Losses, brake.Loss{UID: record.UID, Name: record.Status.HostName})
		if !r.brake.Admitted(record.UID) {
			waiting = append(waiting, key)
		}
	}
	r.plans.with(policy.Name, func(plan *policyPlan) { wait = plan.departures.settle(removal.Losses, time.Now()) })
	if wait > 0 {
		return wait, len(removal.Losses), nil
	}
	if err = r.brake.Review(ctx, removal); err == nil {
		for _, key := range waiting {
			r.hosts.Add(key)
		}
	}
	return 0, len(removal.Losses), err
}

// depart undefines a deleted node's host if it may, and drops the record.
func (h *host) depart(ctx context.Context) (time.Duration, error) {
	if h.gate.Observing() {
		h.foreseeDeparture()
		return 0, nil
	}
	if why := h.plan.planner.ReasonToKeep(h.record); why != "" {
		return 0, h.spare(ctx, why)
	}
	if !h.brake.Admitted(h.record.UID) {
		h.schedule.forget(h.key)
		if status.Ready(h.record.Status.CommonStatus).Reason == string(provider.CodeInUse) {
			return 0, nil // the brake is about to admit it again
		}
		return 0, h.report(ctx, status.Waitingf(v1alpha1.ReasonDeleting,
			"node %s has gone; its host is undefined unless HostPolicy %s holds the removal", h.key.Node,
			h.key.Policy), nil)
	}
	if h.target.Err != nil {
		return 0, h.standStill(ctx, h.target.Err)
	}
	return h.visit(ctx, h.undefine)
}

func (h *host) undefine(ctx context.Context) error {
	// The watch may lag, and access to data is at stake.
	node := &metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: hostplan.NodeKind.APIVersion, Kind: hostplan.NodeKind.Kind},
	}
	if err := h.client.Get(ctx, client.ObjectKey{Name: h.key.Node}, node); err == nil {
		return status.Failedf(v1alpha1.ReasonProgressing, "node %s is back", h.key.Node)
	} else if !apierrors.IsNotFound(err) {
		return fmt.Errorf("confirm that node %s has gone: %w", h.key.Node, err)
	}
	known := h.record.Status
	_, err := h.plan.planner.Definer.UndefineHost(ctx, provider.UndefineHostRequest{
		Array: h.target.Array, Host: hostplan.Recorded(known),
	})
	if provider.CodeOf(err) == provider.CodeDenied {
		// A look at the host tells a refused login from a role that may not remove hosts.
		_, unread := h.plan.planner.Inspect(ctx, h.target.Array, hostplan.Recorded(known), true)
		h.loggedIn = provider.CodeOf(unread) != provider.CodeDenied
	}
	if provider.CodeOf(err) == provider.CodeConflict {
		return h.spare(ctx, "it has other ports now")
	}
	if err != nil {
		return hostplan.ArrayError(h.target.Array, err)
	}
	return h.drop(ctx, "Undefined", fmt.Sprintf("removed host %s of departed node %s from array %s",
		known.HostName, h.key.Node, h.target.Array.Address))
}

func (h *host) spare(ctx context.Context, why string) error {
	if h.record.Status.HostName == "" {
		return h.drop(ctx, "Forgotten",
			fmt.Sprintf("node %s went before it was defined on array %s", h.key.Node, h.target.Array.Address))
	}
	return h.drop(ctx, "HostKept",
		fmt.Sprintf("host %s of departed node %s stays on array %s: %s", h.record.Status.HostName, h.key.Node,
			h.target.Array.Address, why))
}

func (h *host) drop(ctx context.Context, reason, message string) error {
	err := h.client.Delete(ctx, h.record, client.Preconditions{
		UID: &h.record.UID, ResourceVersion: &h.record.ResourceVersion,
	})
	if err == nil {
		h.events.Normalf(h.plan.planner.Policy, reason, "%s", message)
	}
	return client.IgnoreNotFound(err)
}

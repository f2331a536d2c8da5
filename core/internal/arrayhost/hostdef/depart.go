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

// Nodes that are deleted in a burst go before the brake together, or it would let the
// first half through. A burst ends after burstGap without a deletion, or after longestBurst.
const (
	burstGap     = 2 * time.Second
	longestBurst = time.Minute
)

// departureBurst tracks the nodes of one policy that have been deleted lately.
type departureBurst struct {
	known map[types.UID]bool
	// first and last are when the present burst's nodes were found gone.
	first, last time.Time
}

// waitForRest notes losses, and returns how long to wait for the rest of their burst.
func (d *departureBurst) waitForRest(losses []brake.Loss, now time.Time) time.Duration {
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

// reviewDepartures puts the hosts that would be undefined before the brake, and
// queues those that pass. wait is not zero while more nodes of a burst may follow.
func (r *reconciler) reviewDepartures(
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
	r.plans.with(policy.Name, func(plan *policyPlan) {
		wait = plan.departureBurst.waitForRest(removal.Losses, time.Now())
	})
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

// syncDeparted undefines a deleted node's host if it may, and deletes the record.
func (h *hostSync) syncDeparted(ctx context.Context) (time.Duration, error) {
	if h.gate.Observing() {
		h.logPendingRemoval()
		return 0, nil
	}
	if why := h.plan.planner.ReasonToKeep(h.record); why != "" {
		return 0, h.keepHost(ctx, why)
	}
	if !h.brake.Admitted(h.record.UID) {
		h.schedule.forget(h.key)
		if status.Ready(h.record.Status.CommonStatus).Reason == string(provider.CodeInUse) {
			return 0, nil // Its admission has expired, and the policy's next pass renews it.
		}
		return 0, h.report(ctx, status.Waitingf(v1alpha1.ReasonDeleting,
			"node %s has gone; its host is undefined unless HostPolicy %s holds the removal", h.key.Node,
			h.key.Policy), nil)
	}
	if h.target.Err != nil {
		return 0, h.reportBlocked(ctx, h.target.Err)
	}
	return h.callArray(ctx, h.undefine)
}

func (h *hostSync) undefine(ctx context.Context) error {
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
		return h.keepHost(ctx, "it has other ports now")
	}
	if err != nil {
		return hostplan.ArrayError(h.target.Array, err)
	}
	return h.deleteRecord(ctx, "Undefined", fmt.Sprintf("removed host %s of departed node %s from array %s",
		known.HostName, h.key.Node, h.target.Array.Address))
}

func (h *hostSync) keepHost(ctx context.Context, why string) error {
	if h.record.Status.HostName == "" {
		return h.deleteRecord(ctx, "Forgotten",
			fmt.Sprintf("node %s went before it was defined on array %s", h.key.Node, h.target.Array.Address))
	}
	return h.deleteRecord(ctx, "HostKept",
		fmt.Sprintf("host %s of departed node %s stays on array %s: %s", h.record.Status.HostName, h.key.Node,
			h.target.Array.Address, why))
}

func (h *hostSync) deleteRecord(ctx context.Context, reason, message string) error {
	err := h.client.Delete(ctx, h.record, client.Preconditions{
		UID: &h.record.UID, ResourceVersion: &h.record.ResourceVersion,
	})
	if err == nil {
		h.events.Normalf(h.plan.planner.Policy, reason, "%s", message)
	}
	return client.IgnoreNotFound(err)
}

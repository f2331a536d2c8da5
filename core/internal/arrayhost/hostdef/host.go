package hostdef

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// hostSync is one reconcile of one node's host on one array.
type hostSync struct {
	*reconciler
	key    hostKey
	plan   *nodePlan
	target hostplan.Target
	record *v1alpha1.ArrayHost
	// loggedIn says that the array has accepted our login in this pass. A denial after
	// that concerns one change, and is no reason to stop the other hosts.
	loggedIn bool
}

func (r *reconciler) syncHost(ctx context.Context, key hostKey) (time.Duration, error) {
	defer r.lanes.leave(key)
	plan, complete := r.plans.node(key.nodeKey)
	i := -1
	if plan != nil {
		i = slices.IndexFunc(plan.targets, func(target hostplan.Target) bool {
			return target.Identity.ID == key.arrayID
		})
	}
	switch {
	case i < 0:
		r.forgetHost(key)
		return 0, nil
	case !complete:
		return summaryDelay, nil // a node that is yet to be planned may have the same ports
	}
	ctx = effect.OnBehalfOf(ctx, plan.planner.Policy)
	h := &hostSync{reconciler: r, key: key, plan: plan, target: plan.targets[i], record: &v1alpha1.ArrayHost{}}
	if proceed, err := h.loadRecord(ctx); !proceed {
		r.forgetHost(key)
		return 0, err
	}
	ctx = effect.OnBehalfOf(ctx, h.record)
	if plan.Departed {
		return h.syncDeparted(ctx)
	}
	if blocker := h.blocker(); blocker != nil {
		return 0, h.reportBlocked(ctx, blocker)
	}
	wait, err := h.callArray(ctx, h.define)
	if err == nil {
		err = h.writeReceipts(ctx)
	}
	return wait, err
}

// forgetHost drops what is remembered of a host whose array is not to be called.
func (r *reconciler) forgetHost(key hostKey) {
	r.schedule.forget(key)
	r.pendingHosts.set(key)
}

// loadRecord reads or creates the record, and reports whether there is more to do.
func (h *hostSync) loadRecord(ctx context.Context) (bool, error) {
	found, err := h.engine.Read(ctx, h.served, client.ObjectKey{Name: h.target.Name}, h.record)
	spec, reachable := h.plan.planner.Spec(h.plan.Node, h.target), h.target.Err == nil && !h.plan.Departed
	switch {
	case err != nil || (!found && !reachable) || h.record.DeletionTimestamp != nil:
		return false, err
	case !found:
		err = h.create(ctx, spec)
	case h.managedByAnother(ctx, h.plan.planner, h.record) != nil ||
		!h.instance.Served().Matches(labels.Set(h.record.Labels)):
		return false, nil
	case apply.Paused(h.record):
		return false, h.report(ctx, status.Paused(apply.Describe(h.record)), nil)
	case reachable:
		err = h.engine.Patch(ctx, h.record, func() { h.record.Spec = spec })
	case !h.plan.planner.Manages(h.record):
		return false, nil
	}
	if err = status.IgnoreObserving(err); err == nil && h.plan.Keep {
		// At once, since the node may go while the array is busy or down.
		err = h.engine.PatchStatus(ctx, h.record, func() { h.record.Status.KeepDefinition = true })
	}
	err = status.IgnoreObserving(err)
	return err == nil, err
}

func (h *hostSync) create(ctx context.Context, spec v1alpha1.ArrayHostSpec) error {
	h.record = &v1alpha1.ArrayHost{ObjectMeta: metav1.ObjectMeta{Name: h.target.Name}, Spec: spec}
	if h.instance != "" {
		h.record.Labels = map[string]string{v1alpha1.LabelInstance: string(h.instance)}
	}
	if err := h.client.Create(ctx, h.record); err != nil {
		return fmt.Errorf("create ArrayHost %s: %w", h.target.Name, err)
	}
	return nil
}

// blocker returns why the array must not be called for this host. A watch reports when that ends.
func (h *hostSync) blocker() error {
	if h.target.Err != nil {
		return h.target.Err
	}
	return h.ports.Conflict(h.key.nodeKey)
}

func (h *hostSync) reportBlocked(ctx context.Context, blocker error) error {
	h.forgetHost(h.key)
	if errors.Is(blocker, hostplan.ErrUnidentified) {
		return nil
	}
	return h.report(ctx, status.Explain(blocker), nil)
}

// callArray runs work, which calls the array, when that is due and the array can take it.
func (h *hostSync) callArray(ctx context.Context, work func(context.Context) error) (time.Duration, error) {
	policy, probe := h.plan.planner.Policy, probeKeyOf(h.plan.planner, h.target.Array)
	inputs := apply.Hash(fmt.Append(nil, h.record.UID, policy.UID, policy.Generation, probe.login, probe.address,
		h.plan.Host, h.plan.Keep, h.plan.Inherited, h.plan.Departed && h.plan.attachments == 0))
	if h.gate.Observing() {
		inputs += h.record.ResourceVersion // Another Orlop is at work on it.
	}
	wait, changed := h.schedule.until(h.key, inputs)
	if wait = max(wait, h.probes.pauseLeft(probe)); wait > 0 {
		return wait, nil
	}
	if !h.lanes.enter(h.key, changed || len(h.record.Status.Conditions) == 0) {
		return 0, nil
	}
	err := work(ctx)
	if status.Stale(err) || provider.CodeOf(err) == provider.CodeProviderDown || ctx.Err() != nil {
		return 0, err
	}
	if !h.loggedIn || provider.CodeOf(err) != provider.CodeDenied {
		h.probes.noteFailure(probe, err)
	}
	// A routine check that the array throttles leaves the host Ready.
	routine := !changed && !h.plan.Departed && status.Ready(h.record.Status.CommonStatus).Status == metav1.ConditionTrue
	if postponed := routine && provider.CodeOf(err) == provider.CodeThrottled; err != nil && !postponed {
		if err := h.report(ctx, status.Explain(err), nil); err != nil {
			return 0, err
		}
	}
	return h.schedule.done(h.key, inputs, h.checkInterval(policy), status.Explain(err)), err
}

func (h *hostSync) report(ctx context.Context, problem *status.Problem, change func()) error {
	return h.reportStatus(ctx, h.record, &h.record.Status.CommonStatus, problem,
		"the array has the node's ports", change)
}

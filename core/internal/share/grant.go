package share

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

const (
	// statusDelay gathers the changes of many grants into one status write.
	statusDelay = 250 * time.Millisecond
	// mountedFor is how long a node is taken to keep a mount that no pod accounts for.
	mountedFor = time.Hour
)

// probeTenant is the empty tenant name. It marks a work item that only checks a Share's parameters with its
// provider. That is done in the grant loop, so that a slow provider never delays withdrawals.
const probeTenant = ""

// grantSync is one reconcile of one grant.
type grantSync struct {
	*reconciler
	key      plan.Key
	snapshot *snapshot
	facts    plan.Facts
	// last is the grant's state as the reconcile began, and next the state that it records.
	last, next grantState
	reads      *inputs.Reader
	// written is the UID of the object that was last applied.
	written types.UID
	// interrupted ends when the pass's inputs have changed.
	interrupted context.Context
}

func (r *reconciler) reconcileGrant(ctx context.Context, key plan.Key) (time.Duration, error) {
	if key.Tenant == probeTenant {
		return 0, r.probe(ctx, key.Share)
	}
	interrupted, interrupt := context.WithCancel(ctx)
	defer interrupt()
	p := &grantSync{reconciler: r, key: key, reads: r.watches.Begin(key), interrupted: interrupted}
	defer p.reads.End()
	r.waitingGrants.forget(key)
	if p.snapshot, p.last = r.table.begin(key, interrupt); p.snapshot == nil {
		r.orders.release(key)
		r.gate.Pending("Share "+key.String(), nil)
		r.waitingGrants.wake(topic{siblingEvent, key.Tenant})
		return 0, nil
	}
	p.next = grantState{version: p.last.version, plans: p.last.plans}

	again, err := p.run(effect.OnBehalfOf(ctx, p.snapshot.share.Share))
	switch {
	case status.Stale(err), errors.Is(err, errOutdated):
		return 0, err
	case errors.Is(err, plan.ErrNotKnown):
		p.next.State, err = plan.Pending, nil
	case err != nil:
		p.next.State, p.next.Problem = plan.Unsettled, status.Explain(err)
	case p.next.Problem != nil:
		err = p.next.Problem
	}
	if p.finish(); !r.table.inBulk() {
		r.grantEvents.flush()
	}
	return again, err
}

// run observes, plans and acts. It leaves the grant's status in next.
func (p *grantSync) run(ctx context.Context) (again time.Duration, err error) {
	share := p.snapshot.share
	claim := p.key.Tenant + "/" + share.ClaimName(p.key.Tenant)
	unlock := func() {}
	defer func() { unlock() }()
	reader := &observer{grantSync: p, lockClaim: func() {
		p.claimLocks.LockKey(claim)
		unlock = func() { _ = p.claimLocks.UnlockKey(claim) } // it never fails
	}}
	if err := p.observe(ctx); err != nil {
		return 0, err
	}
	if p.gate.Observing() {
		return 0, p.reportPendingChanges(ctx, reader)
	}
	outcome, err := plan.Gather(ctx, share, &p.facts, reader, time.Now())
	if err != nil {
		return 0, err
	}
	p.next.GrantStatus, p.next.unboundSince = outcome.GrantStatus, outcome.Memory.UnboundSince
	if order := outcome.Order; order != nil {
		seen := p.facts.Orders[plan.OrderID{Volume: order.Volume.Name, Adopt: order.Volume.Adopt}]
		p.orders.place(p.key, p.snapshot, *order, seen)
	} else if outcome.State != plan.Pending {
		p.orders.release(p.key)
	}
	if err := p.execute(ctx, outcome); err != nil {
		return 0, err
	}
	for _, key := range p.mountKeys() {
		if outcome.Memory.Mounted {
			p.mounted.Set(key, true, mountedFor)
		} else if p.facts.Memory.Mounted {
			p.mounted.Delete(key)
		}
	}
	return outcome.RequeueAfter, nil
}

// mountKeys are what a mount is remembered under. A handle may follow from the volume's key
// or from the PV's name, and an edit or a rename can change any one of these.
func (p *grantSync) mountKeys() []string {
	share, tenant := p.snapshot.share, p.key.Tenant
	return []string{"grant " + p.key.String(), "key " + share.VolumeKey() + "/" + tenant, share.VolumeName(tenant)}
}

// observe reads the facts that every plan needs.
func (p *grantSync) observe(ctx context.Context) (err error) {
	terms := p.snapshot.share.Terms
	p.facts = plan.Facts{Name: p.key.Tenant, Memory: plan.Memory{UnboundSince: p.last.unboundSince}}
	p.facts.Memory.Mounted = slices.ContainsFunc(p.mountKeys(), func(key string) bool {
		_, mounted := p.mounted.Get(key)
		return mounted
	})
	if p.facts.Tenant, p.facts.Namespace, err = p.tenants.get(terms, p.key.Tenant); err != nil &&
		(!terms.Deleting() || len(p.snapshot.share.Successors) > 0) {
		return errOutdated
	}
	p.next.Access = terms.Rule(p.key.Tenant, p.facts.Tenant).Access
	if err := p.store.readMarked(ctx, terms, &p.facts); err != nil {
		return err
	}
	for _, volume := range p.facts.Volumes {
		p.facts.Admitted = p.facts.Admitted || p.brake.Admitted(volume.UID)
	}
	p.facts.Known = p.known.note(p.snapshot.share, p.facts.Volumes)
	return nil
}

// finish records the pass, and wakes whoever waits for it.
func (p *grantSync) finish() {
	next, last := p.next.GrantStatus, p.last.GrantStatus
	// The events of its own pair are all that a grant needs from here on.
	binding := next.Problem != nil && next.Problem.Reason == v1alpha1.ReasonBinding
	if binding || next.State == plan.Bound || next.State == plan.Idle {
		p.waitingGrants.forget(p.key)
	}
	if !p.table.record(p.key, p.next) {
		return
	}
	p.selfService.grantSeen(p.snapshot.share.Share, p.key.Tenant)
	if p.tellTenant(); next.Paired {
		p.snapshot.paired.Store(true)
	}
	changed := !sameStatus(last, next)
	if p.snapshot.share.Share.Spec.PerTenant && (changed || next.View != last.View || next.Given != last.Given) {
		p.waitingGrants.wakeOthers(topic{siblingEvent, p.key.Tenant}, p.key)
	}
	switch {
	case changed && next.State == plan.Held:
		p.shares.Add(p.key.Share)
	case changed, next.State == plan.Held:
		p.shares.AddAfter(p.key.Share, statusDelay)
	}
}

// probe finds which volume a Share leads to, and whether its parameters are sound.
func (r *reconciler) probe(ctx context.Context, name string) error {
	s, _ := r.table.snapshot(name)
	if s == nil {
		return nil
	}
	var answer plan.Answer
	if s.share.Unplannable == nil {
		answer = s.ask(ctx, s.share.Probe(plan.AnyTenant))
	}
	r.table.recordProbe(s, answer)
	r.shares.AddAfter(name, statusDelay)
	return answer.Err
}

// reportPendingChanges reports what the grant would lead to, in place of doing it. Other grants
// then see it as it would end.
func (p *grantSync) reportPendingChanges(ctx context.Context, reader plan.Reader) error {
	forecast, err := plan.Simulate(ctx, p.snapshot.share, &p.facts, reader, time.Now())
	if err != nil {
		return err
	}
	p.next.GrantStatus = forecast.End.GrantStatus
	p.notePending("Share "+p.key.String(), forecast.Steps)
	return nil
}

func (r *reconciler) notePending(unit string, steps []plan.Step) {
	var pending []effect.Change
	for _, c := range plan.Changes(steps) {
		// The backend is not asked, and a volume that a PV leads to is there already.
		if c.Kind == plan.KindVolume && c.Action == plan.Create && len(r.store.volumes(byVolume, c.Name)) > 0 {
			continue
		}
		pending = append(pending, effect.Change{
			Action: string(c.Action), Kind: c.Kind, Namespace: c.Namespace, Name: c.Name, Reason: c.Reason,
		})
	}
	r.gate.Pending(unit, pending)
}

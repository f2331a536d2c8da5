package share

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// holdRecheck is how soon a held Share learns that its source's approval covers it.
const holdRecheck = 20 * time.Second

func (r *reconciler) reconcileShare(ctx context.Context, name string) (time.Duration, error) {
	share := &v1alpha1.Share{}
	found, err := r.engine.ReadCached(ctx, r.served, client.ObjectKey{Name: name}, share)
	if err != nil {
		return 0, err
	}
	if !found || share.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(share, v1alpha1.Finalizer) {
		return 0, r.forget(ctx, name)
	}
	defer r.selfService.shareSeen(share)
	ctx = effect.OnBehalfOf(ctx, share)
	// The finalizer comes before the snapshot, from which claims are made.
	if share.DeletionTimestamp == nil && !apply.Paused(share) {
		if err := r.engine.AddFinalizer(ctx, share, v1alpha1.Finalizer); err != nil {
			return 0, err
		}
	}
	current, stale, err := r.refresh(ctx, share)
	if err != nil {
		return 0, err
	}
	r.noteSnapshot(name)
	if expiry := current.share.NextExpiry(); !expiry.IsZero() {
		r.shares.AddAfter(name, min(time.Until(expiry), longestTimer))
	}
	// The brake comes before the grants, or new claims would dilute the loss.
	held := r.review(ctx, share, current, len(stale) > 0)
	for _, tenant := range stale {
		r.grants.Add(plan.Key{Share: name, Tenant: tenant})
	}
	counted, _ := r.table.tally(name)
	switch problem := status.Explain(held); {
	case current.share.Deleting() && !apply.Paused(share) && counted.Empty():
		r.cleanups.Add(name)
		return 0, nil
	case problem == nil:
		return 0, r.writeStatus(ctx, share, current, counted, nil)
	case problem.Reason == v1alpha1.ReasonRemovalHeld:
		return holdRecheck, r.writeStatus(ctx, share, current, counted, held)
	default:
		return 0, held
	}
}

// refresh returns the Share's snapshot. If that has changed, it also returns the
// tenants to look at again, among them the probe's.
func (r *reconciler) refresh(ctx context.Context, share *v1alpha1.Share) (*snapshot, []string, error) {
	last, _ := r.table.snapshot(share.Name)
	next, err := r.takeSnapshot(ctx, share, last)
	if err != nil || last != nil && last.version == next.version {
		return last, nil, err
	}
	// From here on, each change to a tenant or a pair is either seen below or queued.
	r.table.install(next)
	defer r.wakeRequests(ctx, share)
	if last == nil || last.share.GraceNotice() == nil {
		r.warnOfDeletion(next)
	}
	audience, concerned := r.tenants.follow(next.share.Terms), map[string]plan.Access{}
	for _, volume := range r.store.volumes(byShare, share.Name) {
		concerned[plan.TenantOf(volume)] = plan.None
	}
	for _, claim := range r.store.claims(byShare, share.Name) {
		concerned[claim.Namespace] = plan.None
	}
	maps.Copy(concerned, audience)
	delete(concerned, probeTenant)
	if last != nil {
		for _, tenant := range next.share.Renamed(last.share.Terms) {
			concerned[tenant] = plan.None // No bound grant has this access, so it is reconciled.
		}
	}
	return next, append(r.table.markStale(share.Name, concerned, last == nil || last.specHash != next.specHash),
		probeTenant), nil
}

func (r *reconciler) noteSnapshot(name string) {
	if r.table.noteSnapshot(name) {
		r.waitingGrants.wake(topic{snapshotTaken, name})
	}
}

func (r *reconciler) forget(ctx context.Context, name string) error {
	if last, _ := r.table.snapshot(name); last != nil {
		if err := r.releaseFirstClaim(ctx, last); err != nil {
			return err
		}
		defer r.wakeRequests(ctx, last.share.Share)
		r.brake.Forget(last.share.Share)
		r.withOrphanMarker.Delete(last.share.Share.UID)
		r.inspector.forget(last.share.Share.UID)
		r.known.forget(last.share.Share.UID)
	}
	for _, tenant := range r.table.drop(name) {
		r.grants.Add(plan.Key{Share: name, Tenant: tenant}) // so that it drops its order and its watches
	}
	r.tenants.close(name)
	r.noteSnapshot(name)
	r.waitingCleanups.forget(name)
	r.firstClaims.Begin(name).End()
	r.gate.Pending("Share "+name, nil)
	r.gate.Pending(firstClaimUnit(name), nil)
	return nil
}

// review puts all of a Share's losses through the brake at once, so that a mass
// removal is seen whole before any of it happens.
func (r *reconciler) review(ctx context.Context, share *v1alpha1.Share, current *snapshot, changed bool) error {
	_, onHold := brake.HoldOf(share)
	counted, waiting := r.table.tally(share.Name)
	due := changed || onHold || len(waiting) > 0 || current.share.Widening() != ""
	if apply.Paused(share) || current.share.Deleting() || r.gate.Observing() || !due {
		return nil
	}
	// A claim that would move to another volume is found by its grant's reconcile, so wait for them all.
	complete := counted.Count[plan.Pending] == 0
	if onHold && !complete {
		return nil
	}
	var moves func(tenant string) bool
	// If some move, so may those that could not be planned. Leaving them out would make a mass move look small.
	if complete && slices.ContainsFunc(slices.Collect(maps.Values(waiting)),
		func(grant plan.GrantStatus) bool { return grant.Moves }) {
		moves = func(tenant string) bool {
			_, grant := r.table.statusOf(plan.Key{Share: share.Name, Tenant: tenant})
			return waiting[tenant].Moves || grant.MayMove()
		}
	}
	var err error
	volumes := r.store.volumes(byShare, share.Name)
	removal := current.share.Removal(volumes, func(name string) *plan.Tenant {
		tenant, _, unknown := r.tenants.get(current.share.Terms, name)
		err = cmp.Or(err, unknown)
		return tenant
	}, moves)
	removal.Owner, removal.Risk = share, current.share.Risk(volumes, waiting)
	source := share.Annotations[v1alpha1.AnnotationKeepClaims]
	switch {
	case errors.Is(err, plan.ErrNotKnown), current.share.Err() != nil && len(removal.Losses) == 0:
		return nil // The losses cannot be counted now, so any hold stays.
	case err != nil:
		return err
	case source != "" && len(removal.Losses) > 0:
		return status.Waitingf(v1alpha1.ReasonRemovalHeld,
			"withdrawals are held with those of %s; its status says how to approve them", source)
	}
	if err := r.brake.Review(ctx, removal); err != nil {
		// A hold on a risky edit must not delay the withdrawals that the brake has admitted.
		for _, volume := range volumes {
			tenant := plan.TenantOf(volume)
			if grant := waiting[tenant]; grant.State == plan.Held && !grant.Widens &&
				r.brake.Admitted(volume.UID) {
				r.grants.Add(plan.Key{Share: share.Name, Tenant: tenant})
			}
		}
		return err
	}
	if current.share.Widening() != "" {
		current.approved.Store(true)
		r.shares.Add(share.Name) // The next snapshot has every grant looked at.
		return nil
	}
	for tenant, grant := range waiting {
		switch key := (plan.Key{Share: share.Name, Tenant: tenant}); {
		case grant.SoftDeleted:
			r.orders.replaceDeleted(key)
			r.tenantChanged(tenant, []string{share.Name}, false)
		case complete || !grant.Moves:
			r.grants.Add(key)
		}
	}
	return nil
}

// writeStatus waits for every grant to be looked at, so that a restart changes no
// status. Only a problem of the whole Share is written sooner.
func (r *reconciler) writeStatus(
	ctx context.Context, share *v1alpha1.Share, s *snapshot, counted plan.Tally, held error,
) error {
	overall := cmp.Or(held, s.share.Err(), r.store.stranded(s.name))
	_, probe := r.table.snapshot(s.name)
	switch {
	case apply.Paused(share):
		overall = status.Paused(apply.Describe(share))
	case s.share.Deleting() || overall != nil:
	case s.share.Unplannable != nil || s.share.Unreachable != nil:
		overall = cmp.Or(s.share.Unplannable, s.share.Unreachable)
	case s.share.GraceNotice() != nil:
		overall = s.share.GraceNotice()
	case s.share.Unchecked, counted.Grants == 0 && probe == nil:
		return nil
	case counted.Grants == 0:
		overall = probe.Err // Bad parameters should not wait for the first tenant to be found.
	}
	complete := counted.Count[plan.Pending] == 0 && !apply.Paused(share)
	problem := status.Explain(overall)
	if problem == nil {
		// A grant can be Held while the Share has no hold: it was just admitted, or is yet to be reviewed.
		if problem = counted.Problem(); !complete || counted.Count[plan.Held] > 0 {
			return nil
		}
	}
	enforced, err := r.policy.Condition(ctx)
	if err != nil {
		return err
	}
	markerWarnings, err := r.ensureOrphanMarker(ctx, s.share.Terms)
	if err != nil {
		return err
	}
	counted.Warn(append(markerWarnings, s.share.Warnings(func(name string) *plan.Tenant {
		tenant, _, _ := r.tenants.get(s.share.Terms, name)
		return tenant
	})...)...)
	return r.report(ctx, share, &share.Status.CommonStatus, problem, counted.ReadyMessage(), func() {
		// Ready comes first.
		status.SetReady(&share.Status.CommonStatus, share.Generation, problem, counted.ReadyMessage())
		enforced.ObservedGeneration = share.Generation
		meta.SetStatusCondition(&share.Status.Conditions, enforced)
		share.Status.Accepted = s.accepted()
		share.Status.Volumes = r.known.of(share.UID).MergeInto(share.Status.Volumes)
		if share.Status.BackendID = s.share.FirstBackendID; complete {
			share.Status.Grants, share.Status.Bound = counted.Grants, counted.Count[plan.Bound]
			share.Status.Unsettled, share.Status.Warnings = counted.Unsettled, counted.Warnings()
		}
	})
}

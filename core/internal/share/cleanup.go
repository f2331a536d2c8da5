package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/references"
)

// leftoverRetry covers a pair that goes before the cache has shown it.
const leftoverRetry = 5 * time.Second

// cleanUp lets a deleted Share go once its claims have, and its data if a user asked for that.
func (r *reconciler) cleanUp(ctx context.Context, name string) (time.Duration, error) {
	share := &v1alpha1.Share{}
	found, err := r.engine.ReadCached(ctx, r.served, client.ObjectKey{Name: name}, share)
	s, _ := r.ledger.snapshot(name)
	if counted, _ := r.ledger.tally(name); !found || s == nil || !counted.Empty() || !s.share.Deleting() ||
		s.share.Share.UID != share.UID || s.share.Share.Generation != share.Generation || apply.Paused(share) {
		return 0, err
	}
	ctx = effect.OnBehalfOf(ctx, share)
	if r.waitingCleanups.wait(name, topic{aboutOrders, name}); r.orders.busy(name) {
		return 0, nil
	}
	if left, err := r.hasLeftovers(ctx, s); left || err != nil {
		return leftoverRetry, err
	}
	sideEffect, err := r.settleData(ctx, s, share)
	if errors.Is(err, plan.ErrNotKnown) {
		return 0, nil
	} else if status.Stale(err) || errors.Is(err, errOutdated) {
		return 0, err
	}
	if problem := status.Explain(err); problem != nil {
		if s.share.DeletesData() {
			problem.Message = "the Share's data cannot be deleted: " + problem.Message +
				"; to let it go without, set deletionPolicy to Retain"
		}
		return 0, cmp.Or(r.report(ctx, share, &share.Status.CommonStatus, problem, "", nil), err)
	}
	if err := r.engine.RemoveFinalizer(ctx, share, v1alpha1.Finalizer); err != nil || r.gate.Observing() {
		return 0, err
	}
	if stranded := r.store.stranded(name); stranded != nil {
		r.events.Warningf(share, "ClaimsLeft", "%v", stranded)
	}
	if sideEffect != "" {
		r.events.Warningf(share, "VolumeKept", "the Share's data is kept, since %s", sideEffect)
		_ = r.client.Delete(ctx, r.witnessOf(share)) // One that is left does no harm.
	}
	return 0, nil
}

// hasLeftovers asks the server for the pairs that the cache has yet to show, such
// as a former leader's last. Once the Share is gone, nothing would withdraw them.
func (r *reconciler) hasLeftovers(ctx context.Context, s *snapshot) (bool, error) {
	if r.gate.Observing() {
		return false, nil
	}
	marks := client.MatchingLabels{
		v1alpha1.LabelManagedBy: r.instance.Name(), v1alpha1.LabelOwner: s.share.Owner().Hash(),
	}
	var volumes corev1.PersistentVolumeList
	var claims corev1.PersistentVolumeClaimList
	if err := cmp.Or(r.client.List(ctx, &volumes, marks), r.client.List(ctx, &claims, marks)); err != nil {
		return false, fmt.Errorf("list the volumes and claims of Share %s: %w", s.name, err)
	}
	// What no grant would withdraw, such as a tenant's copy, must not keep the Share.
	ours := func(object client.Object) bool {
		key, _ := plan.KeyOf(r.instance, object)
		return key.Share == s.name
	}
	return slices.ContainsFunc(volumes.Items, func(volume corev1.PersistentVolume) bool { return ours(&volume) }) ||
		slices.ContainsFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool {
			return ours(&claim) && claim.Spec.VolumeName == s.share.VolumeName(claim.Namespace)
		}), nil
}

// settleData does all that a deleted Share's data needs before the Share goes.
func (r *reconciler) settleData(
	ctx context.Context, s *snapshot, share *v1alpha1.Share,
) (sideEffect string, err error) {
	if share.Spec.FromClaim != nil {
		return "", r.releaseFirstClaim(ctx, s)
	}
	if s.share.DeletesData() {
		if sideEffect, err = r.sideEffect(ctx, share); err != nil {
			return "", err
		}
	}
	if s.share.Unplannable == nil {
		if err := cmp.Or(r.rescueFor(ctx, s), r.retain(ctx, s, sideEffect != "")); err != nil {
			return "", err
		}
	}
	if sideEffect != "" || !s.share.DeletesData() {
		return sideEffect, nil
	}
	return "", r.deleteData(ctx, s)
}

// retain tells the Shares that would delete what this one leaves.
func (r *reconciler) retain(ctx context.Context, s *snapshot, sideEffect bool) error {
	search := references.Search{Provider: s.entry, Backend: s.share.Backend, BackendID: s.share.BackendID}
	found, err := search.Shares(ctx, r.served, func(other *v1alpha1.Share) bool {
		return other.Spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete
	})
	if err != nil {
		return err
	}
	leaving := plan.DeletedShare{
		Candidate: plan.Candidate{Share: s.share, Ask: search.Asker(ctx)}, SideEffect: sideEffect,
	}
	bequests, err := plan.RetentionUpdates(leaving, found, func(other *plan.Terms) []string {
		return r.tenants.names(other.TenantKind())
	})
	if err != nil {
		return err
	}
	return r.bequeath(ctx, bequests)
}

func (r *reconciler) deleteData(ctx context.Context, s *snapshot) error {
	if err := cmp.Or(s.share.Unplannable, s.share.Unreachable); err != nil {
		return err
	}
	scene, err := r.inspect(ctx, s.backend.Name)
	if err != nil {
		return err
	}
	// Its history must be as new as the list of Shares: one that has gone from that has added to it.
	at := slices.IndexFunc(scene.Shares, func(n plan.Candidate) bool {
		return n.Share.Share.UID == s.share.Share.UID && n.Share.Share.Generation == s.share.Share.Generation
	})
	if at < 0 || scene.BackendID != s.share.BackendID {
		return errOutdated
	}
	backend, err := r.monitor.Find(ctx, s.backend.Name)
	if err != nil {
		return err
	}
	leaving := plan.DeletedShare{
		Candidate: scene.Shares[at], Tenants: r.tenants.names(s.share.TenantKind()),
		IDs: r.known.of(s.share.Share.UID).IDs(s.share), BackendGoing: backend.DeletionTimestamp != nil,
	}
	leaving.Successors = s.share.Successors
	steps, err := plan.Cleanup(leaving, scene.References)
	if err != nil {
		return err
	}
	if r.gate.Observing() {
		r.notePending("Share "+s.name, steps)
		return nil
	}
	deletion := leaving.Deletion(steps, time.Now())
	if err := r.erase(ctx, scene, deletion, steps); err != nil {
		return err
	}
	return r.recordDeletion(ctx, s.share.Share, backend, deletion, steps)
}

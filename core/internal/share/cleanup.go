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
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/references"
)

// cleanupRetry is when a clean-up looks again, since two changes do not requeue its Share: a pair that is
// deleted before the cache has shown it, and a Backend's check that ends during an inspection.
const cleanupRetry = 5 * time.Second

// cleanUp lets a deleted Share go once its claims have, and its data if a user asked for that.
func (r *reconciler) cleanUp(ctx context.Context, name string) (time.Duration, error) {
	share := &v1alpha1.Share{}
	found, err := r.engine.ReadCached(ctx, r.served, client.ObjectKey{Name: name}, share)
	s, _ := r.table.snapshot(name)
	if counted, _ := r.table.tally(name); !found || s == nil || !counted.Empty() || !s.share.Deleting() ||
		s.share.Share.UID != share.UID || s.share.Share.Generation != share.Generation || apply.Paused(share) {
		return 0, err
	}
	ctx = effect.OnBehalfOf(ctx, share)
	if r.waitingCleanups.wait(name, topic{ordersFinished, name}); r.orders.busy(name) {
		return 0, nil
	}
	if !s.pairsGone.Load() {
		if left, err := r.hasLeftovers(ctx, s); left || err != nil {
			return cleanupRetry, err
		}
		s.pairsGone.Store(true)
	}
	reasonToKeep, err := r.cleanUpData(ctx, s, share)
	if errors.Is(err, plan.ErrNotKnown) {
		return cleanupRetry, hub.ErrUnderWay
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
	if reasonToKeep != "" {
		r.events.Warningf(share, "VolumeKept", "the Share's data is kept, since %s", reasonToKeep)
		_ = r.client.Delete(ctx, r.orphanMarkerOf(share)) // One that is left does no harm.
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

// cleanUpData does all that a deleted Share's data needs before the Share goes.
func (r *reconciler) cleanUpData(
	ctx context.Context, s *snapshot, share *v1alpha1.Share,
) (reasonToKeep string, err error) {
	if share.Spec.FromClaim != nil {
		return "", r.releaseFirstClaim(ctx, s)
	}
	if s.share.DeletesData() {
		if reasonToKeep, err = r.reasonToKeep(ctx, share); err != nil {
			return "", err
		}
	}
	if s.share.Unplannable == nil {
		if err := cmp.Or(r.cancelDeletionsFor(ctx, s), r.retain(ctx, s, reasonToKeep != "")); err != nil {
			return "", err
		}
	}
	if reasonToKeep != "" || !s.share.DeletesData() {
		return reasonToKeep, nil
	}
	return "", r.deleteData(ctx, s)
}

// byDeletionPolicy indexes Shares.
const byDeletionPolicy = "deletionPolicy"

func deletionPolicyOf(share client.Object) []string {
	return []string{string(share.(*v1alpha1.Share).Spec.DeletionPolicy)}
}

// retain records the volumes that this Share keeps in the history of each Share that could delete them.
func (r *reconciler) retain(ctx context.Context, s *snapshot, sideEffect bool) error {
	search := references.Search{
		Provider: s.entry, Backend: s.share.Backend, BackendID: s.share.BackendID, Plans: &r.plans,
	}
	deleting := client.MatchingFields{byDeletionPolicy: string(v1alpha1.DeletionPolicyDelete)}
	found, err := search.Shares(ctx, r.served, deleting)
	if err != nil {
		return err
	}
	deleted := plan.DeletedShare{
		Candidate: plan.Candidate{Share: s.share, Ask: search.Asker(ctx)}, SideEffect: sideEffect,
	}
	updates, err := plan.RetentionUpdates(deleted, found, func(other *plan.Terms) []string {
		return r.tenants.names(other.TenantKind())
	})
	if err != nil {
		return err
	}
	return r.updateHistories(ctx, updates)
}

func (r *reconciler) deleteData(ctx context.Context, s *snapshot) error {
	if err := cmp.Or(s.share.Unplannable, s.share.Unreachable); err != nil {
		return err
	}
	facts, err := r.inspector.take(s.share.Share)
	if err != nil {
		return err
	}
	// Take the Share from the same listing as the others: one that is gone has written to its history.
	at := slices.IndexFunc(facts.Shares, func(n plan.Candidate) bool {
		return n.Share.Share.UID == s.share.Share.UID && n.Share.Share.Generation == s.share.Share.Generation
	})
	if at < 0 || facts.BackendID != s.share.BackendID {
		return errOutdated
	}
	backend, err := r.monitor.Find(ctx, s.backend.Name)
	if err != nil {
		return err
	}
	deleted := plan.DeletedShare{
		Candidate: facts.Shares[at], Tenants: r.tenants.names(s.share.TenantKind()),
		IDs: r.known.of(s.share.Share.UID).IDs(s.share), BackendGoing: backend.DeletionTimestamp != nil,
	}
	deleted.Share = new(*deleted.Share) // Other deletions read the inspection too.
	deleted.Successors = s.share.Successors
	steps, err := plan.Cleanup(deleted, facts.References)
	if err != nil {
		return err
	}
	if r.gate.Observing() {
		r.notePending("Share "+s.name, steps)
		return nil
	}
	deletion := deleted.Deletion(steps, time.Now())
	if err := r.deleteVolumes(ctx, facts, deletion, steps); err != nil {
		return err
	}
	return r.recordDeletion(ctx, s.share.Share, backend, deletion, steps)
}

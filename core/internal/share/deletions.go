package share

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/references"
)

const (
	// longestTimer makes up for a clock that is set, or a machine that is suspended, meanwhile.
	longestTimer = time.Minute
	// deletionRetry is slow, since each try reads the whole cluster.
	deletionRetry = 15 * time.Second
)

// reconcileDeletions cancels or carries out a Backend's pending deletions.
func (r *reconciler) reconcileDeletions(ctx context.Context, name string) (again time.Duration, _ error) {
	backend := &v1alpha1.Backend{}
	found, err := r.engine.ReadCached(ctx, r.served, client.ObjectKey{Name: name}, backend)
	if !found || len(backend.Status.PendingDeletions) == 0 || r.gate.Observing() {
		return 0, err
	}
	ctx = effect.OnBehalfOf(ctx, backend)
	if err := r.cancelDeletions(ctx, backend); err != nil || backend.DeletionTimestamp != nil {
		return deletionRetry, err
	}
	again = longestTimer
	var facts inspection
	var inspectErr error
	var began, ended time.Time
	for _, deletion := range slices.Clone(backend.Status.PendingDeletions) {
		if wait := time.Until(deletion.After.Time); wait > 0 {
			again = min(again, wait)
			continue
		}
		// The deletions that are due together share an inspection.
		if began.Before(deletion.After.Time) || time.Since(ended) > maxInspectionAge {
			began = time.Now()
			facts, inspectErr = r.inspect(ctx, name)
			ended = time.Now()
		}
		err := inspectErr
		if err == nil {
			err = r.carryOut(ctx, facts, backend, &deletion)
		}
		switch {
		case status.Stale(err), errors.Is(err, errOutdated):
			return 0, err
		case err != nil && !errors.Is(err, plan.ErrNotKnown):
			r.events.Warningf(backend, "DeletionWaits", "the data of Share %s is not deleted yet: %v",
				deletion.Share, err)
			again = min(again, deletionRetry)
		}
	}
	return again, nil
}

func (r *reconciler) carryOut(
	ctx context.Context, facts inspection, backend *v1alpha1.Backend, deletion *v1alpha1.PendingDeletion,
) error {
	// The cache may still show a deletion that has been cancelled. A write of it would fail, but too late.
	live, err := r.readMetadata(ctx, v1alpha1.GroupVersion.WithKind("Backend"), backend.Name)
	if err != nil {
		return err
	}
	if live.ResourceVersion != backend.ResourceVersion {
		return errOutdated
	}
	steps, err := plan.Recheck(r.instance, deletion, facts.References, true)
	if err != nil {
		return err
	}
	if err := r.deleteVolumes(ctx, facts, deletion, steps); err != nil {
		return err
	}
	return r.recordDeletion(ctx, backend, backend, deletion, steps)
}

// cancelDeletions cancels the deletion of each volume that a Share leads to. only narrows the Shares.
func (r *reconciler) cancelDeletions(ctx context.Context, backend *v1alpha1.Backend, only ...client.ListOption) error {
	entry, err := r.providers.Get(backend.Spec.Provider)
	if err != nil {
		return err
	}
	search := references.Search{
		Provider: entry, Backend: backends.Describe(backend), BackendID: backend.Status.ID, Plans: &r.plans,
	}
	found, err := search.Shares(ctx, r.served, only...)
	if err != nil {
		return err
	}
	for _, deletion := range slices.Clone(backend.Status.PendingDeletions) {
		found.BackendID = deletion.BackendID // The Backend may lead there again in time.
		steps, err := plan.Recheck(r.instance, &deletion, found, false)
		if err == nil && len(plan.Deferred(steps)) < len(steps) {
			err = r.recordDeletion(ctx, backend, backend, &deletion, steps)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cancelDeletionsFor does that for one deleted Share, which the deletion loop may never have seen.
func (r *reconciler) cancelDeletionsFor(ctx context.Context, s *snapshot) error {
	for _, backend := range r.withDeletions(ctx) {
		if backend.Status.ID != s.share.BackendID || r.gate.Observing() {
			continue
		}
		withItsKey := client.MatchingFields{byVolumeKey: s.share.VolumeKey()}
		if err := r.cancelDeletions(ctx, &backend, withItsKey); err != nil {
			return err
		}
	}
	return nil
}

// recordDeletion leaves the deferred volumes of some steps in the Backend's status, in
// place of what the deletion had there, and tells people of the rest.
func (r *reconciler) recordDeletion(
	ctx context.Context, about client.Object, backend *v1alpha1.Backend,
	deletion *v1alpha1.PendingDeletion, steps []plan.Step,
) error {
	if err := r.updateHistories(ctx, plan.SuccessorUpdates(deletion, steps)); err != nil {
		return err
	}
	left, all := *deletion, slices.Clone(backend.Status.PendingDeletions)
	at := slices.IndexFunc(all, func(other v1alpha1.PendingDeletion) bool {
		return other.ShareUID == deletion.ShareUID
	})
	switch left.Volumes = plan.Deferred(steps); {
	case at >= 0 && len(left.Volumes) > 0:
		all[at] = left
	case at >= 0:
		all = slices.Delete(all, at, at+1)
	case len(left.Volumes) > 0:
		all = append(all, left)
	}
	if err := r.engine.PatchStatus(ctx, backend, func() { backend.Status.PendingDeletions = all }); err != nil {
		return err
	}
	for _, step := range steps {
		switch {
		case step.Action == plan.DeferDeletion && at < 0:
			r.auditData("deletion pending", backend.Name, deletion, step, "after", deletion.After.UTC())
		case step.Action == plan.KeepVolume:
			r.auditData("volume kept", backend.Name, deletion, step)
			r.events.RecordWarning(about, "VolumeKept",
				fmt.Sprintf("volume %s is kept, since %s", step.Volume.Name, step.Reason))
		}
	}
	return nil
}

// byPendingDeletions indexes the Backends that have any, all under one value.
const byPendingDeletions = "pendingDeletions"

func hasPendingDeletions(backend client.Object) []string {
	if len(backend.(*v1alpha1.Backend).Status.PendingDeletions) == 0 {
		return nil
	}
	return []string{"true"}
}

// withDeletions lists the Backends that have pending deletions.
func (r *reconciler) withDeletions(ctx context.Context) []v1alpha1.Backend {
	var list v1alpha1.BackendList
	// The cache fails only when the host stops.
	_ = r.served.List(ctx, &list, client.MatchingFields{byPendingDeletions: "true"})
	return list.Items
}

func (r *reconciler) backendsWithDeletions(client.Object) (names []string) {
	for _, backend := range r.withDeletions(context.Background()) {
		names = append(names, backend.Name)
	}
	return names
}

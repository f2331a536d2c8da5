package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// reconcileOffer keeps the Share of an offer, and writes the offer's status. An offer has no
// finalizer, so that no reader can keep it, or its namespace, from going.
func (r *reconciler) reconcileOffer(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
	offer, err := read[v1alpha1.VolumeOffer](ctx, r.engine.ReadCached, r.served, key)
	if err != nil {
		return 0, err
	}
	if offer != nil && offer.DeletionTimestamp != nil {
		offer = nil
	}
	if offer != nil {
		ctx = effect.OnBehalfOf(ctx, offer)
	}
	made, err := r.sharesOfOffer(ctx, key)
	if err != nil {
		return 0, err
	}
	var kept *v1alpha1.Share
	if offer != nil && apply.Paused(offer) {
		err = status.Paused(apply.Describe(offer))
	} else {
		kept, err = r.syncShares(ctx, key, offer, made)
	}
	if offer == nil || status.Stale(err) || errors.Is(err, errOutdated) {
		return 0, err
	}
	return 0, cmp.Or(r.reportOffer(ctx, offer, made, kept, err), err)
}

// sharesOfOffer returns the Shares with an offer's marks, no older than our last write.
func (r *reconciler) sharesOfOffer(ctx context.Context, offer client.ObjectKey) (made []*v1alpha1.Share, _ error) {
	for _, cached := range r.sharesByTarget(ctx, plan.OfferOwner(offer)) {
		share, err := read[v1alpha1.Share](ctx, r.engine.ReadCached, r.served, client.ObjectKeyFromObject(cached))
		if err != nil {
			return nil, err
		}
		if share != nil {
			made = append(made, share)
		}
	}
	return made, nil
}

// syncShares makes, updates or deletes the Shares of an offer, which may be nil. It returns the
// offer's Share only if nothing had to be done.
func (r *reconciler) syncShares(
	ctx context.Context, key client.ObjectKey, offer *v1alpha1.VolumeOffer, made []*v1alpha1.Share,
) (*v1alpha1.Share, error) {
	var readErr error
	steps, kept, err := plan.Offer(r.instance, offer, made, func(name string) bool {
		share, err := read[v1alpha1.Share](ctx, r.engine.Read, r.served, client.ObjectKey{Name: name})
		listed := slices.ContainsFunc(made, func(other *v1alpha1.Share) bool { return other.Name == name })
		if readErr = cmp.Or(readErr, err); share != nil && !listed && r.instance.Owns(plan.OfferOwner(key), share) {
			readErr = errOutdated // The index has yet to show it.
		}
		return share != nil
	})
	if len(steps) == 0 {
		return kept, err
	}
	if err := cmp.Or(readErr, r.confirmOffer(ctx, key, offer)); err != nil {
		return nil, err
	}
	for _, step := range steps {
		change := effect.Change{
			Action: string(step.NetAction()), Kind: "Share", Name: step.Object().GetName(), Reason: step.Reason,
		}
		var failure error
		switch {
		case effect.Would(ctx, change):
		case step.Action == plan.Delete:
			failure = r.engine.Delete(effect.OnBehalfOf(ctx, step.Live), plan.OfferOwner(key), step.Live)
		default:
			_, failure = r.engine.Apply(ctx, step.Desired, step.Live)
		}
		err = cmp.Or(err, failure)
	}
	return nil, err
}

// confirmOffer fails unless the API server has the offer as the watch does. Nil is absent.
func (r *reconciler) confirmOffer(ctx context.Context, key client.ObjectKey, offer *v1alpha1.VolumeOffer) error {
	switch live, err := r.fetchOffer(ctx, key); {
	case err != nil || live == nil && offer == nil:
		return err
	case live == nil || offer == nil || live.UID != offer.UID || live.Generation != offer.Generation:
		return errOutdated
	default:
		return nil
	}
}

// fetchOffer asks the API server. It returns nil for an offer that is absent, or that this instance does not serve.
func (r *reconciler) fetchOffer(ctx context.Context, key client.ObjectKey) (*v1alpha1.VolumeOffer, error) {
	live, err := r.engine.Fetch(ctx, plan.OfferKind(), key)
	if live == nil || !r.servesOffer(live) {
		return nil, err
	}
	return decodeAs[v1alpha1.VolumeOffer](live)
}

func (r *reconciler) servesOffer(offer client.Object) bool {
	return offer.GetDeletionTimestamp() == nil && r.instance.Served().Matches(labels.Set(offer.GetLabels()))
}

// reportOffer writes who has the data, and any problem of the whole offer. A single user's problem
// goes only to that user's request. kept is nil until the Share is up to date.
func (r *reconciler) reportOffer(
	ctx context.Context, offer *v1alpha1.VolumeOffer, made []*v1alpha1.Share, kept *v1alpha1.Share, failure error,
) error {
	if failure == nil {
		if failure = r.problemOfOffer(kept); errors.Is(failure, plan.ErrNotKnown) {
			return nil // The Share's next pass wakes it.
		}
	}
	var volumes []*corev1.PersistentVolume
	for _, share := range made {
		volumes = append(volumes, r.store.volumes(byShare, share.Name)...)
	}
	users, count := plan.UsersOf(volumes)
	message := fmt.Sprintf("claim %s is on offer; namespaces with a claim on it: %d", offer.Spec.ClaimName, count)
	if s, _ := r.snapshotOf(kept); s != nil && s.share.ReadOnlyNotice() != "" {
		message += "; " + s.share.ReadOnlyNotice()
	}
	return r.report(ctx, offer, &offer.Status.CommonStatus, status.Explain(failure), message, func() {
		if offer.Status.Users, offer.Status.UserCount = users, count; kept != nil {
			offer.Status.Share = kept.Name
		}
	})
}

// snapshotOf returns the snapshot and the probe's answer for a Share's present generation. Each of
// the three may be nil.
func (r *reconciler) snapshotOf(share *v1alpha1.Share) (*snapshot, *plan.Answer) {
	if share == nil {
		return nil, nil
	}
	s, probe := r.table.snapshot(share.Name)
	if s == nil || s.share.Share.UID != share.UID || s.share.Share.Generation != share.Generation {
		return nil, nil
	}
	return s, probe
}

func (r *reconciler) problemOfOffer(share *v1alpha1.Share) error {
	s, probe := r.snapshotOf(share)
	if s == nil {
		return plan.ErrNotKnown
	}
	switch hold, held := brake.HoldOf(share); {
	case apply.Paused(share):
		return status.Waitingf(v1alpha1.ReasonPaused, "an administrator has paused its Share %s", share.Name)
	case held:
		return status.Waitingf(v1alpha1.ReasonRemovalHeld, "%s waits for an administrator to approve it on Share %s; "+
			"deleting the offer ends all access at once", hold.Summary, share.Name)
	case s.share.Err() != nil || s.share.Unplannable != nil:
		return cmp.Or(s.share.Err(), s.share.Unplannable)
	case probe == nil:
		return plan.ErrNotKnown
	default:
		return cmp.Or(probe.Err, s.share.GraceNotice())
	}
}

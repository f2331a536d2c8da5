package share

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// firstClaimRetry is how soon a read or write of a first claim that has failed is tried again.
const firstClaimRetry = 2 * time.Second

var (
	claimKind  = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
	volumeKind = corev1.SchemeGroupVersion.WithKind("PersistentVolume")
)

// firstClaimUnit names a Share's pending changes to its first claim.
func firstClaimUnit(share string) string { return "first claim of Share " + share }

// followFirstClaim does for a Share with spec.fromClaim what connect does for others.
// It updates object, whose status is to record the claim.
func (r *reconciler) followFirstClaim(ctx context.Context, s *snapshot, object *v1alpha1.Share) {
	share, now := s.share, time.Now()
	s.backend = &v1alpha1.Backend{}
	observed := r.readFirstClaim(ctx, share.Terms)
	driver, err := share.SetFirstClaim(observed, now)
	if err == nil {
		s.sharer, err = r.providers.Sharer(driver)
	}
	share.Unplannable = err

	volumes := r.store.volumes(byShare, s.name)
	steps, again := share.PlanFinalizer(volumes, now)
	var unsafe error
	if r.gate.Observing() {
		r.notePending(firstClaimUnit(s.name), steps)
	} else {
		unsafe = r.secureFirstClaim(ctx, share, object, steps)
	}
	// Such a failure stops new claims, and no withdrawal.
	if share.Unplannable = cmp.Or(err, unsafe); unsafe != nil || observed.Err != nil {
		again = firstClaimRetry
	}
	if again > 0 {
		r.shares.AddAfter(s.name, min(again, longestTimer))
	}
}

// secureFirstClaim makes the writes that must come before any PV on the claim's data.
func (r *reconciler) secureFirstClaim(
	ctx context.Context, share *plan.Share, object *v1alpha1.Share, steps []plan.Step,
) (err error) {
	for _, step := range steps {
		err = client.IgnoreNotFound(r.engine.PatchTo(ctx, step.Live, step.After))
	}
	if err == nil && share.Unplannable == nil && object.Status.FirstClaim == nil && !share.Deleting() {
		err = r.engine.PatchStatus(ctx, object, func() { object.Status.FirstClaim = share.SharedClaim() })
	}
	if status.Stale(err) {
		return errOutdated
	}
	return err
}

func (r *reconciler) readFirstClaim(ctx context.Context, terms *plan.Terms) (first plan.FirstClaim) {
	reads := r.firstClaims.Begin(terms.Share.Name)
	defer reads.End()
	name, _ := terms.FirstClaimName()
	first.Claim, first.Err = watchOne[corev1.PersistentVolumeClaim](ctx, r.engine, reads, claimKind, name)
	if first.Claim != nil && first.Claim.Spec.VolumeName != "" {
		name = client.ObjectKey{Name: first.Claim.Spec.VolumeName}
		first.Volume, first.Err = watchOne[corev1.PersistentVolume](ctx, r.engine, reads, volumeKind, name)
	}
	return first
}

// watchOne reads an object, no older than our last write, or nil.
func watchOne[T any](
	ctx context.Context, engine *apply.Engine, reads *inputs.Pass, kind schema.GroupVersionKind, name client.ObjectKey,
) (*T, error) {
	query := inputs.Query{Kind: kind, Namespace: name.Namespace, Name: name.Name}
	found, err := reads.Read(ctx, query)
	if len(found) == 0 {
		return nil, err
	}
	current, err := engine.Current(ctx, kind, name, found[0])
	if current == nil {
		return nil, err
	}
	object := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(current.Object, object); err != nil {
		return nil, fmt.Errorf("decode %s: %w", query, err)
	}
	return object, nil
}

// warnOfDeletion tells the first claim's owner, and all who have a claim on its data,
// when the grace period begins. What status has said is not new after a restart.
func (r *reconciler) warnOfDeletion(ctx context.Context, s *snapshot) {
	notice := status.Explain(s.share.GraceNotice())
	if notice == nil || status.Ready(s.share.Share.Status.CommonStatus).Reason == notice.Reason {
		return
	}
	claims := r.store.claims(byShare, s.name)
	if len(claims) == 0 {
		return
	}
	first, _ := s.share.FirstClaimName()
	owners := &corev1.PersistentVolumeClaim{}
	owners.Namespace, owners.Name, owners.UID = first.Namespace, first.Name, s.share.SharedClaim().UID
	for _, claim := range append(claims, owners) {
		r.events.Warningf(claim, notice.Reason, "%s", notice.Message)
	}
}

// confirmOwner comes before access is given, since the first claim and its offer come from
// other watches than the tenant's request. It shows that neither has been taken back.
func (p *grantSync) confirmOwner(ctx context.Context) error {
	share := p.snapshot.share
	if name, offered := plan.OfferOf(share.Share); offered {
		offer, err := p.engine.Fetch(ctx, plan.OfferKind(), name)
		if offer == nil || !plan.MatchesOffer(share.Share, offer) {
			return cmp.Or(err, errOutdated)
		}
	}
	if shared := share.SharedClaim(); shared != nil {
		name, _ := share.FirstClaimName()
		if claim, err := p.engine.Fetch(ctx, claimKind, name); claim == nil || claim.GetUID() != shared.UID {
			return cmp.Or(err, errOutdated)
		}
	}
	return nil
}

// shareOfSecond returns the Share of a PV on a first claim's data. That claim may wait for it.
func (r *reconciler) shareOfSecond(volume client.Object) []string {
	if volume.GetAnnotations()[v1alpha1.AnnotationFromClaim] == "" {
		return nil
	}
	if key, ours := plan.KeyOf(r.instance, volume); ours {
		return []string{key.Share}
	}
	return nil
}

// releaseFirstClaim takes the finalizer of a Share that goes off its first claim, if it has one.
func (r *reconciler) releaseFirstClaim(ctx context.Context, s *snapshot) error {
	if s.share.Share.Spec.FromClaim == nil {
		return nil
	}
	name, _ := s.share.FirstClaimName()
	claim, err := r.engine.Fetch(ctx, claimKind, name)
	if claim == nil {
		return err
	}
	// A Share that was paused as it went would leave the claim's owner waiting for ever.
	ctx = effect.DespitePause(effect.OnBehalfOf(ctx, s.share.Share))
	return r.engine.RemoveFinalizer(ctx, claim, plan.FinalizerOf(r.instance, s.name))
}

// providerChanged has the Shares without a Backend look for their provider again.
func (r *reconciler) providerChanged(string) {
	for _, name := range r.table.sharesOn("") {
		if s, _ := r.table.snapshot(name); s != nil && s.share.Share.Spec.FromClaim != nil {
			r.shares.Add(name)
		}
	}
}

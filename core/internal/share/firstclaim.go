package share

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// firstClaimRetry is how soon a read or write of a first claim that has failed is tried again.
const firstClaimRetry = 2 * time.Second

var (
	claimKind  = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
	volumeKind = corev1.SchemeGroupVersion.WithKind("PersistentVolume")
	secretKind = corev1.SchemeGroupVersion.WithKind("Secret")
)

// firstClaimUnit names a Share's pending changes to its first claim.
func firstClaimUnit(share string) string { return "first claim of Share " + share }

// followFirstClaim completes the snapshot of a Share with spec.fromClaim: it reads the claim, finds
// the provider, and keeps the claim's finalizer. It records the claim in object's status.
func (r *reconciler) followFirstClaim(ctx context.Context, s *snapshot, object *v1alpha1.Share) {
	share, now := s.share, time.Now()
	s.backend = &v1alpha1.Backend{}
	observed, offerErr := r.readFirstClaim(ctx, share.Terms)
	driver, err := share.SetFirstClaim(observed, now)
	if err == nil {
		s.sharer, err = r.providers.Sharer(driver)
	}
	share.Unplannable = err

	volumes := r.store.volumes(byShare, s.name)
	steps, again := share.PlanFinalizer(volumes, now)
	var writeErr error
	if r.gate.Observing() {
		r.notePending(firstClaimUnit(s.name), steps)
	} else {
		writeErr = r.secureFirstClaim(ctx, share, object, steps)
	}
	// A failed write stops new claims, but not withdrawals.
	if share.Unplannable = cmp.Or(err, writeErr); cmp.Or(writeErr, observed.Err, offerErr) != nil {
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

// readFirstClaim watches the claim, its PV and the Share's offer, if it has one.
func (r *reconciler) readFirstClaim(ctx context.Context, terms *plan.Terms) (first plan.FirstClaim, offerErr error) {
	reads := r.firstClaims.Begin(terms.Share.Name)
	defer reads.End()
	name, _ := terms.FirstClaimName()
	first.Claim, first.Err = watchOne[corev1.PersistentVolumeClaim](ctx, r.engine, reads, claimKind, name)
	if first.Claim != nil && first.Claim.Spec.VolumeName != "" {
		name = client.ObjectKey{Name: first.Claim.Spec.VolumeName}
		first.Volume, first.Err = watchOne[corev1.PersistentVolume](ctx, r.engine, reads, volumeKind, name)
	}
	if offer, offered := plan.OfferOf(terms.Share); offered {
		first.Offer, offerErr = r.readOffer(ctx, reads, terms, offer)
		first.OfferRead = offerErr == nil
	}
	first.FindSecret = (&secretFinder{engine: r.engine}).find
	return first, offerErr
}

// readOffer returns the offer that a Share was made of, or nil. If the two differ, access may have
// to end, so it asks the API server and does not trust a watch that may lag.
func (r *reconciler) readOffer(
	ctx context.Context, reads *inputs.Reader, terms *plan.Terms, name client.ObjectKey,
) (*v1alpha1.VolumeOffer, error) {
	offer, err := watchOne[v1alpha1.VolumeOffer](ctx, r.engine, reads, plan.OfferKind(), name)
	if err != nil || offer != nil && terms.MatchesOffer(offer) && r.servesOffer(offer) {
		return offer, err
	}
	return r.fetchOffer(ctx, name)
}

// secretFinder reads Secrets for one snapshot of a Share. It remembers only a success, so that a
// Secret that is corrected is found at the next try.
type secretFinder struct {
	engine *apply.Engine
	found  atomic.Pointer[provider.SecretRef]
}

func (f *secretFinder) find(
	ctx context.Context, candidates []provider.SecretRef, keys []string,
) (provider.SecretRef, error) {
	if found := f.found.Load(); found != nil && slices.Contains(candidates, *found) {
		return *found, nil
	}
	for _, candidate := range candidates {
		secret, err := f.engine.Fetch(ctx, secretKind, client.ObjectKey(candidate))
		if err != nil {
			return provider.SecretRef{}, err
		}
		if secret == nil {
			continue
		}
		data, _ := secret.Object["data"].(map[string]any)
		if !slices.ContainsFunc(keys, func(key string) bool { return data[key] == nil }) {
			f.found.Store(&candidate)
			return candidate, nil
		}
	}
	return provider.SecretRef{}, nil
}

// watchOne watches an object, and returns a copy that is no older than our last write, or nil.
func watchOne[T any](
	ctx context.Context, engine *apply.Engine, reads *inputs.Reader, kind schema.GroupVersionKind,
	name client.ObjectKey,
) (*T, error) {
	found, err := reads.Read(ctx, inputs.Query{Kind: kind, Namespace: name.Namespace, Name: name.Name})
	if len(found) == 0 {
		return nil, err
	}
	current, err := engine.Current(ctx, kind, name, found[0])
	if current == nil {
		return nil, err
	}
	return decodeAs[T](current)
}

func decodeAs[T any](object *unstructured.Unstructured) (*T, error) {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return nil, fmt.Errorf("decode %s: %w", apply.Describe(object), err)
	}
	return typed, nil
}

// warnOfDeletion tells the first claim's owner, and all who have a claim on its data,
// when the grace period begins. It sends nothing if status says so already, as after a restart.
func (r *reconciler) warnOfDeletion(s *snapshot) {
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
// other watches than the tenant's request. It asks the API server whether both are still as planned.
func (p *grantSync) confirmOwner(ctx context.Context) error {
	share := p.snapshot.share
	if name, offered := plan.OfferOf(share.Share); offered {
		if offer, err := p.fetchOffer(ctx, name); offer == nil || !share.MatchesOffer(offer) {
			return cmp.Or(err, errOutdated)
		}
	}
	if shared := share.SharedClaim(); shared != nil {
		name, _ := share.FirstClaimName()
		claim, err := p.engine.Fetch(ctx, claimKind, name)
		if claim == nil || claim.GetUID() != shared.UID {
			return cmp.Or(err, errOutdated)
		}
		if claim.GetDeletionTimestamp() != nil && share.GraceNotice() == nil {
			return errOutdated // Its grace period may be over already.
		}
	}
	return nil
}

// shareOfSecond returns the Share of a PV for spec.fromClaim, since the first claim's finalizer may wait for that PV.
func (r *reconciler) shareOfSecond(volume client.Object) []string {
	if volume.GetAnnotations()[v1alpha1.AnnotationFromClaim] == "" {
		return nil
	}
	if key, ours := plan.KeyOf(r.instance, volume); ours {
		return []string{key.Share}
	}
	return nil
}

// releaseFirstClaim removes a deleted Share's finalizer from its first claim, if it has one.
func (r *reconciler) releaseFirstClaim(ctx context.Context, s *snapshot) error {
	if s.share.Share.Spec.FromClaim == nil {
		return nil
	}
	name, _ := s.share.FirstClaimName()
	claim, err := r.engine.Fetch(ctx, claimKind, name)
	if claim == nil {
		return err
	}
	// Ignore a pause: the Share is going, and nothing else would remove the finalizer.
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

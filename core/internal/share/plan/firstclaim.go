package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/pv"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// FirstClaim is what has been observed of the claim that spec.fromClaim names.
type FirstClaim struct {
	// Claim, and the PV that it names, are nil if they are absent.
	Claim  *corev1.PersistentVolumeClaim
	Volume *corev1.PersistentVolume
	// Err says why they cannot be read.
	Err error
	// Offer is the VolumeOffer that the Share was made of, or nil if it is absent. It counts
	// only if OfferRead is set.
	Offer     *v1alpha1.VolumeOffer
	OfferRead bool
	// FindSecret returns the first of some Secrets that has all the keys, or a zero reference.
	// It is nil for a caller that reads no Secrets.
	FindSecret func(ctx context.Context, candidates []provider.SecretRef, keys []string) (provider.SecretRef, error)
}

// firstClaim is a [FirstClaim] and what follows from it. The zero value limits nothing.
type firstClaim struct {
	FirstClaim
	// unusable says why the claim cannot be shared.
	unusable error
	// deadline is when the grace period of a deleted claim ends. graceNotice is set until then.
	deadline    time.Time
	graceNotice error
	readOnly    bool
}

// FirstClaimName returns what spec.fromClaim names, and whether it is set.
func (t *Terms) FirstClaimName() (types.NamespacedName, bool) {
	if from := t.Share.Spec.FromClaim; from != nil {
		return types.NamespacedName{Namespace: from.Namespace, Name: from.Name}, true
	}
	return types.NamespacedName{}, false
}

// SetFirstClaim completes the terms of a Share with spec.fromClaim. It returns the
// driver whose provider is to plan the PVs, or why there is nothing to share.
func (t *Terms) SetFirstClaim(observed FirstClaim, now time.Time) (driver string, err error) {
	t.first = firstClaim{FirstClaim: observed}
	if observed.OfferRead {
		t.offer = t.compareOffer(observed.Offer, now)
	}
	if observed.Err != nil && !t.offer.ended {
		return "", observed.Err
	}
	claim, volume := observed.Claim, observed.Volume
	if claim != nil && claim.DeletionTimestamp != nil {
		t.first.deadline = claim.DeletionTimestamp.Add(t.gracePeriod())
	}
	if t.first.unusable = t.checkFirstClaim(now); t.first.unusable != nil {
		return "", t.first.unusable
	}
	if claim.DeletionTimestamp != nil {
		t.first.graceNotice = status.Waitingf(v1alpha1.ReasonClaimDeleting,
			"claim %s/%s is being deleted; other namespaces lose their claims on its data at %s",
			claim.Namespace, claim.Name, formatTime(t.first.deadline))
	}
	t.first.readOnly = !pv.IsWritable(volume) || pv.OnlyReads(claim.Spec.AccessModes)
	sized := *t.Share
	sized.Spec.Capacity = volume.Spec.Capacity.Storage().DeepCopy()
	t.Share = &sized
	return pv.MountOf(volume).Driver, nil
}

func (t *Terms) gracePeriod() time.Duration {
	if grace := t.Share.Spec.FromClaim.GracePeriod; grace != "" {
		return grace.Or(0)
	}
	return v1alpha1.DefaultGracePeriod
}

// checkFirstClaim says why the claim cannot be shared.
func (t *Terms) checkFirstClaim(now time.Time) error {
	name, _ := t.FirstClaimName()
	claim, volume, began := t.first.Claim, t.first.Volume, t.Share.Status.FirstClaim
	gone := func(how string) error {
		return status.Waitingf(v1alpha1.ReasonClaimGone,
			"claim %s %s; to share a new claim of that name, delete this object and make it again", name, how)
	}
	switch {
	case t.offer.ended:
		return status.Waitingf(v1alpha1.ReasonNotOffered, "claim %s is no longer offered; delete this Share", name)
	case claim == nil && began == nil:
		return status.Waitingf(v1alpha1.ReasonClaimMissing, "claim %s does not exist; it is shared when it does", name)
	case claim == nil:
		return gone("was deleted")
	case began != nil && began.UID != claim.UID:
		return gone("is not the one that was shared, which was deleted")
	case claim.DeletionTimestamp != nil &&
		(!now.Before(t.first.deadline) || !controllerutil.ContainsFinalizer(claim, t.finalizer())):
		return gone("is being deleted, and no grace period is left")
	// Any tenant can write a PV's name into its claim, so only the PV's claimRef proves a binding.
	case volume == nil || volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != claim.UID:
		return status.Waitingf(v1alpha1.ReasonClaimMissing, "claim %s is not bound; it is shared when it is", name)
	}
	if lender, lent := apply.OwnerOf(volume); lent {
		return status.Waitingf(v1alpha1.ReasonClaimNotOwned,
			"claim %s is lent by %s %s, so only that can give its data to others", name, lender.Kind.Kind, lender.Name)
	}
	if _, offered := OfferOf(t.Share); offered && !pv.MadeFor(volume, claim) {
		return errNotOwned(claim, "its volume was not provisioned for it")
	}
	if why := whyNotShareable(claim, volume); why != "" {
		return status.Waitingf(string(provider.CodeUnsupported), "claim %s cannot be shared: %s", name, why)
	}
	return nil
}

func errNotOwned(claim *corev1.PersistentVolumeClaim, why string) error {
	return status.Waitingf(v1alpha1.ReasonClaimNotOwned,
		"claim %s/%s cannot be offered, since %s; ask an administrator for a Share", claim.Namespace, claim.Name, why)
}

func whyNotShareable(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) string {
	switch {
	case !pv.HasMount(volume):
		return fmt.Sprintf("its PV is of the type %s, and only csi and nfs can be", pv.TypeOf(volume))
	case isBlock(volume.Spec.VolumeMode):
		return "it is a block volume of the driver " + pv.MountOf(volume).Driver
	case slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod):
		return "its access mode ReadWriteOncePod promises the data to one pod"
	case volume.Spec.NodeAffinity != nil && nodesOf(volume.Spec.NodeAffinity) == nil:
		return "its PV has a node affinity that is more than a choice of labels"
	default:
		return ""
	}
}

// SharedClaim identifies the first claim, if there is one to share. The Share's status
// must record it before any PV leads to its data.
func (t *Terms) SharedClaim() *v1alpha1.FirstClaimStatus {
	if t.first.Volume == nil || t.first.Err != nil || t.first.unusable != nil {
		return nil
	}
	return &v1alpha1.FirstClaimStatus{UID: t.first.Claim.UID, VolumeName: t.first.Volume.Name}
}

// GraceNotice announces the end of the grace period while that runs, and is nil otherwise.
func (t *Terms) GraceNotice() error { return t.first.graceNotice }

// ReadOnlyNotice says that the Share's writers only read, or is "".
func (t *Terms) ReadOnlyNotice() string {
	if name, _ := t.FirstClaimName(); t.first.readOnly && t.Share.Spec.Writers != nil {
		return fmt.Sprintf("claim %s is read-only, so spec.writers only read", name)
	}
	return ""
}

// FirstClaimDigest changes whenever the first claim changes what the grants lead to.
func (t *Terms) FirstClaimDigest() string {
	if t.SharedClaim() == nil {
		return ""
	}
	return fmt.Sprint(MountOf(t.first.Volume), &t.Share.Spec.Capacity, t.first.readOnly, t.first.graceNotice)
}

// FinalizerOf returns the finalizer that a Share puts on its first claim. Each Share has its own,
// so that two Shares of one claim are independent.
func FinalizerOf(instance apply.Instance, share string) string {
	return v1alpha1.FinalizerSharedPrefix + apply.Hash([]byte(instance.Name() + "/" + share))[:16]
}

func (t *Terms) finalizer() string { return FinalizerOf(t.Instance, t.Share.Name) }

// closingTime is how long after the grace period the first claim waits for the other claims to be
// closed. It is limited, so that a PV that cannot be closed does not block the owner for ever.
const closingTime = time.Minute

// PlanFinalizer plans the one write that Orlop makes to the first claim: its finalizer.
// volumes are the Share's PVs. It also returns when to plan again, or zero.
func (s *Share) PlanFinalizer(volumes []*corev1.PersistentVolume, now time.Time) (_ []Step, again time.Duration) {
	claim := s.first.Claim
	if claim == nil || s.first.Err != nil || apply.Paused(s.Share) {
		return nil, 0
	}
	offered := s.first.unusable == nil && !s.Deleting()
	used := slices.ContainsFunc(volumes, func(volume *corev1.PersistentVolume) bool { return !isGoing(volume) })
	after := claim.DeepCopy()
	switch deleted := claim.DeletionTimestamp != nil; {
	case offered && !deleted:
		if s.Unplannable != nil || apply.Paused(claim) || !controllerutil.AddFinalizer(after, s.finalizer()) {
			return nil, 0
		}
		return []Step{{Action: SetFinalizer, Live: claim, After: after,
			Reason: fmt.Sprintf("it is shared, so its deletion is to wait for %s", s.gracePeriod())}}, 0
	case !controllerutil.RemoveFinalizer(after, s.finalizer()):
		return nil, 0
	case offered && used:
		return nil, s.first.deadline.Sub(now)
	case used && !deleted:
		return nil, 0
	case used && now.Before(s.first.deadline.Add(closingTime)):
		return nil, s.first.deadline.Add(closingTime).Sub(now)
	}
	return []Step{
		{Action: SetFinalizer, Live: claim, After: after, Reason: "no other namespace keeps a claim on its data"},
	}, 0
}

package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
)

// OfferKind is VolumeOffer.
func OfferKind() schema.GroupVersionKind { return v1alpha1.GroupVersion.WithKind("VolumeOffer") }

// OfferOwner returns the owner that marks the Share of an offer.
func OfferOwner(offer types.NamespacedName) apply.Owner {
	return apply.Owner{Kind: OfferKind().GroupKind(), Namespace: offer.Namespace, Name: offer.Name}
}

// OfferOf returns the offer that a Share was made of, and whether there is one.
func OfferOf(share metav1.Object) (types.NamespacedName, bool) {
	owner, _ := apply.OwnerOf(share)
	return types.NamespacedName{Namespace: owner.Namespace, Name: owner.Name}, owner.Kind == OfferKind().GroupKind()
}

// offerState is how an offer differs from its Share. The two differ until self-service has updated
// the Share, and for as long as it cannot: it is off, the offer is paused, or the update is refused.
// None of that may delay a withdrawal. The zero value limits nothing.
type offerState struct {
	// ended says that the offer is deleted, or is of another claim now.
	ended bool
	// newerVersion, readers and writers are set if the offer has been edited since.
	newerVersion     string
	readers, writers audience
}

// compareOffer takes nil for an offer that is absent.
func (t *Terms) compareOffer(offer *v1alpha1.VolumeOffer, now time.Time) offerState {
	switch {
	case !isShareOf(offer, t.Share):
		return offerState{ended: true}
	case t.MatchesOffer(offer):
		return offerState{}
	}
	return offerState{
		newerVersion: versionOf(offer),
		readers:      compileAudience("spec.readers", offer.Spec.Readers, now),
		writers:      compileAudience("spec.writers", offer.Spec.Writers, now),
	}
}

// WithOffer returns the terms as they will be once the Share follows an offer, which may be nil,
// and with these requests. A paused offer's edits do not reach its Share.
func (t *Terms) WithOffer(offer *v1alpha1.VolumeOffer, requests []*v1alpha1.VolumeRequest, now time.Time) *Terms {
	later := *t
	if isShareOf(offer, t.Share) && !apply.Paused(offer) {
		later.offer = offerState{}
		later.readers = compileAudience("spec.readers", offer.Spec.Readers, now)
		later.writers = compileAudience("spec.writers", offer.Spec.Writers, now)
	}
	later.SetRequests(requests, nil)
	return &later
}

// MatchesOffer reports whether the terms were made from this very version of an offer.
func (t *Terms) MatchesOffer(offer metav1.Object) bool {
	version := cmp.Or(t.offer.newerVersion, t.Share.Annotations[v1alpha1.AnnotationOffer])
	return offer.GetDeletionTimestamp() == nil && version == versionOf(offer)
}

// isShareOf reports whether a Share was made for an offer, which may be nil, and for the claim that it names now.
func isShareOf(offer *v1alpha1.VolumeOffer, share *v1alpha1.Share) bool {
	return offer != nil && offer.DeletionTimestamp == nil &&
		share.Spec.FromClaim != nil && share.Spec.FromClaim.Name == offer.Spec.ClaimName &&
		strings.HasPrefix(share.Annotations[v1alpha1.AnnotationOffer], string(offer.UID)+"/")
}

func versionOf(offer metav1.Object) string {
	return fmt.Sprintf("%s/%d", offer.GetUID(), offer.GetGeneration())
}

// Offer plans the Share of an offer, which is nil if it is absent. made are the Shares with the offer's
// marks, and taken reports whether a Share's name is in use. It also returns the Share that stays, or nil.
//
// A Share cannot change its first claim. So a new offer, or another claimName, gets a new Share under
// a free name, and does not wait for pods that keep the old Share from going.
func Offer(
	instance apply.Instance, offer *v1alpha1.VolumeOffer, made []*v1alpha1.Share, taken func(name string) bool,
) (steps []Step, kept *v1alpha1.Share, err error) {
	for _, share := range made {
		switch {
		case share.DeletionTimestamp != nil:
		case kept == nil && isShareOf(offer, share):
			kept = share
		default:
			steps = append(steps, Step{Action: Delete, Live: share, Reason: "its claim is no longer offered"})
		}
	}
	if offer == nil || offer.DeletionTimestamp != nil {
		return steps, nil, nil
	}
	step := Step{Live: orNil(kept), Reason: "VolumeOffer " + offer.Namespace + "/" + offer.Name + " leads to it"}
	if kept != nil {
		step.Desired, err = shareOf(offer, kept.Name)
	} else {
		step.Desired, err = shareOf(offer, freeName(offer, taken))
	}
	if err != nil {
		return steps, kept, err
	}
	action, _, err := instance.Diff(step.Desired, step.Live)
	if step.Action = Action(action); err == nil && action != apply.None {
		steps = append(steps, step)
	}
	return steps, kept, err
}

// maxNamePrefix keeps the name of an offer's Share short enough to read in a table.
const maxNamePrefix = 48

// freeName hashes the claim's name too. PV names and handles follow from the Share's, and a node
// would give a PV with an old handle any mount of the old data that it still has.
func freeName(offer *v1alpha1.VolumeOffer, taken func(name string) bool) string {
	stem := strings.ReplaceAll("offer-"+offer.Namespace+"-"+offer.Name, ".", "-")
	stem = strings.TrimRight(stem[:min(len(stem), maxNamePrefix)], "-")
	for attempt := 0; ; attempt++ {
		hashed := fmt.Appendf(nil, "%s/%s/%s/%d", offer.Namespace, offer.Name, offer.Spec.ClaimName, attempt)
		name := stem + "-" + apply.Hash(hashed)[:12]
		if !taken(name) {
			return name
		}
	}
}

func shareOf(offer *v1alpha1.VolumeOffer, name string) (apply.Desired, error) {
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v1alpha1.ShareSpec{
		FromClaim: &v1alpha1.FromClaim{
			Namespace: offer.Namespace, Name: offer.Spec.ClaimName, GracePeriod: offer.Spec.GracePeriod,
		},
		OnRequest: true, Readers: unlessEmpty(offer.Spec.Readers), Writers: unlessEmpty(offer.Spec.Writers),
	})
	if err != nil {
		return apply.Desired{}, fmt.Errorf("encode the Share of %s: %w", apply.Describe(offer), err)
	}
	share := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	share.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Share"))
	share.SetName(name)
	share.SetAnnotations(map[string]string{v1alpha1.AnnotationOffer: versionOf(offer)})
	owner := OfferOwner(types.NamespacedName{Namespace: offer.Namespace, Name: offer.Name})
	return apply.Desired{Object: share, Owner: owner}, nil
}

// unlessEmpty returns nil for an empty audience. An apply that removes an object's last field
// leaves null, which the API server refuses.
func unlessEmpty(audience *v1alpha1.Audience) *v1alpha1.Audience {
	if audience == nil || len(audience.Namespaces)+len(audience.Temporary) == 0 && audience.Selector == nil {
		return nil
	}
	return audience
}

// maxOfferUsers bounds an offer's status, as the API's comment states.
const maxOfferUsers = 100

// UsersOf lists the first few namespaces that some PVs are for, and counts them all.
func UsersOf(volumes []*corev1.PersistentVolume) (users []v1alpha1.OfferUser, count int32) {
	var closed, open []v1alpha1.OfferUser
	namespaces := sets.New[string]()
	byTenant := func(a, b *corev1.PersistentVolume) int { return cmp.Compare(TenantOf(a), TenantOf(b)) }
	for _, volume := range slices.SortedStableFunc(slices.Values(volumes), byTenant) {
		user := v1alpha1.OfferUser{
			Namespace: TenantOf(volume), Access: string(AccessOf(volume)), Closed: CauseOf(volume) != Open,
		}
		if namespaces.Insert(user.Namespace); user.Closed {
			closed = append(closed, user)
		} else {
			open = append(open, user)
		}
	}
	users = slices.Concat(closed, open)
	return users[:min(len(users), maxOfferUsers)], int32(namespaces.Len())
}

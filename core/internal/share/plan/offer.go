package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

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

// MatchesOffer reports whether a Share was made of an offer as that is now.
func MatchesOffer(share, offer metav1.Object) bool {
	return offer.GetDeletionTimestamp() == nil && share.GetAnnotations()[v1alpha1.AnnotationOffer] == versionOf(offer)
}

func versionOf(offer metav1.Object) string {
	return fmt.Sprintf("%s/%d", offer.GetUID(), offer.GetGeneration())
}

// Offer plans the Share of an offer, which is nil if it is absent. made are the Shares with its
// marks, and taken says whether a Share has a name. It also returns the Share that stays, or nil.
//
// A Share keeps to the claim that it began on. So a new offer, or another claim, gets a new one, and
// that need not wait for the last pod of the old.
func Offer(
	instance apply.Instance, offer *v1alpha1.VolumeOffer, made []*v1alpha1.Share, taken func(name string) bool,
) (steps []Step, kept *v1alpha1.Share, err error) {
	stands := offer != nil && offer.DeletionTimestamp == nil
	for _, share := range made {
		switch {
		case share.DeletionTimestamp != nil:
		case stands && kept == nil && share.Spec.FromClaim != nil &&
			share.Spec.FromClaim.Name == offer.Spec.ClaimName &&
			strings.HasPrefix(share.Annotations[v1alpha1.AnnotationOffer], string(offer.UID)+"/"):
			kept = share
		default:
			steps = append(steps, Step{Action: Delete, Live: share, Reason: "its claim is no longer offered"})
		}
	}
	if !stands {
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

// longestStem keeps the name of an offer's Share short enough to read in a table.
const longestStem = 48

func freeName(offer *v1alpha1.VolumeOffer, taken func(name string) bool) string {
	stem := strings.ReplaceAll("offer-"+offer.Namespace+"-"+offer.Name, ".", "-")
	stem = strings.TrimRight(stem[:min(len(stem), longestStem)], "-")
	for attempt := 0; ; attempt++ {
		name := stem + "-" + apply.Hash(fmt.Appendf(nil, "%s/%s/%d", offer.Namespace, offer.Name, attempt))[:12]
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

// unlessEmpty is needed since an apply that takes the last field out of an object leaves
// null, which the API server refuses. That would keep the last reader's access.
func unlessEmpty(audience *v1alpha1.Audience) *v1alpha1.Audience {
	if audience == nil || len(audience.Namespaces)+len(audience.Temporary) == 0 && audience.Selector == nil {
		return nil
	}
	return audience
}

// mostUsers bounds an offer's status, as the API's comment states.
const mostUsers = 100

// UsersOf lists the first few namespaces that some PVs are for, and counts them all.
func UsersOf(volumes []*corev1.PersistentVolume) (users []v1alpha1.OfferUser, count int32) {
	namespaces := map[string]bool{}
	for _, volume := range volumes {
		user := v1alpha1.OfferUser{
			Namespace: TenantOf(volume), Access: string(AccessOf(volume)), Closed: CauseOf(volume) != Open,
		}
		if users = append(users, user); !namespaces[user.Namespace] {
			namespaces[user.Namespace], count = true, count+1
		}
	}
	slices.SortStableFunc(users, func(a, b v1alpha1.OfferUser) int {
		switch {
		case a.Closed == b.Closed:
			return cmp.Compare(a.Namespace, b.Namespace)
		case a.Closed:
			return -1
		default:
			return 1
		}
	})
	return users[:min(len(users), mostUsers)], count
}

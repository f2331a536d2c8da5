package preview

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

var requestKind = v1alpha1.GroupVersion.WithKind("VolumeRequest")

func offerRef(name types.NamespacedName) rendering.Ref {
	return rendering.Ref{Kind: plan.OfferKind().GroupKind(), Namespace: name.Namespace, Name: name.Name}
}

// previewOffers plans the Shares of the offers that the files hold or prune. Without files it plans
// those of all offers, if the host has the controller for them.
func (s *session) previewOffers(ctx context.Context) error {
	covered, all := sets.KeySet(s.world.files[plan.OfferKind().GroupKind()]), false
	if s.whole && slices.Contains(s.options.Controllers, controller.SelfService) {
		offers, err := s.owners(ctx, plan.OfferKind(), nil)
		if err != nil {
			return err
		}
		all = s.unread[plan.OfferKind().Kind] == nil
		for _, offer := range offers {
			covered.Insert(rendering.RefOf(offer))
			s.tenantOwned.Insert(rendering.RefOf(offer))
		}
	}
	if len(covered) == 0 && !all {
		return nil
	}
	objects, err := s.world.withTerminating(ctx, inputs.Query{Kind: shareKind})
	if err != nil {
		return err
	}
	shares, made := map[string]*unstructured.Unstructured{}, map[rendering.Ref][]*v1alpha1.Share{}
	for _, object := range objects {
		shares[object.GetName()] = object
		if offer, offered := plan.OfferOf(object); offered && s.instance.Served().Matches(labelsOf(object)) {
			share, err := changes.DecodeShare(object)
			if err != nil {
				return s.about(shareRef(object.GetName()), err)
			}
			if made[offerRef(offer)] = append(made[offerRef(offer)], share); all {
				covered.Insert(offerRef(offer))
			}
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(covered), compareRefs) {
		if err := s.previewOffer(ctx, ref, made[ref], shares); err != nil {
			return err
		}
	}
	return nil
}

func compareRefs(a, b rendering.Ref) int {
	return slices.Compare([]string{a.Namespace, a.Name}, []string{b.Namespace, b.Name})
}

// previewOffer plans one offer. made are the Shares with its marks, and shares has all Shares by name.
func (s *session) previewOffer(
	ctx context.Context, ref rendering.Ref, made []*v1alpha1.Share, shares map[string]*unstructured.Unstructured,
) error {
	object, err := s.world.get(ctx, plan.OfferKind(), ref.Namespace, ref.Name)
	if err != nil {
		return err
	}
	if object != nil && !s.serves(object) {
		if s.instance.Served().Matches(labelsOf(object)) {
			return nil // It is paused.
		}
		object = nil // It is another instance's now, so this one deletes its Share.
	}
	offer, err := decode[v1alpha1.VolumeOffer](object)
	if err != nil {
		return err
	}
	steps, kept, err := plan.Offer(s.instance, offer, made, func(name string) bool { return shares[name] != nil })
	if s.fail(ref, err); kept != nil {
		s.rendered[kept.Name] = renderedShare{}
	}
	for _, step := range steps {
		name := step.Object().GetName()
		live := shares[name]
		var after *unstructured.Unstructured
		if step.Action == plan.Delete {
			s.world.markDeleted(live)
		} else {
			if after, err = s.applied(step.Desired, live); err != nil {
				return err
			}
			s.addObject(step.Desired.Object)
		}
		s.rendered[name] = renderedShare{}
		s.world.planned.put(shareRef(name), after)
		s.record(ref, Action(step.NetAction()), live, after).reason = step.Reason
	}
	return nil
}

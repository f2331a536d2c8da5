package preview

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

var requestKind = v1alpha1.GroupVersion.WithKind("VolumeRequest")

// previewOffers plans the Shares of the offers that the files hold, or prune.
func (s *session) previewOffers(ctx context.Context) error {
	inFiles := s.world.files[plan.OfferKind().GroupKind()]
	if len(inFiles) == 0 {
		return nil
	}
	objects, err := s.world.withLeaving(ctx, inputs.Query{Kind: shareKind})
	if err != nil {
		return err
	}
	shares, made := map[string]*unstructured.Unstructured{}, map[types.NamespacedName][]*v1alpha1.Share{}
	for _, object := range objects {
		shares[object.GetName()] = object
		if offer, offered := plan.OfferOf(object); offered && s.instance.Served().Matches(labelsOf(object)) {
			share, err := changes.DecodeShare(object)
			if made[offer] = append(made[offer], share); err != nil {
				return s.about(shareRef(object.GetName()), err)
			}
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(inFiles), compareRefs) {
		key := types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
		if err := s.previewOffer(ctx, ref, made[key], shares); err != nil {
			return err
		}
	}
	return nil
}

func compareRefs(a, b rendering.Ref) int {
	return slices.Compare([]string{a.Namespace, a.Name}, []string{b.Namespace, b.Name})
}

// previewOffer takes the offer's own Shares, and all by name.
func (s *session) previewOffer(
	ctx context.Context, ref rendering.Ref, made []*v1alpha1.Share, shares map[string]*unstructured.Unstructured,
) error {
	object, err := s.world.get(ctx, plan.OfferKind(), ref.Namespace, ref.Name)
	if err != nil || object != nil && (!s.serves(object) || apply.Paused(object)) {
		return err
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
		action, live := Delete, shares[name]
		var after *unstructured.Unstructured
		if step.Action == plan.Delete {
			s.world.leave(live)
		} else {
			if after, err = s.applied(step.Desired, live); err != nil {
				return err
			}
			if action = Update; live == nil {
				action = Create
			}
			s.lead(step.Desired.Object)
		}
		s.rendered[name] = renderedShare{}
		s.world.planned.put(shareRef(name), after)
		s.record(ref, action, live, after).reason = step.Reason
	}
	return nil
}

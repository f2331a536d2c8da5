package plan

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// IsSuccessorOf reports whether this Share is a deleted one under a new name. If so, it takes over
// the PVs and claims, and treats any other difference between the two as an edit.
func (t *Terms) IsSuccessorOf(old *Terms) bool {
	return old.Deleting() && !t.Deleting() && !apply.Paused(t.Share) && t.Instance == old.Instance &&
		t.VolumeKey() == old.VolumeKey() && t.TenantKind() == old.TenantKind()
}

// InheritedReach returns the baseline for [Terms.Widening]. A new Share that renames one of sameKey
// inherits that Share's baseline, so that a rename cannot widen access without a hold.
func InheritedReach(share *v1alpha1.Share, sameKey []v1alpha1.Share) *v1alpha1.AcceptedReach {
	claimOf := func(s *v1alpha1.Share) string { return (&Terms{Share: s}).ClaimName(AnyTenant) }
	accepted := share.Status.Accepted
	for i := range sameKey {
		if other := &sameKey[i]; accepted == nil && other.Name != share.Name && claimOf(other) == claimOf(share) {
			accepted = other.Status.Accepted.DeepCopy()
		}
	}
	return accepted
}

// successor returns the Share, among the successors, that may grant the tenant the same PV or claim, or nil.
func (g *grant) successor(own *corev1.PersistentVolume) *Terms {
	volumeName, claimName, name := g.volumeName, g.claimName, g.facts.Name
	if own != nil {
		volumeName, claimName = own.Name, g.claimNameOf(own)
	}
	for _, successor := range g.share.Successors {
		if successor.Rule(name, g.facts.Tenant).AtMost != None &&
			(successor.VolumeName(name) == volumeName || successor.ClaimName(name) == claimName) {
			return successor
		}
	}
	return nil
}

// handOver gives the PV and claims the successor's marks. The PV comes first, since it proves who owns the claim.
func (g *grant) handOver(own *corev1.PersistentVolume, successor *Terms) error {
	if own != nil {
		if apply.Paused(own) {
			return status.Paused(apply.Describe(own))
		}
		g.give(own, successor)
	}
	for _, claim := range g.strayClaims(nil) {
		g.give(claim, successor)
	}
	g.out.State = Idle
	return nil
}

func (g *grant) give(object client.Object, successor *Terms) {
	owner, after := successor.Owner(), object.DeepCopyObject().(client.Object)
	after.SetLabels(labels.Merge(after.GetLabels(), labels.Set{v1alpha1.LabelOwner: owner.Hash()}))
	after.SetAnnotations(labels.Merge(after.GetAnnotations(), labels.Set{v1alpha1.AnnotationOwner: owner.String()}))
	if volume, isVolume := after.(*corev1.PersistentVolume); isVolume && g.mayChangeBackend(successor) {
		metav1.SetMetaDataAnnotation(&volume.ObjectMeta, v1alpha1.AnnotationBackendID, g.share.BackendIDOf(volume))
	}
	g.add(Step{
		Action: HandOver, Live: object, After: after, Successor: successor,
		Reason: "Share " + successor.Share.Name + " has the same volumeKey, and takes it over",
	})
}

// mayChangeBackend reports whether the successor may be on another backend. The PV must then record its own,
// or the successor would not notice the move.
func (g *grant) mayChangeBackend(successor *Terms) bool {
	first := g.share.FirstBackendID
	return first != "" && (successor.Share.Spec.Backend != g.share.Share.Spec.Backend ||
		cmp.Or(successor.Share.Status.BackendID, g.share.BackendID) != first)
}

// StrandedFrom returns the Share that another instance made a PV for, or "". If this
// instance serves that Share, it has been relabelled, and nobody looks after the PV.
func StrandedFrom(instance apply.Instance, volume metav1.Object) string {
	owner, _ := apply.OwnerOf(volume)
	manager, hash := volume.GetLabels()[v1alpha1.LabelManagedBy], volume.GetLabels()[v1alpha1.LabelOwner]
	if manager == "" || manager == instance.Name() || hash != OwnerOf(owner.Name).Hash() {
		return ""
	}
	return owner.Name
}

// ErrStranded returns the problem of a Share for which another instance made PVs, or nil if there are none.
func ErrStranded(volumes []*corev1.PersistentVolume) error {
	if len(volumes) == 0 {
		return nil
	}
	claims := make([]string, len(volumes))
	for i, volume := range volumes {
		if claims[i] = "PV " + volume.Name; volume.Spec.ClaimRef != nil {
			claims[i] = fmt.Sprintf("%s/%s (%s)", volume.Spec.ClaimRef.Namespace, volume.Spec.ClaimRef.Name, claims[i])
		}
	}
	return status.Waitingf(v1alpha1.ReasonConflict,
		"these claims still give access, and this instance cannot change or "+
			"withdraw them, since Orlop instance %q made them: %s; give the Share back to it with the label %s, "+
			"or delete the claims and their PVs",
		volumes[0].Labels[v1alpha1.LabelManagedBy], status.FirstFew(claims, maxPodNames), v1alpha1.LabelInstance)
}

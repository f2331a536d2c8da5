package plan

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// The binder often misses a new pair, and then waits 15 s for its resync. A
// change to the claim makes it look again. The wait triples with each nudge.
const (
	maxNudges  = 3
	firstNudge = 500 * time.Millisecond
)

// bind plans what a pair needs to become Bound. volume or claim is nil if it is about to be made.
func (g *grant) bind(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) error {
	unbound := status.Waitingf(v1alpha1.ReasonBinding,
		"claim %s/%s waits for kube-controller-manager to bind it", g.facts.Name, g.claimName)
	written := slices.ContainsFunc(g.out.Steps, func(step Step) bool { return step.Desired.Object != nil })
	switch {
	case volume == nil && claim == nil:
		return unbound
	case volume == nil || claim == nil:
		g.out.RequeueAfter = requeueNow // the object that exists may need rebinding
		return unbound
	case !pointsAtOldClaim(volume, claim) && claim.Status.Phase == corev1.ClaimBound &&
		volume.Status.Phase == corev1.VolumeBound:
	case written:
		return unbound
	case !pointsAtOldClaim(volume, claim):
		g.nudge(volume, claim)
		return unbound
	case !apply.Paused(volume):
		// Set the new claim's UID. Clearing the old one would let another claim bind the PV.
		after := volume.DeepCopy()
		after.Spec.ClaimRef.UID, after.Spec.ClaimRef.ResourceVersion = claim.UID, ""
		g.add(Step{Action: Rebind, Live: volume, After: after, Reason: "its claim was made anew"})
		return unbound
	}
	switch {
	case apply.Paused(volume):
		return status.Paused(apply.Describe(volume))
	case apply.Paused(claim):
		return status.Paused(apply.Describe(claim))
	default:
		g.out.State = Bound
		return nil
	}
}

// pointsAtOldClaim is true for a Released or Failed PV, and for a new PV of a Lost claim.
func pointsAtOldClaim(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	ref := volume.Spec.ClaimRef
	wasBound := metav1.HasAnnotation(claim.ObjectMeta, "pv.kubernetes.io/bind-completed")
	return ref != nil && ref.UID != claim.UID && (ref.UID != "" || wasBound)
}

func (g *grant) nudge(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) {
	// The count is on the claim, so that a restart does not start it again.
	nudges, _ := strconv.Atoi(claim.Annotations[v1alpha1.AnnotationNudges])
	// A binder that has not seen the PV is absent or behind, and a nudge only adds load.
	if nudges < 0 || nudges >= maxNudges || volume.Status.Phase == corev1.VolumePending ||
		claim.Status.Phase == corev1.ClaimBound || apply.Paused(claim) {
		return
	}
	since, wait := g.facts.Memory.UnboundSince, firstNudge
	if since.IsZero() {
		since = g.now
	}
	for range nudges {
		wait *= 3
	}
	if due := since.Add(wait); due.After(g.now) {
		g.out.RequeueAfter, g.out.Memory.UnboundSince = due.Sub(g.now), since
		return
	}
	after := claim.DeepCopy()
	metav1.SetMetaDataAnnotation(&after.ObjectMeta, v1alpha1.AnnotationNudges, strconv.Itoa(nudges+1))
	g.add(Step{Action: Nudge, Live: claim, After: after, Reason: "the binder has missed it"})
}

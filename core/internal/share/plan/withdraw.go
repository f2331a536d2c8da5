package plan

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// withdraw removes the PV and claim of a tenant who has no grant. own may be nil.
func (g *grant) withdraw(own *corev1.PersistentVolume) error {
	// A closed PV is neither handed over nor released, since our marks are what keeps it closed.
	if own == nil || CauseOf(own) == Open {
		if successor := g.successor(own); successor != nil {
			return g.handOver(own, successor)
		}
		if g.share.Releasing() {
			return g.release(own)
		}
	}
	if own != nil && g.share.CountsAsLoss(own, g.facts.Tenant) && !g.facts.Admitted {
		g.out.State = Held
		return nil
	}
	reason := "the grant is withdrawn, since " + g.share.Explain(g.facts.Name, g.facts.Tenant)
	var waiting error
	if own != nil {
		waiting = g.withdrawPair(own, reason)
	}
	for _, claim := range g.strayClaims(own) {
		// The claim that was to replace a closed one is the successor's to finish.
		if successor := g.successor(nil); successor != nil {
			g.give(claim, successor)
		} else {
			waiting = cmp.Or(waiting, g.dropClaim(claim, Withdrawn, reason))
		}
	}
	return waiting
}

// withdrawPair deletes the PV only once no pod holds it. Until then it is the
// record that the claim is closed, and that the brake was passed.
func (g *grant) withdrawPair(own *corev1.PersistentVolume, reason string) error {
	closed, claim, err := g.keepClosed(own, Withdrawn, reason, nil)
	if err != nil {
		return err
	}
	waiting := g.waitForClaim(g.claimNameOf(own), claim, v1alpha1.ReasonWithdrawalPending, "is withdrawn")
	if len(g.out.Pods) == 0 {
		g.remove(closed, reason)
	}
	return cmp.Or(waiting, errVolumeGoing())
}

func errVolumeGoing() error {
	return status.Waitingf(v1alpha1.ReasonProgressing, "its PV is being deleted")
}

// dropClaim deletes a claim that has no PV. It needs no closing, since no new pod can mount it.
func (g *grant) dropClaim(claim *corev1.PersistentVolumeClaim, cause Cause, reason string) error {
	pods, err := g.podsOn(claim.Name)
	if err != nil {
		return err
	}
	g.remove(claim, reason)
	for _, pod := range pods {
		g.out.Memory.Mounted = true
		if g.share.evicts(cause) {
			g.evict(pod, longestGrace, lostAccess(claim.Name))
		}
	}
	if cause == Withdrawn {
		return g.waitForClaim(claim.Name, claim, v1alpha1.ReasonWithdrawalPending, "is withdrawn")
	}
	return g.waitForClaim(claim.Name, claim, v1alpha1.ReasonReplacementPending, "is replaced because "+reason)
}

// release takes our marks off a pair. The PV comes last, since a retry needs it to find
// a claim whose marks a tenant has changed.
func (g *grant) release(own *corev1.PersistentVolume) error {
	var objects []client.Object
	for _, claim := range g.strayClaims(own) {
		objects = append(objects, claim)
	}
	if own != nil {
		claim, err := g.claimOn(own)
		if err != nil {
			return err
		}
		if claim != nil {
			objects = append(objects, claim)
		}
		objects = append(objects, own)
	}
	for _, object := range objects {
		if apply.Paused(object) {
			return status.Paused(apply.Describe(object))
		}
		after := object.DeepCopyObject().(client.Object)
		apply.Unmark(after)
		g.add(Step{Action: Release, Live: object, After: after, Reason: "the Share goes, and its claims stay"})
	}
	g.out.State = Idle
	return nil
}

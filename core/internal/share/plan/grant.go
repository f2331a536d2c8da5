package plan

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// grant holds the state while one grant is planned. Its methods add steps to out. The error
// that they return is what the grant then waits for.
type grant struct {
	share    *Share
	facts    *Facts
	now      time.Time
	decision Decision
	out      Outcome

	// claimName and volumeName are what the PVC and the PV should be called.
	claimName, volumeName string
	// namesErr says why they cannot be.
	namesErr error
	// planned is the provider's latest plan, and made the backend's answer about that volume.
	planned provider.PlanVolumeResponse
	made    OrderResult
	// assigned says that the handle depends on the backend's own id for the volume.
	assigned bool
	// heldBack says that the tenant gets less than the spec gives, because the Share's last edit is held.
	heldBack bool
}

// newGrant works out what no fact that is read later can change.
func newGrant(share *Share, facts *Facts, now time.Time) grant {
	claimName, volumeName := share.ClaimName(facts.Name), share.VolumeName(facts.Name)
	return grant{
		share: share, facts: facts, now: now, decision: share.Rule(facts.Name, facts.Tenant),
		claimName: claimName, volumeName: volumeName, namesErr: checkNames(facts.Name, claimName, volumeName),
	}
}

// plan plans one tenant's part in a Share.
func (g *grant) plan() Outcome {
	g.holdBack()
	g.out.Access, g.out.Memory.Mounted = g.decision.Access, g.facts.Memory.Mounted
	switch err := g.decide(); {
	case len(g.out.Needs) > 0:
		return Outcome{Needs: g.out.Needs}
	case errors.Is(err, ErrNotKnown):
		g.out.State = Pending
	case errors.Is(err, errWidens), err == nil && g.heldBack && g.out.State == Bound:
		g.out.State, g.out.Widens = Held, true
	case err != nil:
		g.out.State, g.out.Problem = Unsettled, status.Explain(err)
	}
	return g.out
}

// decide takes access away before it looks at anything that can be wrong, so that
// no fault of the Share, its provider or its backend delays that.
func (g *grant) decide() error {
	own := g.ownVolume()
	switch {
	case own == nil && g.decision.Access == None && g.heldBack:
		return errWidens
	case own == nil && g.decision.Access == None && len(g.strayClaims(nil)) == 0:
		g.out.State = Idle
		if g.facts.Tenant == nil && g.share.names(g.facts.Name) && g.share.Err() == nil && !g.share.Deleting() {
			g.out.State = Absent
		}
		return nil
	case apply.Paused(g.share.Share):
		return g.paused()
	case g.decision.AtMost == None:
		return g.withdraw(own)
	case own != nil && CauseOf(own) != Open:
		return g.finishReplacement(own)
	case own != nil && g.demoted(own):
		return g.close(own, Demoted, g.accessChange(own), nil)
	}
	if err := g.checkServable(); err != nil {
		return cmp.Or(g.closeIfNarrowed(own), err)
	}
	return g.serve(own)
}

// closeIfNarrowed closes a PV whose folder has narrowed, even though no new PV can be made now. own may be nil.
func (g *grant) closeIfNarrowed(own *corev1.PersistentVolume) error {
	if own == nil || g.share.Unplannable != nil {
		return nil
	}
	planned, err := g.ask(Question{Access: AccessOf(own), Current: own})
	if errors.Is(err, ErrNotKnown) {
		return err
	}
	if cause, why := g.reduction(own, planned); err == nil && cause == Narrowed {
		return g.close(own, cause, why, nil)
	}
	return nil
}

// paused still asks which volume is planned, since read-only views of that volume must wait for this grant.
func (g *grant) paused() error {
	if g.share.Share.Spec.PerTenant && g.decision.Access != None && g.checkServable() == nil {
		if _, err := g.planFor(nil); errors.Is(err, ErrNotKnown) {
			return err
		}
	}
	return status.Paused(apply.Describe(g.share.Share))
}

// checkServable says why the tenant cannot be given a claim now.
func (g *grant) checkServable() error {
	name, kind := g.facts.Name, g.share.TenantKind().Kind
	switch {
	case g.share.Err() != nil:
		return g.share.Err()
	case g.share.dropsPerTenant() && !g.facts.Approved:
		return errWidens
	case g.facts.Namespace == nil:
		return status.Waitingf(v1alpha1.ReasonNamespaceMissing,
			"namespace %s does not exist; the claim is made when it does", name)
	case g.facts.Namespace.Deleting:
		return status.Waitingf(v1alpha1.ReasonNamespaceTerminating,
			"namespace %s is terminating, so it gets no claim; the data stays", name)
	case g.facts.Tenant.Deleting:
		return status.Waitingf(v1alpha1.ReasonNamespaceTerminating,
			"%s %s is being deleted, so it gets no claim; the data stays", kind, name)
	default:
		return cmp.Or(g.share.Unplannable, g.namesErr)
	}
}

// ownVolume returns the tenant's PV, or nil. One with an outdated name comes first.
func (g *grant) ownVolume() (own *corev1.PersistentVolume) {
	for _, name := range slices.Sorted(maps.Keys(g.facts.Volumes)) {
		if volume := g.facts.Volumes[name]; volume != nil && g.isOwn(volume) &&
			(own == nil || own.Name == g.volumeName) {
			own = volume
		}
	}
	return own
}

// isOwn checks the tenant as well as the marks: after a change of spec.volumeName, one tenant's
// old name can be another's new one.
func (g *grant) isOwn(volume *corev1.PersistentVolume) bool {
	return g.marked(volume) && TenantOf(volume) == g.facts.Name
}

func (g *grant) marked(object client.Object) bool {
	return g.share.Instance.Owns(g.share.Owner(), object)
}

// strayClaims returns our claims that do not use volume, which may be nil. It leaves out
// a tenant's own claim that has our marks only because it was copied from one of ours.
func (g *grant) strayClaims(volume *corev1.PersistentVolume) (strays []*corev1.PersistentVolumeClaim) {
	for _, name := range slices.Sorted(maps.Keys(g.facts.Claims)) {
		claim := g.facts.Claims[name]
		if claim != nil && g.marked(claim) && (name == g.claimName || claim.Spec.VolumeName == g.volumeName) &&
			(volume == nil || !isOn(claim, volume)) {
			strays = append(strays, claim)
		}
	}
	return strays
}

// claimOn returns the claim that can mount one of our PVs, or nil.
func (g *grant) claimOn(volume *corev1.PersistentVolume) (*corev1.PersistentVolumeClaim, error) {
	claim, err := g.claim(g.claimNameOf(volume))
	if claim == nil || !isOn(claim, volume) {
		return nil, err
	}
	return claim, nil
}

// isOn reports whether a claim uses a PV. It reads volumeName, which a tenant cannot edit, and not the marks.
func isOn(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) bool {
	ref := volume.Spec.ClaimRef
	return claim.Spec.VolumeName == volume.Name && (ref == nil || ref.UID == "" || ref.UID == claim.UID)
}

func (g *grant) claimNameOf(volume *corev1.PersistentVolume) string {
	if ref := volume.Spec.ClaimRef; ref != nil && ref.Namespace == g.facts.Name {
		return ref.Name
	}
	return g.claimName
}

func (g *grant) add(step Step) { g.out.Steps = append(g.out.Steps, step) }

// remove adds the deletion of an object, unless it is going already.
func (g *grant) remove(object client.Object, reason string) {
	if object.GetDeletionTimestamp() == nil {
		g.add(Step{Action: Delete, Live: object, Reason: reason, Confirm: true})
	}
}

// requeueNow is the [Outcome.RequeueAfter] after a create, since the controller ignores the event for that.
const requeueNow = time.Nanosecond

// writeFirst adds a write and ends the plan, since the next steps depend on its result.
func (g *grant) writeFirst(desired apply.Desired, live client.Object) error {
	if err := g.write(desired, live); err != nil {
		return err
	}
	g.out.RequeueAfter = requeueNow
	return ErrNotKnown
}

package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/pv"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// serve gives a tenant the pair that it is granted. live is its open PV, or nil.
func (g *grant) serve(live *corev1.PersistentVolume) (err error) {
	if live == nil {
		if live, err = g.volume(g.volumeName); err != nil {
			return err
		}
	}
	switch {
	case live == nil:
		return g.create()
	case !pv.HasMount(live), live.Spec.CSI == nil && !g.marked(live):
		return status.Failedf(v1alpha1.ReasonConflict,
			"PersistentVolume %s exists and is not Orlop's; choose another name, or remove it", live.Name)
	case g.marked(live) && !g.isOwn(live):
		return status.Failedf(v1alpha1.ReasonConflict, "PersistentVolume %s is tenant %s's; "+
			"wait until that one is renamed, or choose another spec.volumeName", live.Name, TenantOf(live))
	}
	planned, err := g.planFor(live)
	if err = cmp.Or(err, g.checkAdoptable(live)); err != nil {
		return err
	}
	if cause, why := g.reduction(live, planned); cause == Moved && !g.facts.Admitted {
		g.out.State, g.out.Moves = Held, true
		return nil
	} else if cause != Open {
		return g.close(live, cause, why, nil)
	}
	unready := g.prepare(&planned, live)
	switch why := g.outdated(live, planned); {
	case len(g.out.Needs) > 0:
		return ErrNotKnown
	case !g.marked(live) && planned.Mount.Handle == "":
		return cmp.Or(unready, ErrNotKnown) // Without the handle, it is not known whether the PV can be adopted.
	case why == "":
		return g.maintain(live, planned, unready)
	case g.marked(live):
		if !leadsTo(live, planned) {
			unready = cmp.Or(unready, g.share.backendInDoubt())
		}
		return g.replace(live, planned, why, cmp.Or(g.checkFormat(live, planned), unready))
	default:
		// Another controller's PV is first adopted as it is, and then replaced like any other.
		return cmp.Or(g.updateInPlace(live, planned), ErrNotKnown)
	}
}

// checkAdoptable keeps a volume from being made or marked for a PV that another owner holds.
func (g *grant) checkAdoptable(live *corev1.PersistentVolume) error {
	if g.marked(live) {
		return nil
	}
	desired := g.desiredVolume(pvValues{volumeName: live.Name})
	desired.Adopt = true // Whether a PV with no owner may be adopted is decided later.
	return g.conflict(desired, live)
}

// maintain updates and repairs a pair that needs no replacing, even while its backend is down.
func (g *grant) maintain(live *corev1.PersistentVolume, planned provider.PlanVolumeResponse, unready error) error {
	claim, err := g.claim(g.claimName)
	if err != nil {
		return err
	}
	s := g.plannedValues(planned)
	s.mount, s.handleSuffix = MountOf(live), live.Annotations[v1alpha1.AnnotationHandleSuffix]
	s.mount.AccessMode, s.size = planned.Mount.AccessMode, g.sizeOf(live)
	if s.mount.Options = planned.Mount.Options; g.marked(live) {
		s.backendID = live.Annotations[v1alpha1.AnnotationBackendID]
	}
	volume := g.desiredVolume(s)
	volume.Adopt = g.recognises(live, planned)
	if err := g.writePair(volume, live, claim); err != nil {
		return err
	}
	if !planned.Existing {
		unready = cmp.Or(g.share.Unreachable, unready)
	}
	if err := cmp.Or(unready, g.bind(live, claim)); err != nil {
		return err
	}
	if fault := status.Explain(g.share.MountFaults.For(s.mount, g.decision.Access == Read)); fault != nil {
		return status.Waitingf(fault.Reason, "%s", fault.Message) // The Backend's next check shows when it is fixed.
	}
	return g.checkSize(live, claim, s.size)
}

// unstageWait is ample for a kubelet to unstage a volume that no pod uses.
const unstageWait = 10 * time.Second

// create makes the PV of a tenant who has none.
//
// A node gives a new pod any mount that it has staged under the same handle, with
// that mount's access. So a PV that follows another gets a handle of its own. Its
// claim is made first: a claim without a PV shows that a suffix is needed, and its UID supplies one.
func (g *grant) create() error {
	planned, err := g.planFor(nil)
	if err != nil {
		return err
	}
	if err := g.prepare(&planned, nil); err != nil {
		return err
	}
	claim, err := g.claim(g.claimName)
	if err != nil {
		return err
	}
	if err := g.deleteUnusableClaims(nil, claim); err != nil {
		return err
	}
	if err := g.checkReserved(); err != nil {
		return err
	}
	if claim == nil && g.facts.Memory.Mounted {
		return g.writeFirst(g.newClaim(closeRecord{}), nil)
	}
	suffix := ""
	if claim != nil && (g.marked(claim) || g.facts.Memory.Mounted) {
		suffix, _, _ = strings.Cut(string(claim.UID), "-")
		if planned, err = g.ask(g.question(nil, suffix)); err != nil {
			return err
		}
		if !strings.Contains(planned.Mount.Handle, suffix) {
			if suffix = ""; g.now.Before(claim.CreationTimestamp.Add(unstageWait)) {
				g.out.RequeueAfter = claim.CreationTimestamp.Add(unstageWait).Sub(g.now)
				return status.Waitingf(v1alpha1.ReasonProgressing,
					"its provider gives the new PV the old handle, so it waits for nodes to unmount the old PV")
			}
		}
	}
	s := g.plannedValues(planned)
	s.handleSuffix, g.out.Memory.Mounted = suffix, false
	s.mount.StorageClass = g.classOf(nil, claim)
	if err := g.writePair(g.desiredVolume(s), nil, claim); err != nil {
		return err
	}
	return g.bind(nil, claim)
}

// deleteUnusableClaims deletes the claims that cannot bind the next PV, since a claim's spec cannot
// change. claim is the one with the wanted name, and old is the closed PV. Either may be nil.
func (g *grant) deleteUnusableClaims(old *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) error {
	for _, stray := range g.strayClaims(old) {
		if stray != claim && stray.Status.Phase != corev1.ClaimBound {
			g.remove(stray, "it is renamed "+g.claimName)
		}
	}
	if claim == nil {
		return nil
	}
	if err := g.conflict(g.desiredClaim(old, claim), claim); err != nil {
		return err
	}
	fits := slices.Contains(claim.Spec.AccessModes, accessMode(g.planned.Mount, g.decision.Access)) &&
		isBlock(claim.Spec.VolumeMode) == g.planned.Mount.Block
	switch {
	case fits && claim.Spec.VolumeName == g.volumeName && claim.DeletionTimestamp == nil:
		return nil
	case !fits && g.decision.Access == Read:
		return g.dropClaim(claim, Demoted, "its PV is gone")
	default:
		return g.dropClaim(claim, Replaced, "its PV is gone")
	}
}

// writePair applies a PV and its claim. live and claim are nil if they are absent.
func (g *grant) writePair(
	volume apply.Desired, live *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim,
) error {
	desired := g.desiredClaim(live, claim)
	if err := cmp.Or(g.conflict(volume, orNil(live)), g.conflict(desired, orNil(claim))); err != nil {
		return err
	}
	g.out.Pair, g.out.Paired = []apply.Desired{volume, desired}, true
	if err := g.write(volume, orNil(live)); err != nil {
		return err
	}
	if claim != nil && claim.DeletionTimestamp != nil {
		return g.waitForClaim(claim.Name, claim, v1alpha1.ReasonReplacementPending,
			"was deleted, and comes back on the same data")
	}
	return g.write(desired, orNil(claim))
}

// write adds the step, if any, that makes live as desired. live is nil if it is absent.
func (g *grant) write(desired apply.Desired, live client.Object) error {
	step := Step{Action: Create, Desired: desired, Live: live}
	if live != nil {
		action, _, err := g.share.Instance.Diff(desired, live)
		if step.Action = Action(action); err != nil || action == apply.None {
			return err
		}
	}
	switch step.Action {
	case Update:
		step.Reason = "the Share or its Backend has changed"
	case Repair:
		step.Reason = "someone else has changed it"
	default:
		step.Access, step.Confirm = g.decision.Access, true
		if g.planned.OneTenant && live == nil && desired.Object.GetNamespace() == "" {
			step.ExclusiveVolume = g.planned.Volume
		}
		step.Reason = fmt.Sprintf("tenant %s may %s volume %s, since %s",
			g.facts.Name, g.decision.Access, g.out.Volume, g.share.Explain(g.facts.Name, g.facts.Tenant))
	}
	g.add(step)
	return nil
}

// conflict returns an error if live exists, is not ours, and cannot be adopted.
func (g *grant) conflict(desired apply.Desired, live client.Object) error {
	if live == nil || g.marked(live) {
		return nil
	}
	_, _, err := g.share.Instance.Diff(desired, live)
	if err != nil && status.Explain(err).Reason == v1alpha1.ReasonConflict {
		return err
	}
	return nil
}

// orNil keeps a nil pointer from becoming an interface that is not nil.
func orNil[T any, P interface {
	*T
	client.Object
}](object P) client.Object {
	if object == nil {
		return nil
	}
	return object
}

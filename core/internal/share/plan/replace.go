package plan

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// replace closes an outdated pair whose replacement takes no access away. The pair stays open
// until the new one can be made and the last running pod begins to terminate.
func (g *grant) replace(
	old *corev1.PersistentVolume, planned provider.PlanVolumeResponse, why string, unready error,
) error {
	claim, err := g.claimOn(old)
	if err != nil {
		return err
	}
	if claim != nil && claim.DeletionTimestamp == nil && apply.Paused(claim) {
		return status.Paused(apply.Describe(claim))
	}
	dryRun := &DryRun{}
	if obstacle := cmp.Or(g.checkNewNames(old), unready, g.checkQuotas(claim, dryRun)); obstacle != nil {
		return ErrReplacementBlocked(obstacle)
	}
	name := g.claimNameOf(old)
	pods, err := g.podsOn(name)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(pods, func(pod Pod) bool { return pod.Holds() && !pod.Terminating && !pod.disposable() }) {
		return g.errHeldByPods(pods, name, v1alpha1.ReasonReplacementPending, "is replaced because "+why)
	}
	var request closeRecord
	if claim != nil {
		request.Request = claim.Spec.Resources.Requests.Storage()
	}
	dryRun.Objects = []apply.Desired{g.desiredVolume(g.plannedValues(planned)), g.newClaim(request)}
	return g.close(old, Replaced, why, dryRun)
}

// ErrReplacementBlocked explains why a replacement has not begun.
func ErrReplacementBlocked(obstacle error) error {
	if errors.Is(obstacle, ErrNotKnown) {
		return obstacle
	}
	problem := status.Explain(obstacle)
	problem.Message += "; the old claim is kept meanwhile"
	return problem
}

// checkNewNames keeps a pair from being given up for a name that is taken.
func (g *grant) checkNewNames(old *corev1.PersistentVolume) error {
	volume, err := g.volume(g.volumeName)
	if volume != nil && !g.isOwn(volume) {
		return status.Failedf(v1alpha1.ReasonConflict,
			"PersistentVolume %s exists and is not this tenant's; choose another name, or remove it", g.volumeName)
	}
	claim, claimErr := g.claim(g.claimName)
	if claim != nil {
		claimErr = g.conflict(g.desiredClaim(old, claim), claim)
	}
	return cmp.Or(err, claimErr, g.checkReserved())
}

// finishReplacement removes a closed pair, and makes the claim of the next one. The old PV is
// deleted last, since its marks are the only record that a replacement is under way.
func (g *grant) finishReplacement(old *corev1.PersistentVolume) error {
	var planned provider.PlanVolumeResponse
	obstacle := g.checkServable()
	if obstacle == nil {
		planned, obstacle = g.planFor(old)
	}
	// Whatever closed this PV, the next one may lead to other data only once the brake admits that.
	change, _ := g.reduction(old, planned)
	held := obstacle == nil && change == Moved && awaitsBrake(old) && !g.facts.Admitted
	cause, why := g.closedFor(old, planned, obstacle == nil && !held)
	closed, claim, err := g.keepClosed(old, cause, why, nil)
	if err != nil || closed != old {
		return cmp.Or(err, ErrNotKnown)
	}
	if held {
		if g.out.State, g.out.Moves = Held, true; g.demoted(old) {
			return g.updateInPlace(old, planned)
		}
		return nil
	}
	if obstacle == nil {
		obstacle = g.prepare(&planned, old)
		obstacle = cmp.Or(g.checkFormat(old, planned), obstacle)
		if g.demoted(old) {
			obstacle = cmp.Or(g.updateInPlace(old, planned), obstacle)
		}
	}
	waiting := g.waitForClaim(g.claimNameOf(old), claim, v1alpha1.ReasonReplacementPending, "is replaced because "+why)
	if waiting == nil && errors.Is(obstacle, errNoReaders) {
		g.remove(old, why) // No new PV follows, and this one would block the volume's next writer.
	}
	if err := cmp.Or(waiting, obstacle); err != nil {
		return err
	}
	if err := g.checkNewNames(old); err != nil {
		return err
	}
	next := g.facts.Claims[g.claimName]
	if err := g.deleteUnusableClaims(old, next); err != nil {
		return err
	}
	if next == nil {
		return g.writeFirst(g.newClaim(closeRecordOf(old)), nil)
	}
	// Without the old PV, only its marks show that the new claim is ours.
	if !g.marked(next) {
		return g.writeFirst(g.desiredClaim(old, next), next)
	}
	g.remove(old, why)
	return errVolumeGoing()
}

// closedFor returns the present cause and reason for a closed PV. A claim's deletion cannot be
// undone, so the pair is replaced even if the access has been given back.
func (g *grant) closedFor(
	old *corev1.PersistentVolume, planned provider.PlanVolumeResponse, known bool,
) (Cause, string) {
	const restored = "it was closed, and must be made anew"
	switch cause := CauseOf(old); {
	case g.demoted(old):
		return Demoted, g.accessChange(old)
	case known:
		if cause, why := g.reduction(old, planned); cause != Open {
			return cause, why
		}
		return Replaced, cmp.Or(g.outdated(old, planned), restored)
	default:
		return cause, restored
	}
}

// updateInPlace puts our marks on a PV that is to be replaced, and keeps its source. If the tenant may no
// longer write, it also makes new mounts read-only, which matters where the admission policy is missing.
func (g *grant) updateInPlace(live *corev1.PersistentVolume, planned provider.PlanVolumeResponse) error {
	s, same := g.plannedValues(planned), leadsTo(live, planned)
	s.volumeName, s.mount, s.sourceAccess, s.access = live.Name, MountOf(live), AccessOf(live), AccessOf(live)
	s.claimName, s.handleSuffix = g.claimNameOf(live), live.Annotations[v1alpha1.AnnotationHandleSuffix]
	if marks := live.Annotations; !same || g.marked(live) {
		s.backend, s.backendID = marks[v1alpha1.AnnotationBackend], marks[v1alpha1.AnnotationBackendID]
		s.volume, s.path = marks[v1alpha1.AnnotationVolume], marks[v1alpha1.AnnotationPath]
		s.volumeID, s.volumeContext = recordedID(live).ID, recordedID(live).Context
	}
	if _, sized := sizedFor(live); sized {
		s.size = statedSize(live)
	}
	if g.demoted(live) {
		writer, err := g.ask(Question{Access: Write})
		if err != nil {
			return err
		}
		// The options that make a mount read-only are those that only a reader gets.
		s.access, s.mount.AccessMode, s.mount.Options = Read, planned.Mount.AccessMode, slices.Clone(s.mount.Options)
		for _, option := range planned.Mount.Options {
			if !slices.Contains(writer.Mount.Options, option) && !slices.Contains(s.mount.Options, option) {
				s.mount.Options = append(s.mount.Options, option)
			}
		}
		if same {
			s.mount.Options = planned.Mount.Options
		}
	}
	desired := g.desiredVolume(s)
	desired.Adopt = g.share.Share.Spec.Adopt && g.recognises(live, planned)
	return g.write(desired, live)
}

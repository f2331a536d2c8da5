package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// ShareMissing is the [CurrentAccess.Pending] of a PV that has outlived its Share.
const ShareMissing = "ShareMissing"

// Granted returns a decision as people read it: "read", "write", "none" or "unknown".
func (d Decision) Granted() string {
	if d.Access != d.AtMost {
		return "unknown"
	}
	return cmp.Or(string(d.Access), "none")
}

// AccessFacts is what is known of a PV that has a Share's marks.
type AccessFacts struct {
	Volume *corev1.PersistentVolume
	// Claim is the one that the PV's claimRef names, or nil if that is absent.
	Claim *corev1.PersistentVolumeClaim
	// ListPods returns the pods of the claim's namespace. It is called only if they matter.
	ListPods func() ([]Pod, error)

	// ShareMissing says that the Share does not exist. The fields below are then zero.
	ShareMissing bool
	Decision     Decision
	// Steps are those that are left for the grant, and BlockedBy is the reason why they wait, if they do.
	Steps     []Step
	BlockedBy string
}

// CurrentAccess says whether a PV gives access now, and why that is going to change.
type CurrentAccess struct {
	// Reachable is false for a PV that gives no access, as while a quota refuses its claim.
	Reachable bool
	// Pending is WithdrawalPending, RemovalHeld, ReplacementPending, Paused, [ShareMissing] or "".
	Pending string
	// Pods hold a claim that has gone or has something pending.
	Pods []string
}

// CurrentAccess judges the PV.
func (f AccessFacts) CurrentAccess() (CurrentAccess, error) {
	access := CurrentAccess{Pending: f.pending()}
	claimed := f.Claim != nil && f.Claim.Spec.VolumeName == f.Volume.Name
	if claimed && access.Pending == "" {
		return CurrentAccess{Reachable: true}, nil
	}
	pods, err := f.ListPods()
	if err != nil {
		return CurrentAccess{}, err
	}
	ref := cmp.Or(f.Volume.Spec.ClaimRef, &corev1.ObjectReference{})
	for _, pod := range pods {
		if pod.Holds() && slices.Contains(pod.Claims, ref.Name) {
			access.Pods = append(access.Pods, pod.Name)
		}
	}
	switch wasBound := ref.UID != ""; {
	case claimed:
		access.Reachable = true
	case wasBound: // A pod keeps its mount when the claim goes.
		access.Reachable = len(access.Pods) > 0
	default: // The tenant could make a claim for it, which matters once it has no grant.
		access.Reachable = f.Decision.AtMost == None
	}
	return access, nil
}

func (f AccessFacts) pending() string {
	closing := f.Volume.DeletionTimestamp != nil || CauseOf(f.Volume) != Open ||
		slices.ContainsFunc(f.Steps, func(step Step) bool { return step.Action == Close })
	// A predecessor's PV that leads to other data than its Share does has no mark for the volume.
	asGranted := f.Decision.Access == AccessOf(f.Volume) && f.Volume.Annotations[v1alpha1.AnnotationVolume] != ""
	switch {
	case f.ShareMissing:
		return ShareMissing
	case f.Decision.Access != f.Decision.AtMost:
		return ""
	case f.BlockedBy == v1alpha1.ReasonRemovalHeld, f.BlockedBy == v1alpha1.ReasonReplacementPending:
		return f.BlockedBy
	case asGranted && !closing:
		return ""
	case f.BlockedBy == v1alpha1.ReasonPaused:
		return f.BlockedBy
	case f.Decision.Access != None:
		return v1alpha1.ReasonReplacementPending
	default:
		return v1alpha1.ReasonWithdrawalPending
	}
}

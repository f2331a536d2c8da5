package plan

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/pv"
	"github.com/orlop-storage/orlop/core/provider"
)

func (g *grant) demoted(live *corev1.PersistentVolume) bool {
	return g.decision.AtMost == Read && AccessOf(live) == Write
}

func (g *grant) accessChange(live *corev1.PersistentVolume) string {
	return fmt.Sprintf("its access changes from %s to %s", AccessOf(live), g.decision.AtMost)
}

// reduction returns a cause and a reason if one of our PVs reaches data that the planned one does not.
func (g *grant) reduction(live *corev1.PersistentVolume, planned provider.PlanVolumeResponse) (Cause, string) {
	if !g.marked(live) {
		return Open, ""
	}
	return g.share.Relocation(live, planned.Volume, planned.Path)
}

// Relocation compares where a PV leads with a volume and folder of the Share's. It returns Moved or
// Narrowed, and why, or Open if they are the same data or more of it.
func (s *Share) Relocation(live *corev1.PersistentVolume, toVolume, toPath string) (Cause, string) {
	volume, path := live.Annotations[v1alpha1.AnnotationVolume], live.Annotations[v1alpha1.AnnotationPath]
	from, to := s.BackendIDOf(live), s.BackendID
	switch {
	case volume == "":
		return Open, ""
	case from != "" && to != "" && from != to:
		return Moved, fmt.Sprintf("its backend changes from %s to %s", from, to)
	case volume != toVolume:
		return Moved, fmt.Sprintf("its volume changes from %s to %s", volume, toVolume)
	case within(path, toPath):
		return Open, ""
	case within(toPath, path):
		return Narrowed, fmt.Sprintf("its folder narrows from /%s to /%s", path, toPath)
	default:
		return Moved, fmt.Sprintf("its folder changes from /%s to /%s", path, toPath)
	}
}

func within(path, folder string) bool { return folder == "" || strings.HasPrefix(path+"/", folder+"/") }

// outdated says why a PV cannot be changed in place, or returns "".
func (g *grant) outdated(live *corev1.PersistentVolume, planned provider.PlanVolumeResponse) string {
	switch {
	case AccessOf(live) != g.decision.Access:
		return g.accessChange(live)
	case !leadsTo(live, planned):
		return "its source or credential has changed"
	case g.modesDiffer(live, planned.Mount):
		return "its access mode, volume mode or node affinity has changed"
	case live.DeletionTimestamp != nil:
		return "its PV was deleted"
	case live.Name != g.volumeName:
		return "its PV is renamed " + g.volumeName
	case g.claimNameOf(live) != g.claimName:
		return "it is renamed " + g.claimName
	default:
		return ""
	}
}

// established reports whether the tenant's PV, with our marks or without, already leads to the
// planned volume. live may be nil.
func (g *grant) established(live *corev1.PersistentVolume, planned provider.PlanVolumeResponse) bool {
	if live == nil || !pv.HasMount(live) {
		return false
	}
	if marks := live.Annotations; g.marked(live) && marks[v1alpha1.AnnotationVolume] == planned.Volume {
		if from := g.share.BackendIDOf(live); from != "" && g.share.BackendID != "" {
			return from == g.share.BackendID
		}
		return marks[v1alpha1.AnnotationBackend] == g.share.Backend.Name
	}
	return g.recognises(live, planned) && leadsTo(live, planned)
}

// recognises reports whether a PV was made for this claim and driver.
func (g *grant) recognises(live *corev1.PersistentVolume, planned provider.PlanVolumeResponse) bool {
	ref := live.Spec.ClaimRef
	return ref != nil && ref.Namespace == g.facts.Name && ref.Name == g.claimName &&
		pv.MountOf(live).Driver == planned.Mount.Driver
}

// leadsTo reports whether a PV leads to the planned data with the planned credential.
func leadsTo(live *corev1.PersistentVolume, planned provider.PlanVolumeResponse) bool {
	volume, marked := live.Annotations[v1alpha1.AnnotationVolume]
	if marked && (volume != planned.Volume || live.Annotations[v1alpha1.AnnotationPath] != planned.Path) {
		return false
	}
	if planned.Current != provider.VerdictNone {
		return planned.Current == provider.VerdictSame
	}
	have, want := MountOf(live), planned.Mount
	// A handle may be unknown yet, or come from an older plugin, which ignores the suffix.
	handleKnown := want.Handle != "" && strings.Contains(want.Handle, live.Annotations[v1alpha1.AnnotationHandleSuffix])
	return have.Driver == want.Driver && have.FSType == want.FSType && maps.Equal(have.Attributes, want.Attributes) &&
		(!handleKnown || have.Handle == want.Handle) && have.NodeStageSecret == want.NodeStageSecret &&
		have.NodePublishSecret == want.NodePublishSecret &&
		have.ControllerPublishSecret == want.ControllerPublishSecret &&
		// An adopted PV may name Secrets that the plan does not need.
		cmp.Or(want.ControllerExpandSecret, have.ControllerExpandSecret) == have.ControllerExpandSecret &&
		cmp.Or(want.NodeExpandSecret, have.NodeExpandSecret) == have.NodeExpandSecret
}

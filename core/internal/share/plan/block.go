package plan

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

var errNoReaders error = provider.Invalidf("spec.readers",
	"the Share's volumes cannot be mounted read-only; make the tenant a writer, or remove it")

// recordedID returns the volume id and context in the annotations of a PV, which may be nil.
func recordedID(volume *corev1.PersistentVolume) OrderResult {
	if volume == nil {
		return OrderResult{}
	}
	marks := volume.Annotations
	return OrderResult{ID: marks[v1alpha1.AnnotationVolumeID], Context: marks[v1alpha1.AnnotationVolumeContext]}
}

func (g *grant) question(current *corev1.PersistentVolume, handleSuffix string) Question {
	question := Question{Access: g.decision.Access, Current: current, HandleSuffix: handleSuffix}
	if g.assigned {
		question.VolumeID, question.VolumeContext = g.made.ID, g.made.Context
	}
	return question
}

// planWithVolumeID asks the provider again once the volume's id is known, if the handle depends on it.
// live is the tenant's PV. onVolume is the same PV if it leads to the planned volume, and else nil.
// While the backend has not answered, the id comes from that PV's annotations.
func (g *grant) planWithVolumeID(
	planned *provider.PlanVolumeResponse, live, onVolume *corev1.PersistentVolume, unready error,
) error {
	if unready != nil || g.made.ID == "" {
		recorded := recordedID(onVolume)
		g.made.ID, g.made.Context = recorded.ID, recorded.Context
	}
	if !g.assigned || unready != nil && g.made.ID == "" {
		return nil
	}
	complete, err := g.ask(g.question(live, ""))
	switch {
	case err != nil:
		return err
	case complete.Volume != planned.Volume:
		return ErrUnsteady("volume")
	case complete.Mount.Handle == "" && onVolume == nil:
		return provider.Errorf(provider.CodeInternal,
			"the provider gave volume %s neither a handle nor an id, which is a bug in it", planned.Volume)
	}
	*planned, g.planned = complete, complete
	return nil
}

// ErrUnsteady stops a grant whose provider gives different answers to the same question. The
// message leaves the answers out, or each would cause a status write.
func ErrUnsteady(what string) error {
	return &status.Problem{Reason: v1alpha1.ReasonPlanUnsteady, RetryAfter: status.SlowRetry,
		Message: "the provider plans another " + what + " each time that it is asked, which is a bug in it; " +
			"nothing is made or replaced until it is mended, and Orlop restarted"}
}

// checkExclusive refuses a second PV on a volume that allows only one.
func (g *grant) checkExclusive(planned provider.PlanVolumeResponse) error {
	if !planned.OneTenant {
		return nil
	}
	named, err := lookUp(g, g.facts.Users, planned.Volume, Need{Kind: NeedUsers, Name: planned.Volume})
	handle := planned.Mount.Handle
	handled, handleErr := lookUp(g, g.facts.Users, handle, Need{Kind: NeedUsers, Name: handle})
	for _, user := range slices.Concat(named, handled) {
		// A volume of this name at another backend has another id.
		id, backend := recordedID(user).ID, user.Annotations[v1alpha1.AnnotationBackend]
		elsewhere := id != "" && g.made.ID != "" && id != g.made.ID && backend != g.share.Backend.Name
		if !g.competes(user) || elsewhere {
			continue
		}
		return status.Waitingf(v1alpha1.ReasonConflict,
			"volume %s takes only one claim, and PersistentVolume %s has it; "+
				"give it to one tenant, or set spec.perTenant", planned.Volume, user.Name)
	}
	return cmp.Or(err, handleErr)
}

// competes reports whether a PV that may lead to the planned volume is someone else's, and has the same driver.
func (g *grant) competes(user *corev1.PersistentVolume) bool {
	return !g.isOwn(user) && user.Name != g.volumeName && user.Spec.CSI.Driver == g.planned.Mount.Driver
}

// checkFormat keeps a node from formatting a raw device that holds data, or mounting
// one file system as another.
func (g *grant) checkFormat(old *corev1.PersistentVolume, planned provider.PlanVolumeResponse) error {
	if !g.established(old, planned) {
		return nil
	}
	return keepsFormat(MountOf(old), planned)
}

// checkFormerFormat is [grant.checkFormat] for a volume whose PV has gone. A volume that has
// been made again since then has another id and is empty, so any format will do.
func (g *grant) checkFormerFormat(planned provider.PlanVolumeResponse) error {
	former := g.knownVolume(planned.Volume)
	anew := former.ID != "" && g.made.ID != "" && g.made.ID != Unknown && g.made.ID != former.ID
	if former.Name == "" || anew {
		return nil
	}
	return keepsFormat(provider.Mount{Block: former.Block, FSType: former.FSType}, planned)
}

func keepsFormat(have provider.Mount, planned provider.PlanVolumeResponse) error {
	describe := func(mount provider.Mount) string {
		if mount.Block {
			return "a raw device"
		}
		return cmp.Or(mount.FSType, "a file system")
	}
	want := planned.Mount
	retyped := planned.OneTenant && have.FSType != "" && want.FSType != "" && have.FSType != want.FSType
	if (have.Block == want.Block && !retyped) || want.Handle == "" {
		return nil
	}
	return provider.Invalidf("spec.parameters", "volume %s holds %s, and cannot become %s; undo the change",
		planned.Volume, describe(have), describe(want))
}

// modesDiffer compares access mode, volume mode and node affinity, which a provider's verdict
// does not cover. An adopted PV may have more access modes than the plan needs.
func (g *grant) modesDiffer(live *corev1.PersistentVolume, want provider.Mount) bool {
	if want.Handle == "" {
		return false
	}
	have := MountOf(live)
	modeMatters := want.AccessMode != "" || g.marked(live) && have.AccessMode != ""
	lacksMode := modeMatters && !slices.Contains(live.Spec.AccessModes, accessMode(want, g.decision.Access))
	otherNodes := len(want.NodeAffinity) > 0 && !reflect.DeepEqual(have.NodeAffinity, want.NodeAffinity)
	return lacksMode || otherNodes || have.Block != want.Block
}

// classOf returns the StorageClass of a PV and its claim, either of which may be nil. A claim's
// class cannot change, so only a new pair gets the planned one.
func (g *grant) classOf(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) string {
	switch {
	case claim != nil && claim.Spec.StorageClassName != nil:
		return *claim.Spec.StorageClassName
	case claim != nil:
		return ""
	case volume != nil:
		return volume.Spec.StorageClassName
	default:
		return g.planned.Mount.StorageClass
	}
}

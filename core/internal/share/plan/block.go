package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

var errNoReaders error = provider.Invalidf("spec.readers",
	"the Share's volumes cannot be mounted read-only; make the tenant a writer, or remove it")

// recorded returns what a PV, which may be nil, says of its volume's id.
func recorded(volume *corev1.PersistentVolume) OrderResult {
	if volume == nil {
		return OrderResult{}
	}
	marks := volume.Annotations
	return OrderResult{ID: marks[v1alpha1.AnnotationVolumeID], Context: marks[v1alpha1.AnnotationVolumeContext]}
}

func (g *grant) question(current *corev1.PersistentVolume, handleSuffix string) Question {
	question := Question{Access: g.ruling.Access, Current: current, HandleSuffix: handleSuffix}
	if g.assigned {
		question.VolumeID, question.VolumeContext = g.made.ID, g.made.Context
	}
	return question
}

// complete fills in a plan that waited for the volume's id. live is the tenant's PV, and
// on the same if it leads to the volume. Its record stands in for a backend that is silent.
func (g *grant) complete(planned *provider.PlanVolumeResponse, live, on *corev1.PersistentVolume, unready error) error {
	if unready != nil || g.made.ID == "" {
		g.made.ID, g.made.Context = recorded(on).ID, recorded(on).Context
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
	case complete.Mount.Handle == "" && on == nil:
		return provider.Errorf(provider.CodeInternal,
			"the provider gave volume %s neither a handle nor an id, which is a bug in it", planned.Volume)
	}
	*planned, g.planned = complete, complete
	return nil
}

// ErrUnsteady stops a grant whose plan changes though nothing else does. It
// leaves the values out, or status would change with each.
func ErrUnsteady(what string) error {
	return &status.Problem{Reason: v1alpha1.ReasonPlanUnsteady, RetryAfter: status.SlowRetry,
		Message: "the provider plans another " + what + " each time that it is asked, which is a bug in it; " +
			"nothing is made or replaced until it is mended, and Orlop restarted"}
}

// checkSole refuses a second PV on a volume that takes only one.
func (g *grant) checkSole(planned provider.PlanVolumeResponse) error {
	if !planned.OneTenant {
		return nil
	}
	named, err := lookUp(g, g.facts.Users, planned.Volume, Need{Kind: NeedUsers, Name: planned.Volume})
	handle := planned.Mount.Handle
	handled, handleErr := lookUp(g, g.facts.Users, handle, Need{Kind: NeedUsers, Name: handle})
	for _, user := range slices.Concat(named, handled) {
		// A volume of this name at another backend has another id.
		id, backend := recorded(user).ID, user.Annotations[v1alpha1.AnnotationBackend]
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

// competes reports whether a PV that mentions the planned volume is another's, with the same driver.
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

// checkFormerFormat is [grant.checkFormat] for a volume whose PV has gone. One that
// has been made anew since then has another id, and holds nothing.
func (g *grant) checkFormerFormat(planned provider.PlanVolumeResponse) error {
	former := g.former(planned.Volume)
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

// modesDiffer compares what a provider's verdict does not cover. A predecessor's PV
// may have more than the plan needs.
func (g *grant) modesDiffer(live *corev1.PersistentVolume, want provider.Mount) bool {
	if want.Handle == "" {
		return false
	}
	have := MountOf(live)
	stated := want.AccessMode != "" || g.marked(live) && have.AccessMode != ""
	return stated && !slices.Contains(live.Spec.AccessModes, accessMode(want, g.ruling.Access)) ||
		have.Block != want.Block || len(want.NodeAffinity) > 0 &&
		!reflect.DeepEqual(have.NodeAffinity, want.NodeAffinity)
}

// classOf returns the StorageClass of a pair, either half of which may be nil. A
// claim's cannot change, so only a new pair gets the planned one.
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

func accessMode(mount provider.Mount, access Access) corev1.PersistentVolumeAccessMode {
	switch {
	case mount.AccessMode != "":
		return corev1.PersistentVolumeAccessMode(mount.AccessMode)
	case access == Read:
		return corev1.ReadOnlyMany
	default:
		return corev1.ReadWriteMany
	}
}

// singleNodeMode returns a PV's access mode, unless that is one of the defaults.
func singleNodeMode(volume *corev1.PersistentVolume) provider.AccessMode {
	modes := volume.Spec.AccessModes
	if len(modes) == 1 && (modes[0] == corev1.ReadWriteOnce || modes[0] == corev1.ReadWriteOncePod) {
		return provider.AccessMode(modes[0])
	}
	return ""
}

func isBlock(mode *corev1.PersistentVolumeMode) bool {
	return mode != nil && *mode == corev1.PersistentVolumeBlock
}

// volumeSpec begins a PV's spec with the fields that most mounts leave unset.
func volumeSpec(mount provider.Mount) *corev1ac.PersistentVolumeSpecApplyConfiguration {
	spec := corev1ac.PersistentVolumeSpec()
	if mount.Block {
		spec.WithVolumeMode(corev1.PersistentVolumeBlock)
	}
	if mount.StorageClass != "" {
		spec.WithStorageClassName(mount.StorageClass)
	}
	if len(mount.NodeAffinity) == 0 {
		return spec
	}
	required := corev1ac.NodeSelector()
	for _, nodes := range mount.NodeAffinity {
		term := corev1ac.NodeSelectorTerm()
		for _, key := range slices.Sorted(maps.Keys(nodes.Labels)) {
			term.WithMatchExpressions(corev1ac.NodeSelectorRequirement().
				WithKey(key).WithOperator(corev1.NodeSelectorOpIn).WithValues(nodes.Labels[key]))
		}
		required.WithNodeSelectorTerms(term)
	}
	return spec.WithNodeAffinity(corev1ac.VolumeNodeAffinity().WithRequired(required))
}

func claimSpec(mount provider.Mount) *corev1ac.PersistentVolumeClaimSpecApplyConfiguration {
	spec := corev1ac.PersistentVolumeClaimSpec().WithStorageClassName(mount.StorageClass) // unset would get the default
	if mount.Block {
		spec.WithVolumeMode(corev1.PersistentVolumeBlock)
	}
	return spec
}

// nodesOf returns nil for an affinity that [volumeSpec] would not have written.
func nodesOf(affinity *corev1.VolumeNodeAffinity) (all []provider.Nodes) {
	if affinity == nil || affinity.Required == nil {
		return nil
	}
	for _, term := range affinity.Required.NodeSelectorTerms {
		nodes, last := provider.Nodes{Labels: map[string]string{}}, ""
		for _, match := range term.MatchExpressions {
			if match.Operator != corev1.NodeSelectorOpIn || len(match.Values) != 1 || match.Key <= last {
				return nil
			}
			nodes.Labels[match.Key], last = match.Values[0], match.Key
		}
		if all = append(all, nodes); len(term.MatchFields) > 0 {
			return nil
		}
	}
	return all
}

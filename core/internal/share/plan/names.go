package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// PairMember is a PV or a claim with the marks of a Share that exists.
type PairMember struct {
	Object client.Object
	Owner  *Terms
}

// PartnerOf returns the claim that a PV names, or the PV that a claim does.
func PartnerOf(object client.Object) (partner types.NamespacedName) {
	switch object := object.(type) {
	case *corev1.PersistentVolumeClaim:
		partner.Name = object.Spec.VolumeName
	case *corev1.PersistentVolume:
		if ref := object.Spec.ClaimRef; ref != nil {
			partner.Namespace, partner.Name = ref.Namespace, ref.Name
		}
	}
	return partner
}

// reservesPartner reports whether the member's Share will make the pair's other object again.
func (m PairMember) reservesPartner() bool {
	if volume, isVolume := m.Object.(*corev1.PersistentVolume); isVolume {
		return CauseOf(volume) != Withdrawn &&
			(m.Owner.Share.Spec.OnRequest || m.Owner.ClaimName(TenantOf(volume)) == PartnerOf(volume).Name)
	}
	return m.Object.GetDeletionTimestamp() == nil &&
		m.Owner.VolumeName(m.Object.GetNamespace()) == PartnerOf(m.Object).Name
}

// checkReserved keeps a grant from taking a name while another Share repairs or replaces
// the object that had it. The tenant's claim would come back on other data.
func (g *grant) checkReserved() error {
	if g.facts.PairMembers == nil {
		return g.need(Need{Kind: NeedPairMembers})
	}
	for _, member := range *g.facts.PairMembers {
		name := PartnerOf(member.Object)
		isOurs := func(other PairMember) bool { return PartnerOf(other.Object) == name && g.marked(other.Object) }
		if !member.reservesPartner() || slices.ContainsFunc(*g.facts.PairMembers, isOurs) {
			continue
		}
		what := "PersistentVolumeClaim " + name.String()
		if name.Namespace == "" {
			what = "PersistentVolume " + name.Name
		}
		return status.Failedf(v1alpha1.ReasonConflict,
			"%s belongs to %s, which is to make it anew; choose another name", what, member.Owner.Owner())
	}
	return nil
}

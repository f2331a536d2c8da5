package plan

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// maxKnownVolumes bounds status, as the API's comment states.
const maxKnownVolumes = 2000

// Known remembers the ids and formats that a Share's PVs recorded, for when those PVs have gone.
// It is newer than the Share's status, and is never changed in place.
type Known map[VolumeID]v1alpha1.KnownVolume

func idOfKnown(volume v1alpha1.KnownVolume) VolumeID {
	return VolumeID{BackendID: volume.BackendID, Volume: volume.Name}
}

// With returns k with the volume of one of the Share's PVs added, if that has an id or a format.
func (k Known) With(share *Share, volume *corev1.PersistentVolume) Known {
	if volume.Spec.CSI == nil {
		return k
	}
	next := v1alpha1.KnownVolume{
		Name: volume.Annotations[v1alpha1.AnnotationVolume], BackendID: share.BackendIDOf(volume),
		ID: recordedID(volume).ID, Block: isBlock(volume.Spec.VolumeMode), FSType: volume.Spec.CSI.FSType,
	}
	formatted := next.Block || next.FSType != "" && singleNodeMode(volume) != ""
	if next.ID == "" && !formatted || next.Name == "" || next.BackendID == "" || k[idOfKnown(next)] == next {
		return k
	}
	all := Known{}
	maps.Copy(all, k)
	all[idOfKnown(next)] = next
	return all
}

// MergeInto returns status.volumes brought up to date. If the list is full, it is the new volumes that are left out.
func (k Known) MergeInto(reported []v1alpha1.KnownVolume) (all []v1alpha1.KnownVolume) {
	rest := maps.Clone(k)
	for _, volume := range reported {
		all = append(all, cmp.Or(k[idOfKnown(volume)], volume))
		delete(rest, idOfKnown(volume))
	}
	all = append(all, slices.SortedFunc(maps.Values(rest), func(a, b v1alpha1.KnownVolume) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.BackendID, b.BackendID))
	})...)
	return all[:min(len(all), maxKnownVolumes)]
}

// IDs returns, by name, the ids of the Share's volumes on its present backend.
func (k Known) IDs(share *Share) map[string]string {
	ids := map[string]string{}
	for _, volume := range slices.AppendSeq(slices.Clone(share.Share.Status.Volumes), maps.Values(k)) {
		if volume.BackendID == share.BackendID {
			ids[volume.Name] = volume.ID
		}
	}
	return ids
}

// knownVolume returns what an earlier PV recorded about a volume, or the zero value.
func (g *grant) knownVolume(name string) v1alpha1.KnownVolume {
	id := VolumeID{BackendID: g.share.BackendID, Volume: name}
	if volume, found := g.facts.Known[id]; found {
		return volume
	}
	for _, volume := range g.share.Share.Status.Volumes {
		if idOfKnown(volume) == id {
			return volume
		}
	}
	return v1alpha1.KnownVolume{}
}

package model

import (
	"slices"
	"strings"
	"time"
)

// volume is what is known of the data in a container, or in a volume on the array.
type volume struct {
	// contents are the names of its blobs. A volume on the array has its UID for content.
	contents []string
	// maker is the ID of the Share under which the first of them was stored. A later Share did not make the
	// volume, and so may not delete it, unless inherited says that it has taken over a delayed deletion.
	maker     int
	inherited bool
	// deletable says that a user has asked for its deletion. If that is delayed, dueAt is the earliest time.
	deletable bool
	dueAt     time.Time
	// rescued says that a Share has led to it since before dueAt, which cancels the deletion.
	rescued bool
}

func (m *Model) volume(name string) *volume {
	if m.volumes[name] == nil {
		m.volumes[name] = &volume{}
	}
	return m.volumes[name]
}

// Stored records what a tenant has written through the Share with that ID, or through none.
func (m *Model) Stored(name, content string, shareID int) {
	defer m.lock()()
	v := m.volume(name)
	if len(v.contents) == 0 {
		v.maker = shareID
	}
	if !slices.Contains(v.contents, content) {
		v.contents = append(v.contents, content)
	}
	v.deletable = false
}

// Deleting records that a user is about to delete a Share, whose volumes those tenants may have had.
func (m *Model) Deleting(share Share, tenants []string) {
	defer m.lock()()
	for _, tenant := range tenants {
		switch v := m.volume(share.volumeOf(tenant)); {
		case !share.DeleteData || len(v.contents) > 0 && v.maker != share.ID && !v.inherited:
		case share.DeletionDelay > nearDeadline:
			v.inherited = true
		default:
			// An earlier Share's deletion may still be pending, and be due sooner.
			if due := m.upToDate.Add(share.DeletionDelay); !v.deletable || due.Before(v.dueAt) {
				v.dueAt = due
			}
			v.contents, v.deletable, v.rescued = nil, true, false
			v.inherited = v.inherited || share.DeletionDelay > 0
		}
	}
}

func (m *Model) isLedTo(name string) bool {
	for _, share := range m.desired.Shares {
		if share.leadsTo(name) {
			return true
		}
	}
	return false
}

// noteRescuers is called once the cluster has the desired state.
func (m *Model) noteRescuers() {
	for name, v := range m.volumes {
		v.rescued = v.rescued || v.deletable && m.upToDate.Before(v.dueAt) && m.isLedTo(name)
	}
}

// forgetRescuers allows for a Share that Orlop may never have seen lead to the volume.
func (m *Model) forgetRescuers() {
	for name, v := range m.volumes {
		v.rescued = v.rescued && m.isLedTo(name)
	}
}

// VolumeDeleted judges the deletion of a volume.
func (m *Model) VolumeDeleted(name string) {
	defer m.lock()()
	switch v := m.volume(name); {
	case !v.deletable:
		m.violate(ErrDataLost, "volume %s was deleted, which nobody asked for", name)
	case m.upToDate.Before(v.dueAt):
		m.violate(ErrDataLost, "volume %s was deleted %s before its delay was over", name, v.dueAt.Sub(m.upToDate))
	case v.rescued:
		m.violate(ErrDataLost, "volume %s was deleted, though a Share led to it before its delay was over", name)
	case v.inherited:
		m.counts["volumes deleted after a delay"]++
	default:
		m.counts["volumes deleted at once"]++
	}
}

// Erased records that an administrator has deleted a volume that nobody uses.
func (m *Model) Erased(name string) {
	defer m.lock()()
	delete(m.volumes, name)
}

// Disk is a volume on the array. Its name is that of its Share, a hyphen and its tenant.
type Disk struct {
	Name string
	GiB  int
}

// SawDisks judges the array's volumes. It makes and grows them by commands that are not safe to repeat.
func (m *Model) SawDisks(disks []Disk) {
	defer m.lock()()
	seen := map[string]bool{}
	for _, disk := range disks {
		share, _, _ := strings.Cut(disk.Name, "-")
		switch {
		case seen[disk.Name]:
			m.violate(ErrNotWanted, "a second volume %s", disk.Name)
		case disk.GiB > m.largestGiB[share]:
			m.violate(ErrNotWanted, "volume %s has %d GiB, and was to have %d",
				disk.Name, disk.GiB, m.largestGiB[share])
		}
		seen[disk.Name] = true
	}
}

// CheckData compares what the backends hold, by volume, with what was stored. Every PV's volume must exist too.
func (m *Model) CheckData(held map[string][]string) error {
	defer m.lock()()
	var found []string
	for name, v := range m.volumes {
		for _, content := range v.contents {
			if !slices.Contains(held[name], content) {
				found = append(found, name+"/"+content+" is missing")
			}
		}
	}
	for _, object := range m.objects {
		if _, exists := held[object.Access.Volume]; object.Kind == PV && !exists {
			found = append(found, object.String()+" leads to volume "+object.Access.Volume+", which is missing")
		}
	}
	return failure(ErrDataLost, found)
}

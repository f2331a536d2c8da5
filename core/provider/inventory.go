package provider

import (
	"context"
	"slices"
	"strings"
)

// VolumeLister is a [VolumeProvisioner] that can say which volumes a backend has.
type VolumeLister interface {
	// ListVolumes reads the backend afresh, and changes nothing. It lists the
	// volumes that Orlop did not make as well, and none that is deleted.
	ListVolumes(ctx context.Context, req ListVolumesRequest) (ListVolumesResponse, error)
}

// ListVolumesRequest is the argument of [VolumeLister.ListVolumes].
type ListVolumesRequest struct {
	Backend Backend
}

// ListVolumesResponse has each volume once, in any order.
type ListVolumesResponse struct {
	Volumes []ListedVolume
}

// ListedVolume is a volume at a backend, and its mark.
type ListedVolume struct {
	// Name and ID are as in [PlanVolumeResponse.Volume] and [VolumeResult.ID].
	Name string
	ID   string
	// ShareUID is set if Orlop made the volume, and only then. DeleteVolume accepts
	// it, with Tenant. A backend that has room only for a digest may list that.
	ShareUID string
	// Share and Tenant come from the volume's mark, if the backend stores them.
	Share  string
	Tenant string
	// CapacityBytes is 0 where volumes have no size.
	CapacityBytes int64
	// InUse is a use that only the backend shows, such as "is mapped to host n1".
	InUse string
}

// VolumeLocator is a [VolumeProvisioner] that can say where any PV leads. Orlop
// asks before it deletes data, so that a PV that someone else made keeps it.
type VolumeLocator interface {
	// LocateVolumes reads mounts as the CSI driver would, in every form that the
	// driver accepts. It is pure and gets no credentials. No mount is an error.
	LocateVolumes(ctx context.Context, req LocateVolumesRequest) (LocateVolumesResponse, error)
}

// LocateVolumesRequest is the argument of [VolumeLocator.LocateVolumes].
type LocateVolumesRequest struct {
	Backend Backend
	// BackendID is [CheckBackendResponse.ID], or empty if it is not known.
	BackendID string
	Mounts    []Mount
}

// LocateVolumesResponse has one location for each mount, in the same order.
type LocateVolumesResponse struct {
	Locations []Location
}

// Location is where a mount leads. It is zero for a mount of another CSI driver,
// or one that surely leads to another backend. In doubt, it is set.
type Location struct {
	// Volume and VolumeID are the volume's name and the backend's own id for it. A mount may reveal
	// only one of them.
	Volume   string
	VolumeID string
	// Path is the folder that the mount is limited to. In doubt, it is empty.
	Path string
	// Also lists further volumes that the mount names, as when its handle has one
	// and its attributes another.
	Also []string
}

// Names reports whether the mount leads to or names a volume. id may be empty.
func (l Location) Names(volume, id string) bool {
	return volume != "" && (l.Volume == volume || slices.Contains(l.Also, volume)) || id != "" && l.VolumeID == id
}

// PathsOverlap reports whether two folders of a volume have files in common. The
// empty path is the whole volume.
func PathsOverlap(a, b string) bool {
	return a == "" || b == "" || strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

// FolderDeleter is a [VolumeProvisioner] that can delete a part of a volume. Without
// it, Orlop keeps the data of a Share whose plan has a Path.
type FolderDeleter interface {
	// DeleteFolder removes a folder and all below it, if the volume's mark holds the
	// owner's ShareUID. Otherwise it fails with [CodeConflict]. The volume stays. If one
	// call is too short, it fails with [CodeInUse] and the next goes on.
	DeleteFolder(ctx context.Context, req DeleteFolderRequest) (DeleteFolderResponse, error)
}

// DeleteFolderRequest is the argument of [FolderDeleter.DeleteFolder].
type DeleteFolderRequest struct {
	Backend Backend
	Volume  Volume
	// Path is a [PlanVolumeResponse.Path]. One that is the whole volume, or that
	// has a ".." segment, is [CodeInvalid].
	Path string
}

// DeleteFolderResponse is the result of [FolderDeleter.DeleteFolder].
type DeleteFolderResponse struct {
	Outcome Outcome
}

// Outcome says what a deletion found. It is empty if the provider does not say.
type Outcome string

const (
	// OutcomeDeleted means that this call removed something.
	OutcomeDeleted Outcome = "Deleted"
	// OutcomeAbsent means that there was nothing to remove.
	OutcomeAbsent Outcome = "Absent"
)

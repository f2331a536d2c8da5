package provider

import "context"

// VolumeProvisioner makes the volumes behind Shares, and says how to mount them. It may
// also be a [VolumeLister], a [VolumeLocator], a [FolderDeleter] and a [MountChecker].
type VolumeProvisioner interface {
	BackendChecker

	// PlanVolume says which volume one grant leads to, and how it is mounted.
	// It is pure and gets no credentials. It refuses bad parameters. The Volume and
	// Path follow from the Backend, the Share and the tenant, and not from the capacity.
	// Orlop stops a Share whose plan changes while they do not.
	PlanVolume(ctx context.Context, req PlanVolumeRequest) (PlanVolumeResponse, error)

	// EnsureVolumes makes the volumes that are missing and marks them with
	// their owner. Where volumes have a size, it grows the marked ones that are too
	// small, and shrinks none. It is called often, so it should answer from what the
	// last CheckBackend saw. It returns an error only if no volume could be tried.
	EnsureVolumes(ctx context.Context, req EnsureVolumesRequest) (EnsureVolumesResponse, error)

	// DeleteVolume removes a volume and its data, if the backend's mark holds
	// the owner's ShareUID. Otherwise it fails with [CodeConflict]. While the
	// volume is attached or busy, it fails with [CodeInUse], and Orlop tries again.
	DeleteVolume(ctx context.Context, req DeleteVolumeRequest) (DeleteVolumeResponse, error)
}

// Share is what a provider needs to know of a Share object.
type Share struct {
	Name string
	// Instance is the name of the Orlop instance that serves the Share, or ""
	// for the default one. Two instances may use one backend, and their Shares of
	// one name get different volumes.
	Instance   string
	Parameters Config
	// PerTenant gives each tenant a volume of its own.
	PerTenant     bool
	CapacityBytes int64
}

// PlanVolumeRequest describes one grant of a Share to a tenant.
type PlanVolumeRequest struct {
	Backend  Backend
	Share    Share
	Tenant   string
	ReadOnly bool
	// PersistentVolume is the PV's name, which is unique in the cluster.
	PersistentVolume string
	// VolumeID and VolumeContext are [VolumeResult.ID] and [VolumeResult.Context].
	// They are set only on a second call, after the first returned no handle. In a
	// preview of a volume that is yet to be made, the id is a placeholder with no context.
	VolumeID      string
	VolumeContext string
	// Current is how the existing PV mounts, or nil if there is none.
	Current *Mount
	// HandleSuffix, if set, is for [Mount.Handle] to contain. A node gives a new pod
	// any mount that it still has under the same handle, so a PV that follows another
	// needs a handle of its own. If the provider cannot give one, Orlop waits until
	// the old mount has gone.
	HandleSuffix string
	// Supports lists the features that the host honours.
	Supports []Feature
}

// UniqueName returns a text that no other PV has or had, for use in [Mount.Handle].
// It is the PV's name, with the HandleSuffix if there is one.
func (r PlanVolumeRequest) UniqueName() string {
	if r.HandleSuffix == "" {
		return r.PersistentVolume
	}
	return r.PersistentVolume + "_" + r.HandleSuffix // No PV's name has an underscore.
}

// PlanVolumeResponse is the plan for one grant.
type PlanVolumeResponse struct {
	// Volume is the volume's name at the backend. With PerTenant, no two
	// tenants may get the same one; Orlop refuses the second.
	Volume string
	// Path is the folder of the volume that the grant is limited to, if any.
	Path string
	// Existing says that someone else looks after the volume. Orlop then never
	// makes, checks or deletes it.
	Existing bool
	Mount    Mount
	// Current says whether [PlanVolumeRequest.Current] matches this plan.
	Current Verdict
	// Warnings name settings that have no effect, or that may keep the PV from mounting.
	Warnings []Notice

	// NoReaders says that the volume cannot be mounted read-only. Orlop refuses a
	// reader, so the rest of the plan may be a writer's.
	NoReaders bool
	// OneTenant says that only one PV may lead to the volume, as with any that has a
	// local file system. Orlop refuses a second.
	OneTenant bool
	// DriverGrows leaves growth to the CSI driver: Orlop resizes the claim, and sets
	// [Volume.KeepSize]. It needs a StorageClass, and suits a driver that grows a
	// file system only if it has grown the volume itself.
	DriverGrows bool
	// Requires lists further features that the plan relies on, such as [FeatureContext].
	Requires []Feature
	// ClassParameters are the StorageClass parameters with which the CSI driver makes a volume like
	// this one. In a restore from a snapshot, they override those of the claim's class. An empty value
	// removes that class's parameter.
	ClassParameters map[string]string
}

// Mount is how a PV mounts. Every tenant's node reads it, so it holds no credential.
type Mount struct {
	Driver string
	// Handle must differ for each PV; see [PlanVolumeRequest.UniqueName]. With OneTenant
	// it need only differ for each volume, so it may be the backend's own id. Leave it
	// empty until that is known; see [PlanVolumeRequest.VolumeID].
	Handle     string
	FSType     string
	Attributes map[string]string
	// Options must make the mount read-only if the grant is. Kubernetes does
	// not: it enforces nothing from a PV's access modes.
	Options []string

	NodeStageSecret         SecretRef
	NodePublishSecret       SecretRef
	ControllerPublishSecret SecretRef

	// AccessMode is that of the PV and its claim. The default is [ReadWriteMany]
	// for a writer, and [ReadOnlyMany] for a reader.
	AccessMode AccessMode
	// Block gives pods a raw device. FSType must then be empty.
	Block bool
	// NodeAffinity limits the PV to the nodes that are in any of these sets.
	NodeAffinity []Nodes
	// StorageClass is the class of a new PV and its claim; existing ones keep theirs.
	// Kubernetes resizes a claim, or restores it from a snapshot, only if it has one.
	StorageClass           string
	ControllerExpandSecret SecretRef
	NodeExpandSecret       SecretRef
}

// AccessMode says how many nodes or pods may mount a PV.
type AccessMode string

// The access modes, as in Kubernetes.
const (
	ReadWriteMany    AccessMode = "ReadWriteMany"
	ReadOnlyMany     AccessMode = "ReadOnlyMany"
	ReadWriteOnce    AccessMode = "ReadWriteOnce"
	ReadWriteOncePod AccessMode = "ReadWriteOncePod"
)

// Nodes is the nodes that have all of some labels.
type Nodes struct {
	Labels map[string]string
}

// Verdict says whether an existing PV leads to the planned data with the
// planned credential. Whether it is read-only does not count.
type Verdict string

const (
	// VerdictNone has Orlop compare all but the options, field by field.
	VerdictNone Verdict = ""
	// VerdictSame keeps the PV's source, though it may be spelt differently.
	VerdictSame Verdict = "Same"
	// VerdictDifferent has the PV replaced once no pod uses it.
	VerdictDifferent Verdict = "Different"
)

// Volume is a volume and the owner that it is to be marked with.
type Volume struct {
	Name  string
	Share Share
	// ShareUID is what DeleteVolume looks for. An existing mark is kept.
	ShareUID string
	// Tenant is empty for a volume that tenants share. A volume that is marked
	// with another Tenant, empty or not, is a [CodeConflict].
	Tenant string
	// Adopt lets a tenant have a volume that exists without a mark, which is a
	// [CodeConflict] otherwise. It is then marked with the tenant but not with
	// ShareUID, since Orlop did not make it. A shared volume without a mark is
	// always used, and left unmarked.
	Adopt bool
	// ReplaceDeleted has the volume made in spite of [VolumeResult.SoftDeleted].
	ReplaceDeleted bool
	// ID is the [VolumeResult.ID] that Orlop last saw, if it knows one. EnsureVolumes
	// may find a renamed volume by it. For DeleteVolume, a volume that has the name
	// and another id is a [CodeConflict].
	ID string
	// KeepSize has an existing volume left at its size; see [PlanVolumeResponse.DriverGrows].
	KeepSize bool
}

// EnsureVolumesRequest is the argument of [VolumeProvisioner.EnsureVolumes].
type EnsureVolumesRequest struct {
	Backend Backend
	Volumes []Volume
	// Supports lists the features that the host honours.
	Supports []Feature
}

// EnsureVolumesResponse has one result for each volume, in the same order.
type EnsureVolumesResponse struct {
	Results []VolumeResult
}

// VolumeResult is the outcome for one volume.
type VolumeResult struct {
	// ID is the backend's own id for the volume, where it assigns one.
	ID string
	// Created says that this call made the volume. Set it beside Pending or Err too:
	// it is how people learn that a lost volume was replaced by an empty one.
	Created bool
	Err     *Error
	// SoftDeleted says that someone other than Orlop deleted a volume of this name, and that it can
	// still be undeleted. Nothing was made, since a new volume would prevent that. Err is then a
	// [CodeNotFound] that says how to undelete it.
	SoftDeleted bool

	// Pending says why the volume cannot be used yet, such as "it is being formatted".
	// That is no failure. Orlop asks again soon, and makes no PV meanwhile.
	Pending string
	// Context is whatever else PlanVolume needs to know of the volume, such as its zone.
	// It is stored on the PV. A plan that reads it lists [FeatureContext] in Requires.
	Context string
	// CapacityBytes is the size that the volume has now, which its PV then states. It
	// is 0 where volumes have no size.
	CapacityBytes int64
	// ResizeErr says why the volume, which works, does not have the Share's capacity,
	// rounded up as the backend does. A refused shrink is [CodeInvalid], and growth
	// that is under way is [CodeInUse].
	ResizeErr *Error
}

// DeleteVolumeRequest is the argument of [VolumeProvisioner.DeleteVolume].
type DeleteVolumeRequest struct {
	Backend Backend
	Volume  Volume
}

// DeleteVolumeResponse is the result of [VolumeProvisioner.DeleteVolume].
type DeleteVolumeResponse struct {
	Outcome Outcome
}

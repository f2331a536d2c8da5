package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// VolumeBackup saves the data of one claim for a Backup, which makes and owns it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=orlop
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Backup",type=string,JSONPath=`.spec.backupName`
// +kubebuilder:printcolumn:name="Namespace",type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name="Claim",type=string,JSONPath=`.spec.claimName`
// +kubebuilder:printcolumn:name="Method",type=string,JSONPath=`.spec.method`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Bytes",type=integer,JSONPath=`.status.progress.bytesDone`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type VolumeBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a VolumeBackup's spec cannot change"
	Spec VolumeBackupSpec `json:"spec"`
	// +optional
	Status VolumeBackupStatus `json:"status,omitzero"`
}

// VolumeBackupSpec names a claim and the way to save it.
type VolumeBackupSpec struct {
	// BackupName names the Backup.
	BackupName string `json:"backupName"`
	// Backend names the store.
	Backend string `json:"backend"`
	// Namespace is the claim's namespace.
	Namespace string `json:"namespace"`
	// ClaimName is the claim's name.
	ClaimName string `json:"claimName"`
	// Method says which controller does the work.
	Method VolumeMethod `json:"method"`
	// SnapshotClassName is the VolumeSnapshotClass of a Snapshot.
	// +optional
	SnapshotClassName string `json:"snapshotClassName,omitempty"`
	// Source is the volume of a Share's claim.
	// +optional
	Source *ShareVolume `json:"source,omitempty"`
	// SourceID is the identity of the account that holds Source, as in a Backend's status.
	// +optional
	SourceID string `json:"sourceID,omitempty"`
	// CopiedBy names the VolumeBackup whose copy holds this claim's data too. Each volume or folder is stored once.
	// +optional
	CopiedBy string `json:"copiedBy,omitempty"`
	// Repository is the restic repository, in the store, into which a Job moves the data.
	// +optional
	Repository string `json:"repository,omitempty"`
	// StorageClassName is the class of the temporary claim from which a Job reads a Snapshot.
	// +optional
	StorageClassName string `json:"storageClassName,omitempty"`
	// Capacity is that claim's minimum size, in bytes.
	// +optional
	Capacity int64 `json:"capacity,omitempty"`
	// Timeout is copied from the Backup.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// SnapshotReadyTimeout is copied from the Backup.
	// +optional
	SnapshotReadyTimeout Duration `json:"snapshotReadyTimeout,omitempty"`
}

// VolumeMethod is a way to save a volume.
//
// +kubebuilder:validation:Enum=Snapshot;Copy;None
type VolumeMethod string

// The volume methods.
const (
	MethodSnapshot VolumeMethod = "Snapshot"
	MethodCopy     VolumeMethod = "Copy"
	MethodNone     VolumeMethod = "None"
)

// ShareVolume is the data that a Share's claim leads to.
type ShareVolume struct {
	// Backend names the Backend that holds the volume.
	Backend string `json:"backend"`
	// Volume is the volume's name there.
	Volume string `json:"volume"`
	// Path is the folder that the claim is limited to.
	// +optional
	Path string `json:"path,omitempty"`
}

// VolumeBackupStatus says where the data went.
type VolumeBackupStatus struct {
	RunStatus `json:",inline"`
	// Progress counts the bytes that go into the store.
	// +optional
	Progress DataProgress `json:"progress,omitzero"`
	// Snapshot is set once the snapshot is cut.
	// +optional
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	// File is set once the copy is stored and has been read back.
	// +optional
	File *StoredFile `json:"file,omitempty"`
	// Restic is set once the data is in the repository.
	// +optional
	Restic *ResticSnapshot `json:"restic,omitempty"`
	// Uploads counts the attempts to store the copy. Each writes a file of its own, since an
	// interrupted upload may still complete later. With a repository it is 1 once a Job has run.
	// +optional
	Uploads int32 `json:"uploads,omitempty"`
}

// Snapshot is all that it takes to find a CSI snapshot from any cluster.
type Snapshot struct {
	// Driver is the CSI driver's name.
	Driver string `json:"driver"`
	// Handle is the driver's id for the snapshot.
	Handle string `json:"snapshotHandle"`
	// RestoreSize is the minimum size, in bytes, of a volume made from it.
	// +optional
	RestoreSize int64 `json:"restoreSize,omitempty"`
	// VolumeMode is Filesystem or Block.
	// +optional
	VolumeMode string `json:"volumeMode,omitempty"`
	// ClassName is the VolumeSnapshotClass that it was made with.
	// +optional
	ClassName string `json:"className,omitempty"`
	// Node is the node that holds it, if its driver keeps snapshots on nodes.
	// +optional
	Node string `json:"node,omitempty"`
	// DeletionSecret is what the driver needs to delete it.
	// +optional
	DeletionSecret *SecretReference `json:"deletionSecret,omitempty"`
	// ReadyToUse says that a volume can be made from it.
	// +optional
	ReadyToUse bool `json:"readyToUse,omitempty"`
}

// ResticSnapshot is one state of a volume, in a repository.
type ResticSnapshot struct {
	// Repository is the repository's folder in the store.
	Repository string `json:"repository"`
	// ID is restic's id for the snapshot.
	ID string `json:"id"`
	// Files counts the files.
	Files int64 `json:"files"`
	// Bytes is their size.
	Bytes int64 `json:"bytes"`
}

// StoredFile is a gzipped tar file in a store. It is encrypted if its name ends in .age.
type StoredFile struct {
	// Name is relative to the backup's folder.
	Name string `json:"name"`
	// Size is in bytes, as stored.
	Size int64 `json:"size"`
	// ExpandedSize is in bytes, without compression.
	ExpandedSize int64 `json:"expandedSize"`
	// SHA256 is the checksum of the stored bytes, in hex.
	SHA256 string `json:"sha256"`
}

// VolumeBackupList is a list of VolumeBackups.
//
// +kubebuilder:object:root=true
type VolumeBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []VolumeBackup `json:"items"`
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Labels and annotations of backups and restores.
const (
	// LabelExcludeFromBackup, set to "true", keeps an object out of every backup.
	LabelExcludeFromBackup = "orlop.dev/exclude-from-backup"
	// LabelBackup names the Backup that a VolumeBackup or a snapshot belongs to.
	LabelBackup = "orlop.dev/backup"
	// LabelSchedule names the Schedule that made a Backup.
	LabelSchedule = "orlop.dev/schedule"
	// AnnotationImported marks a Backup that stands for an archive found in a
	// store. It holds the UID of the Backup that made the archive.
	AnnotationImported = "orlop.dev/imported"
	// AnnotationDeleteArchive, set to "true" on a Backup with [Finalizer], has its
	// files and snapshots deleted with it. `orlop backup delete` sets both.
	AnnotationDeleteArchive = "orlop.dev/delete-archive"
	// AnnotationRestoreName names the Restore that created an object.
	AnnotationRestoreName = "orlop.dev/restore-name"
	// AnnotationRestoreUID is that Restore's UID.
	AnnotationRestoreUID = "orlop.dev/restore-uid"
)

// Backup saves objects and their volumes' data, once.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=orlop
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="a Backup's name has at most 63 characters"
// +kubebuilder:printcolumn:name="Backend",type=string,JSONPath=`.spec.backend`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Items",type=integer,JSONPath=`.status.progress.itemsBackedUp`
// +kubebuilder:printcolumn:name="Errors",type=integer,JSONPath=`.status.errors`
// +kubebuilder:printcolumn:name="Warnings",type=integer,JSONPath=`.status.warnings`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Started",type=date,JSONPath=`.status.startTimestamp`
type Backup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a Backup's spec cannot change; create another Backup"
	Spec BackupSpec `json:"spec"`
	// +optional
	Status BackupStatus `json:"status,omitzero"`
}

// BackupSpec says what to save, and where.
type BackupSpec struct {
	// Backend names the store.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Backend string `json:"backend"`
	Filters `json:",inline"`
	// NamespaceSelector narrows the namespaces to those with these labels.
	// +optional
	NamespaceSelector *Selector `json:"namespaceSelector,omitempty"`
	// Label matches objects by label.
	// +optional
	Label *Selector `json:"label,omitempty"`
	// OrLabelSelectors are alternatives to Label: an object must match Label or any of these.
	// +kubebuilder:validation:MaxItems=16
	// +optional
	OrLabelSelectors []Selector `json:"orLabelSelectors,omitempty"`
	// IncludeClusterResource takes all cluster-scoped objects, or none. Unset, it
	// takes all if no namespace is filtered, and otherwise those named or used.
	// +optional
	IncludeClusterResource *bool `json:"includeClusterResource,omitempty"`
	// EnableVolumeBackup saves the data of claims. The default is true.
	// +optional
	EnableVolumeBackup *bool `json:"enableVolumeBackup,omitempty"`
	// MoveSnapshotData copies the files of each CSI snapshot into the store, which
	// needs a repository, and then deletes the snapshot.
	// +optional
	MoveSnapshotData bool `json:"moveSnapshotData,omitempty"`
	// Hook lists commands to run in pods.
	// +optional
	Hook BackupHooks `json:"hook,omitzero"`
	// Timeout limits each wait without progress, such as the wait for a snapshot to be cut or for a
	// store that has stopped answering. The default is 10m.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// SnapshotReadyTimeout limits the wait for a snapshot that is cut to become
	// ready to use. The default is 12h.
	// +optional
	SnapshotReadyTimeout Duration `json:"snapshotReadyTimeout,omitempty"`
}

// BackupStatus says how far a backup has come, and what it left out.
type BackupStatus struct {
	RunStatus `json:",inline"`
	// Cluster is the UID of kube-system in the cluster that made the backup.
	// +optional
	Cluster string `json:"cluster,omitempty"`
	// Recipient is the public half of the key that the backup is encrypted with, if it is.
	// +optional
	Recipient string `json:"recipient,omitempty"`
	// Progress counts what has been saved.
	// +optional
	Progress BackupProgress `json:"progress,omitzero"`
	// Namespaces is decided once, at the start, so that a pod whose pre hook ran also gets its post
	// hook if labels change meanwhile.
	// +optional
	Namespaces ChosenNamespaces `json:"namespaces,omitzero"`
	// Uploads counts the attempts to store the objects. Each writes a file of its own, since an
	// interrupted upload may still complete later.
	// +optional
	Uploads int32 `json:"uploads,omitempty"`
}

// ChosenNamespaces lists the namespaces that a backup selected and excluded by their labels.
type ChosenNamespaces struct {
	// Selected lists those that namespaceSelector matched.
	// +optional
	Selected []string `json:"selected,omitempty"`
	// Excluded lists those that were labelled for exclusion or being deleted.
	// +optional
	Excluded []string `json:"excluded,omitempty"`
}

// BackupProgress counts objects and volumes.
type BackupProgress struct {
	// TotalItems is an estimate until the backup ends.
	// +optional
	TotalItems int64 `json:"totalItems,omitempty"`
	// ItemsBackedUp counts the objects in the archive.
	// +optional
	ItemsBackedUp int64 `json:"itemsBackedUp,omitempty"`
	// TotalVolumes counts claims.
	// +optional
	TotalVolumes int64 `json:"totalVolumes,omitempty"`
	// VolumesBackedUp counts the claims whose data is saved.
	// +optional
	VolumesBackedUp int64 `json:"volumesBackedUp,omitempty"`
	// DataProgress sums the bytes of all volumes.
	DataProgress `json:",inline"`
}

// DataProgress counts the bytes of a copy.
type DataProgress struct {
	// TotalBytes is the size of the data.
	// +optional
	TotalBytes int64 `json:"totalBytes,omitempty"`
	// BytesDone is how much of it has been copied.
	// +optional
	BytesDone int64 `json:"bytesDone,omitempty"`
	// BytesAdded is how much a backup has made a repository grow.
	// +optional
	BytesAdded int64 `json:"bytesAdded,omitempty"`
}

// BackupList is a list of Backups.
//
// +kubebuilder:object:root=true
type BackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Backup `json:"items"`
}

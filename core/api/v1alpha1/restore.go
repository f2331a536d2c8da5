package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Restore brings back what a backup holds, once.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=orlop
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Backup",type=string,JSONPath=`.status.backupName`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Items",type=integer,JSONPath=`.status.progress.itemsRestored`
// +kubebuilder:printcolumn:name="Errors",type=integer,JSONPath=`.status.errors`
// +kubebuilder:printcolumn:name="Warnings",type=integer,JSONPath=`.status.warnings`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Restore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a Restore's spec cannot change; create another Restore"
	Spec RestoreSpec `json:"spec"`
	// +optional
	Status RestoreStatus `json:"status,omitzero"`
}

// RestoreSpec says what to bring back, and under which names. Filters see the
// names in the backup; then namespaces are mapped; then names are prefixed.
//
// +kubebuilder:validation:XValidation:rule="has(self.backupName) != has(self.scheduleName)",message="give either backupName or scheduleName"
type RestoreSpec struct {
	// BackupName names the backup. It may be in a store only, with no Backup object in this cluster.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	BackupName string `json:"backupName,omitempty"`
	// ScheduleName picks a Schedule's newest Completed backup.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=48
	// +optional
	ScheduleName string `json:"scheduleName,omitempty"`
	// Backend names the store, for when several hold a backup of that name.
	// +optional
	Backend string `json:"backend,omitempty"`
	Filters `json:",inline"`
	// LabelSelector matches objects by label.
	// +optional
	LabelSelector *Selector `json:"labelSelector,omitempty"`
	// IncludeClusterResource restores all cluster-scoped objects, or none. Unset, it behaves as in a Backup.
	// +optional
	IncludeClusterResource *bool `json:"includeClusterResource,omitempty"`

	// NamespaceMapping maps namespaces in the backup to those to restore into.
	// +optional
	NamespaceMapping map[string]string `json:"namespaceMapping,omitempty"`
	// ResourcePrefix is put before names, and before references to them.
	// +kubebuilder:validation:MaxLength=48
	// +kubebuilder:validation:Pattern=`^[a-z0-9][-a-z0-9]*$`
	// +optional
	ResourcePrefix string `json:"resourcePrefix,omitempty"`
	// PreserveNodePort keeps the node ports that the old cluster chose.
	// +optional
	PreserveNodePort bool `json:"preserveNodePort,omitempty"`
	// PreserveClusterIPAddr keeps Services' addresses.
	// +optional
	PreserveClusterIPAddr bool `json:"preserveClusterIpAddr,omitempty"`
	// ExistingResourcePolicy says what happens to an object that exists. The default is none.
	// +optional
	ExistingResourcePolicy ExistingResourcePolicy `json:"existingResourcePolicy,omitempty"`
	// StorageClassMapping maps storage classes in the backup to this cluster's.
	// The key "" stands for claims without a class.
	// +optional
	StorageClassMapping map[string]string `json:"storageClassMapping,omitempty"`
	// BackendMapping maps the Backends that held Shares' volumes to this cluster's.
	// +optional
	BackendMapping map[string]string `json:"backendMapping,omitempty"`
	// DataPolicy says what happens to a Share's volume that exists. The default is FillEmpty.
	// +optional
	DataPolicy DataPolicy `json:"dataPolicy,omitempty"`
	// Paths limits the data that comes from the store to these files and folders, as a pod
	// sees them below its mount point.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Paths []string `json:"paths,omitempty"`
	// CopyShares is for drills. In a new cluster it gives the Shares' claims new
	// volumes, where the Shares themselves would come back on their old ones.
	// +optional
	CopyShares bool `json:"copyShares,omitempty"`
	// Hook lists commands to run in pods.
	// +optional
	Hook RestoreHooks `json:"hook,omitzero"`
	// Timeout limits each wait without progress: for a claim, a CRD, a webhook, an
	// object that is being deleted, a copy or a store. The default is 10m.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
}

// ExistingResourcePolicy says whether a restore changes objects that exist.
//
// +kubebuilder:validation:Enum=none;update
type ExistingResourcePolicy string

// The policies for objects that exist.
const (
	ExistingNone   ExistingResourcePolicy = "none"
	ExistingUpdate ExistingResourcePolicy = "update"
)

// DataPolicy says which files a restore writes into a volume that exists. No policy removes a file.
//
// +kubebuilder:validation:Enum=FillEmpty;FillMissing;Overwrite
type DataPolicy string

// The data policies.
const (
	// DataFillEmpty writes only into a volume that has no files.
	DataFillEmpty DataPolicy = "FillEmpty"
	// DataFillMissing adds the files that a volume lacks.
	DataFillMissing DataPolicy = "FillMissing"
	// DataOverwrite also replaces those that it has.
	DataOverwrite DataPolicy = "Overwrite"
)

// The label and annotation that a restore sets on the objects that it makes, besides [AnnotationRestoreName].
const (
	// LabelRestore holds the Restore's name or, if that is too long, its start and a hash.
	LabelRestore = "orlop.dev/restore"
	// AnnotationCopyOf is on a Share whose volume is a restored copy. It names the
	// original, as BACKEND/VOLUME or BACKEND/VOLUME/FOLDER.
	AnnotationCopyOf = "orlop.dev/copy-of"
)

// RestoreStatus says how far a restore has come, and what it left out.
type RestoreStatus struct {
	RunStatus `json:",inline"`
	// BackupName is the backup that is being restored.
	// +optional
	BackupName string `json:"backupName,omitempty"`
	// Backend is the store that holds it.
	// +optional
	Backend string `json:"backend,omitempty"`
	// Progress counts what has been restored.
	// +optional
	Progress RestoreProgress `json:"progress,omitzero"`
	// RecoveredShares names the Shares that are restored themselves, on their original volumes.
	// +optional
	RecoveredShares []string `json:"recoveredShares,omitempty"`
	// Volumes lists the volumes and folders that it has begun to write into.
	// +optional
	Volumes []RestoredVolume `json:"volumes,omitempty"`
	// FailedClaims lists, as NAMESPACE/NAME in the backup, the claims whose data did not come back.
	// Workloads that would mount them are not restored.
	// +optional
	FailedClaims []string `json:"failedClaims,omitempty"`
}

// RestoredVolume is a volume or folder that a restore writes into.
type RestoredVolume struct {
	ShareVolume `json:",inline"`
	// Filled says that the copy succeeded. If not, the next restore resumes it.
	// +optional
	Filled bool `json:"filled,omitempty"`
}

// RestoreProgress counts objects and bytes.
type RestoreProgress struct {
	// TotalItems counts the objects to restore.
	// +optional
	TotalItems int64 `json:"totalItems,omitempty"`
	// ItemsRestored counts those that are now in the cluster.
	// +optional
	ItemsRestored int64 `json:"itemsRestored,omitempty"`
	// DataProgress sums the bytes of all volumes.
	DataProgress `json:",inline"`
}

// RestoreList is a list of Restores.
//
// +kubebuilder:object:root=true
type RestoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Restore `json:"items"`
}

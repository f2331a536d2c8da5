package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// PendingDeletion records the volumes of a deleted Share until its deletionDelay ends.
type PendingDeletion struct {
	// Share is the Share's name.
	Share string `json:"share"`
	// ShareUID is the Share's UID.
	ShareUID types.UID `json:"shareUID"`
	// Generation is the Share's last generation.
	Generation int64 `json:"generation"`
	// VolumeKey is the name by which providers knew the Share.
	VolumeKey string `json:"volumeKey"`
	// Parameters is a copy of the Share's spec.parameters.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`
	// History is a copy of the Share's status.history.
	// +optional
	History VolumeHistory `json:"history,omitzero"`
	// BackendID is the id of the backend that the volumes are on.
	BackendID string `json:"backendID"`
	// After is when the volumes will be deleted.
	After metav1.Time `json:"after"`
	// Volumes lists the volumes and folders to delete.
	Volumes []PendingVolume `json:"volumes"`
}

// PendingVolume is a volume, or a folder of one, that is to be deleted.
type PendingVolume struct {
	// Name is the volume's name at the backend.
	Name string `json:"name"`
	// ID is the backend's own id for it, where it assigns one.
	// +optional
	ID string `json:"id,omitempty"`
	// Tenant is set for a per-tenant volume.
	// +optional
	Tenant string `json:"tenant,omitempty"`
	// Path is set if only this folder is to be deleted.
	// +optional
	Path string `json:"path,omitempty"`
}

// VolumeHistory records the deleted Shares that used the same volumes as this one. It decides which
// volumes this Share may delete.
type VolumeHistory struct {
	// FormerUIDs are the UIDs of earlier Shares with this volumeKey whose data was to be deleted.
	// Volumes that they made count as made by this Share.
	// +optional
	FormerUIDs []types.UID `json:"formerUIDs,omitempty"`
	// Retained lists the volumes that a deleted Share also used, and kept. This Share does not delete them.
	// +optional
	Retained []RetainedVolume `json:"retained,omitempty"`
}

// RetainedVolume is a volume that was kept when a Share that used it was deleted.
type RetainedVolume struct {
	// Volume is the volume's name. For per-tenant volumes it is the name that a tenant called "tenant"
	// would get, and stands for all of them.
	Volume string `json:"volume"`
	// Share is the deleted Share's name.
	Share string `json:"share"`
}

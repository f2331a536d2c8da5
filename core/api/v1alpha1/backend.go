package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Backend is one storage account or system, and how to log in to it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=orlop
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Provider",type=string,JSONPath=`.spec.provider`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="ID",type=string,JSONPath=`.status.id`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Backend struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BackendSpec `json:"spec"`
	// +optional
	Status BackendStatus `json:"status,omitzero"`
}

// BackendSpec says where a backend is.
type BackendSpec struct {
	// Provider is the name of the provider that speaks to this backend.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Provider string `json:"provider"`
	// SecretRef names the Secret with the credentials. The provider defines its keys.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`
	// Config holds settings that the provider defines. Unknown keys are refused.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Config *runtime.RawExtension `json:"config,omitempty"`
	// ReadOnly keeps Orlop from writing or deleting backups here. They can
	// still be listed and restored.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
	// Repository makes the backups here encrypted and incremental, and has Jobs move their volumes.
	// +optional
	Repository *Repository `json:"repository,omitempty"`
}

// Repository holds the key with which a store's backups are encrypted.
type Repository struct {
	// KeySecretRef names a Secret whose key `identity` holds an age identity, which is
	// also restic's password. Without it no backup can be read, so keep a copy elsewhere.
	KeySecretRef SecretReference `json:"keySecretRef"`
}

// SecretReference names a Secret.
type SecretReference struct {
	// Namespace is the Secret's namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
	// Name is the Secret's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// BackendStatus is the result of the last check.
type BackendStatus struct {
	CommonStatus `json:",inline"`
	// ID is the backend's own identity. Backends on one account have the same ID.
	// +optional
	ID string `json:"id,omitempty"`
	// PendingDeletions lists the volumes of deleted Shares that will be deleted when their deletionDelay ends.
	// +optional
	PendingDeletions []PendingDeletion `json:"pendingDeletions,omitempty"`
}

// BackendList is a list of Backends.
//
// +kubebuilder:object:root=true
type BackendList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Backend `json:"items"`
}

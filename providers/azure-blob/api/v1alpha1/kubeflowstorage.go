package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	orlop "github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// KubeflowStorage points at the configuration of StatCan's blob-csi profile
// controller, and has Orlop serve it. Deleting it deletes no claim.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=orlop
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name may have 63 characters at most"
// +kubebuilder:printcolumn:name="Objects",type=integer,JSONPath=`.status.objectCount`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type KubeflowStorage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec KubeflowStorageSpec `json:"spec,omitzero"`
	// +optional
	Status orlop.SourceStatus `json:"status,omitzero"`
}

// KubeflowStorageSpec says where a site keeps its configuration.
type KubeflowStorageSpec struct {
	// InstancesFrom is the ConfigMap whose key instances.json lists the volumes
	// that every Profile gets. Unset means the three built-in entries.
	// +optional
	InstancesFrom *Reference `json:"instancesFrom,omitempty"`
	// SharedFrom is the ConfigMap of shared buckets. The default is
	// daaas-system/fdi-aaw-configuration.
	// +optional
	SharedFrom *Reference `json:"sharedFrom,omitempty"`
	// EnvFrom holds the former controller's environment. Later entries win.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	EnvFrom []EnvSource `json:"envFrom,omitempty"`
	// Endpoint is the URL of the storage accounts, with {account} for their
	// names. Unset means Azure's public cloud.
	// +kubebuilder:validation:Pattern=`^https?://[^?#@\s]+$`
	// +optional
	Endpoint string `json:"endpoint,omitempty"`
	// Revocation says what happens to pods that use a withdrawn claim. The
	// default is DeletePods.
	// +optional
	Revocation orlop.PodPolicy `json:"revocation,omitempty"`
	// Demotion says what happens to pods that use the claim of a writer who has
	// become a reader. The default is Wait.
	// +optional
	Demotion orlop.PodPolicy `json:"demotion,omitempty"`
}

// Reference names a ConfigMap or a Secret.
type Reference struct {
	// Namespace is the object's namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
	// Name is the object's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// EnvSource is an object whose keys are environment variables.
type EnvSource struct {
	// Kind is the object's kind.
	// +kubebuilder:validation:Enum=ConfigMap;Secret
	Kind      string `json:"kind"`
	Reference `json:",inline"`
}

// Reasons that a KubeflowStorage gives.
const (
	// ReasonInputMissing means that a ConfigMap, a Secret or a key is absent.
	ReasonInputMissing = "InputMissing"
	// ReasonInputUnreadable means a syntax error or a wrong type.
	ReasonInputUnreadable = "InputUnreadable"
	// ReasonEntryInvalid means that one entry cannot be served.
	ReasonEntryInvalid = "EntryInvalid"
	// ReasonEntryConflict means that two entries want one PV.
	ReasonEntryConflict = "EntryConflict"
)

// Reasons of a KubeflowStorage's warnings.
const (
	ReasonTenantInvalid     = "TenantInvalid"
	ReasonNewAccess         = "NewAccess"
	ReasonClaimNameUnusable = "ClaimNameUnusable"
	ReasonBucketNameInvalid = "BucketNameInvalid"
	ReasonViewWithoutWriter = "ViewWithoutWriter"
	ReasonKeyMisspelt       = "KeyMisspelt"
)

// KubeflowStorageList is a list of KubeflowStorages.
//
// +kubebuilder:object:root=true
type KubeflowStorageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KubeflowStorage `json:"items"`
}

package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ArrayHost is Orlop's record of one node's definition on one array. Deleting
// it removes nothing from the array, but Orlop forgets that it created the host.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=orlop
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.nodeName`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.spec.nodeName`
// +kubebuilder:printcolumn:name="Array",type=string,JSONPath=`.status.arrayName`
// +kubebuilder:printcolumn:name="Host",type=string,JSONPath=`.status.hostName`
// +kubebuilder:printcolumn:name="Connectivity",type=string,JSONPath=`.status.connectivity`
// +kubebuilder:printcolumn:name="Origin",type=string,JSONPath=`.status.origin`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Ports",type=string,JSONPath=`.status.ports`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ArrayHost struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ArrayHostSpec `json:"spec"`
	// +optional
	Status ArrayHostStatus `json:"status,omitzero"`
}

// ArrayHostSpec names the node and the array. Orlop writes it.
type ArrayHostSpec struct {
	// NodeName is the Node's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="nodeName cannot change"
	NodeName string `json:"nodeName"`
	// ArrayID is the array's own identity, whatever address it is reached at.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="arrayID cannot change"
	ArrayID string `json:"arrayID"`
	// Provider is the name of the provider that speaks to the array.
	Provider string `json:"provider"`
	// Policy names the HostPolicy that looks after the host.
	Policy string `json:"policy"`
	// Access records how to reach the array, so that the host can be removed after the attachment, the
	// PV and the node have gone.
	Access ArrayAccess `json:"access"`
}

// ArrayAccess is how to reach an array.
type ArrayAccess struct {
	// SecretRef names the CSI driver's Secret for the array.
	SecretRef SecretReference `json:"secretRef"`
	// VolumeHandle is the handle of the attached volume through which Orlop found the array, if any.
	// +optional
	VolumeHandle string `json:"volumeHandle,omitempty"`
	// Address is the array's management address.
	Address string `json:"address"`
	// Entry picks the array's login from a Secret that holds several.
	// +optional
	Entry string `json:"entry,omitempty"`
}

// ArrayHostStatus is the state of the host when the array was last asked.
type ArrayHostStatus struct {
	CommonStatus `json:",inline"`
	// ArrayName is the array's name for itself.
	// +optional
	ArrayName string `json:"arrayName,omitempty"`
	// HostName is the host's name on the array.
	// +optional
	HostName string `json:"hostName,omitempty"`
	// Origin says who made the host. Orlop only ever removes its own.
	// +optional
	Origin HostOrigin `json:"origin,omitempty"`
	// Connectivity is the host's transport.
	// +optional
	Connectivity Connectivity `json:"connectivity,omitempty"`
	// Ports are the node's initiators that the host has, or is being given.
	// +listType=atomic
	// +optional
	Ports []string `json:"ports,omitempty"`
	// Options are the provider's own settings for the host.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Options *runtime.RawExtension `json:"options,omitempty"`
	// KeepDefinition records that the node asked never to be undefined.
	// +optional
	KeepDefinition bool `json:"keepDefinition,omitempty"`
	// Targets are the iSCSI targets that the node's agent is to log in to.
	// +listType=atomic
	// +optional
	Targets []ISCSITarget `json:"targets,omitempty"`
}

// HostOrigin says who made a host.
// +kubebuilder:validation:Enum=Creating;Created;Adopted
type HostOrigin string

const (
	// OriginCreating is written before the array is asked to create the host, so
	// that after a crash the host is still known to be Orlop's.
	OriginCreating HostOrigin = "Creating"
	// OriginCreated means that Orlop made the host, or was told to inherit it.
	OriginCreated HostOrigin = "Created"
	// OriginAdopted means that the host was there already.
	OriginAdopted HostOrigin = "Adopted"
)

// ISCSITarget is an iSCSI target of an array, and the address to reach it at.
type ISCSITarget struct {
	// IQN is the target's name.
	IQN string `json:"iqn"`
	// Portal is host:port.
	Portal string `json:"portal"`
}

// ArrayHostList is a list of ArrayHosts.
//
// +kubebuilder:object:root=true
type ArrayHostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ArrayHost `json:"items"`
}

package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// HostPolicy defines nodes as hosts on the arrays that a CSI driver uses.
// Deleting it removes nothing from any array.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=orlop
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Provider",type=string,JSONPath=`.spec.provider`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Hosts",type=integer,JSONPath=`.status.hosts`
// +kubebuilder:printcolumn:name="Defined",type=integer,JSONPath=`.status.defined`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type HostPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec HostPolicySpec `json:"spec"`
	// +optional
	Status HostPolicyStatus `json:"status,omitzero"`
}

// HostPolicySpec says which nodes are defined, when and how.
type HostPolicySpec struct {
	// Provider is the name of the provider that speaks to the arrays.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Provider string `json:"provider"`
	// Mode says when a node is defined.
	// +kubebuilder:default=OnAttach
	// +optional
	Mode HostMode `json:"mode,omitempty"`
	// NodeSelector limits the policy to some nodes. Unset selects all. A node
	// that stops matching stays defined.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	// Prefix goes before the names of new hosts. Existing hosts keep theirs.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Prefix string `json:"prefix,omitempty"`
	// Connectivity is the transport. Unset lets the provider choose.
	// +optional
	Connectivity Connectivity `json:"connectivity,omitempty"`
	// Login has Orlop's agent log in to the arrays' iSCSI targets.
	// +optional
	Login bool `json:"login,omitempty"`
	// DepartedNodes says what happens to the hosts that Orlop created for a node
	// once the Node is deleted. The default is Undefine.
	// +optional
	DepartedNodes DeparturePolicy `json:"departedNodes,omitempty"`
	// CheckInterval is how often each host is compared with its array. The
	// default is the interval that Orlop checks backends at, 5m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="checkInterval must be a duration of at least 1s, such as 10m"
	// +optional
	CheckInterval *metav1.Duration `json:"checkInterval,omitempty"`
	// Config holds settings that the provider defines. Unknown keys are refused.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Config *runtime.RawExtension `json:"config,omitempty"`
}

// HostMode says when a node is defined on an array.
// +kubebuilder:validation:Enum=OnAttach;Eager
type HostMode string

const (
	// HostModeOnAttach defines a node when a volume of the array is attached to it.
	HostModeOnAttach HostMode = "OnAttach"
	// HostModeEager defines every selected node on every array that the driver's
	// StorageClasses name.
	HostModeEager HostMode = "Eager"
)

// Connectivity is the transport between a node and an array.
// +kubebuilder:validation:Enum=iscsi;fc;nvmeofc
type Connectivity string

// DeparturePolicy says what happens to the hosts of a deleted Node.
// +kubebuilder:validation:Enum=Undefine;Keep
type DeparturePolicy string

const (
	// DepartureUndefine removes a host that Orlop created, once nothing is mapped to it.
	DepartureUndefine DeparturePolicy = "Undefine"
	// DepartureKeep leaves every host on its array.
	DepartureKeep DeparturePolicy = "Keep"
)

// HostPolicyStatus sums up the policy's ArrayHosts.
type HostPolicyStatus struct {
	CommonStatus `json:",inline"`
	// Hosts is the number of ArrayHosts.
	// +optional
	Hosts int32 `json:"hosts"`
	// Defined is the number of them that are Ready.
	// +optional
	Defined int32 `json:"defined"`
	// Problems lists the first nodes that are not defined as they should be,
	// including those that have no ArrayHost yet, and then what was skipped.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	Problems []NodeProblem `json:"problems,omitempty"`
}

// NodeProblem says why a node is not defined as it should be.
type NodeProblem struct {
	// Node is the node's name.
	Node string `json:"node"`
	// Reason is a CamelCase word.
	Reason string `json:"reason"`
	// Message names the cause and the remedy.
	Message string `json:"message"`
}

// HostPolicyList is a list of HostPolicies.
//
// +kubebuilder:object:root=true
type HostPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []HostPolicy `json:"items"`
}

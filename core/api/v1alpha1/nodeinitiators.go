package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeInitiators lists the storage ports of the node of the same name. Orlop's
// agent writes it; where no agent runs, an administrator may.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=orlop,path=nodeinitiators,singular=nodeinitiators
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="IQNs",type=string,JSONPath=`.spec.iqns`
// +kubebuilder:printcolumn:name="WWPNs",type=string,JSONPath=`.spec.wwpns`
// +kubebuilder:printcolumn:name="NQNs",type=string,JSONPath=`.spec.nqns`,priority=1
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeInitiators struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeInitiatorsSpec `json:"spec"`
	// +optional
	Status NodeInitiatorsStatus `json:"status,omitzero"`
}

// NodeInitiatorsSpec is a node's ports, by transport.
type NodeInitiatorsSpec struct {
	// IQNs are the node's iSCSI initiator names.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=223
	// +listType=atomic
	// +optional
	IQNs []string `json:"iqns,omitempty"`
	// WWPNs are the node's Fibre Channel port names.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=32
	// +listType=atomic
	// +optional
	WWPNs []string `json:"wwpns,omitempty"`
	// NQNs are the node's NVMe host names.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=223
	// +listType=atomic
	// +optional
	NQNs []string `json:"nqns,omitempty"`
}

// NodeInitiatorsStatus says whether the agent could read the ports and log in.
type NodeInitiatorsStatus struct {
	CommonStatus `json:",inline"`
	// Sessions lists the requested targets that the agent is logged in to.
	// +listType=atomic
	// +optional
	Sessions []ISCSITarget `json:"sessions,omitempty"`
}

// NodeInitiatorsList is a list of NodeInitiators.
//
// +kubebuilder:object:root=true
type NodeInitiatorsList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeInitiators `json:"items"`
}

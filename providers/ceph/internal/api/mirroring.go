package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// ClientProfileMapping pairs profiles and pools with those of a peer cluster,
// so that volumes are found after a failover.
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClientProfileMapping struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   ClientProfileMappingSpec `json:"spec,omitzero"`
	Status v1alpha1.SourceStatus    `json:"status,omitzero"`
}

// ClientProfileMappingSpec lists the pairs.
type ClientProfileMappingSpec struct {
	// Mappings of the same two profiles are combined.
	// +required
	Mappings []Mapping `json:"mappings"`
}

// ProfilePair names a profile here and its counterpart in a peer cluster.
type ProfilePair struct {
	// LocalClientProfile is the profile here.
	// +required
	LocalClientProfile string `json:"localClientProfile"`
	// RemoteClientProfile is the profile in the peer cluster.
	// +required
	RemoteClientProfile string `json:"remoteClientProfile"`
}

// Mapping pairs two profiles, and their pools.
type Mapping struct {
	ProfilePair `json:",inline"`
	// BlockPoolIDMapping lists pairs of pool ids.
	BlockPoolIDMapping []PoolIDPair `json:"blockPoolIdMapping,omitempty"`
}

// PoolIDPair is a local pool's id and a remote pool's.
// +kubebuilder:validation:MinItems=2
// +kubebuilder:validation:MaxItems=2
type PoolIDPair []string

// ClientProfileReplication says where a profile's volumes are replicated to.
// Of several for one profile, the oldest counts.
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Profile,type=string,JSONPath=`.spec.localClientProfile`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClientProfileReplication struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec   ClientProfileReplicationSpec `json:"spec"`
	Status PhasedStatus                 `json:"status,omitzero"`
}

// ClientProfileReplicationSpec names the destination.
type ClientProfileReplicationSpec struct {
	ProfilePair `json:",inline"`
	// RBD is for rbd volumes.
	RBD RBDReplication `json:"rbd,omitzero"`
}

// RBDReplication is the rbd part of a replication.
type RBDReplication struct {
	// PoolMapping gives the remote id of each local pool.
	PoolMapping []RemotePool `json:"poolMapping,omitempty"`
}

// RemotePool pairs a local pool with a remote one.
type RemotePool struct {
	// Name is the local pool's name.
	// +required
	Name string `json:"name"`
	// RemoteID is the remote pool's id.
	// +required
	RemoteID string `json:"remoteID"`
}

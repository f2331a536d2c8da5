package api

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// CephConnection says how to reach a Ceph cluster.
// +kubebuilder:subresource:status
type CephConnection struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   CephConnectionSpec `json:"spec,omitzero"`
	Status NoStatus           `json:"status,omitzero"`
}

// CephConnectionSpec describes the cluster.
type CephConnectionSpec struct {
	// Monitors are the monitors' addresses.
	// +required
	// +kubebuilder:validation:MinItems=1
	Monitors []string `json:"monitors"`
	// ReadAffinity sends reads to the nearest OSD.
	ReadAffinity *ReadAffinity `json:"readAffinity,omitempty"`
	// RBDMirrorDaemonCount is the number of rbd-mirror daemons.
	// +kubebuilder:validation:Minimum=1
	RBDMirrorDaemonCount int `json:"rbdMirrorDaemonCount,omitempty"`
}

// ReadAffinity says what is near a node.
type ReadAffinity struct {
	// CrushLocationLabels are the node labels that give its CRUSH location.
	// +required
	// +kubebuilder:validation:MinItems=1
	CrushLocationLabels []string `json:"crushLocationLabels"`
}

// ClientProfile is one record of ceph-csi-config. StorageClasses give its name
// as their clusterID.
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Connection,type=string,JSONPath=`.spec.cephConnectionRef.name`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClientProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   ClientProfileSpec `json:"spec,omitzero"`
	Status PhasedStatus      `json:"status,omitzero"`
}

// ClientProfileSpec says how the drivers use a Ceph cluster.
type ClientProfileSpec struct {
	// CephConnectionRef names a CephConnection in the same namespace.
	// +required
	CephConnectionRef Reference `json:"cephConnectionRef"`
	// CephFS is for cephfs drivers.
	CephFS CephFSProfile `json:"cephFs,omitzero"`
	// RBD is for rbd drivers.
	RBD *PoolAccess `json:"rbd,omitempty"`
	// NFS is for nfs drivers.
	NFS *NFSProfile `json:"nfs,omitempty"`
	// NVMeoF is for nvmeof drivers.
	NVMeoF PoolAccess `json:"nvmeof,omitzero"`
}

// PoolAccess says where in a pool a driver works, and with which Secrets.
type PoolAccess struct {
	// RadosNamespace cannot be changed, since volumes would be lost from view.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="radosNamespace is immutable"
	RadosNamespace string `json:"radosNamespace,omitempty"`
	// Secrets are used where a volume names none.
	Secrets Secrets `json:"cephCsiSecrets,omitzero"`
}

// Secrets names Ceph credentials.
type Secrets struct {
	// ControllerPublishSecret is for attaching and detaching.
	ControllerPublishSecret corev1.SecretReference `json:"controllerPublishSecret,omitzero"`
	// NodePublishSecret is for mounting. Only rbd uses it.
	NodePublishSecret corev1.SecretReference `json:"nodePublishSecret,omitzero"`
}

// CephFSProfile is the cephfs part of a profile.
type CephFSProfile struct {
	PoolAccess `json:",inline"`
	// SubVolumeGroup holds the volumes.
	SubVolumeGroup string `json:"subVolumeGroup,omitempty"`
	// KernelMountOptions are for the kernel client.
	KernelMountOptions MountOptions `json:"kernelMountOptions,omitzero"`
	// FuseMountOptions are for ceph-fuse.
	FuseMountOptions MountOptions `json:"fuseMountOptions,omitzero"`
}

// NFSProfile has no settings.
type NFSProfile struct{}

// PhasedStatus adds a phase to Orlop's status.
type PhasedStatus struct {
	v1alpha1.SourceStatus `json:",inline"`
	// Phase is Ready; or else Failed for a profile, and Rejected for a replication.
	Phase string `json:"phase,omitempty"`
	// Message explains the phase.
	Message string `json:"message,omitempty"`
}

// The values of [PhasedStatus.Phase].
const (
	PhaseReady    = "Ready"
	PhaseFailed   = "Failed"
	PhaseRejected = "Rejected"
)

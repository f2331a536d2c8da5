package api

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// PodSettings are what both plugins can be given. A map or list replaces the
// default's, even when it is empty.
type PodSettings struct {
	// ServiceAccountName defaults to <prefix><type>-nodeplugin-sa or -ctrlplugin-sa.
	ServiceAccountName *string `json:"serviceAccountName,omitempty"`
	// PriorityClassName is the pods' priority class.
	PriorityClassName *string `json:"priorityClassName,omitempty"`
	// Labels go on the pods. They cannot change the label "app".
	Labels map[string]string `json:"labels,omitzero"`
	// Annotations go on the pods.
	Annotations map[string]string `json:"annotations,omitzero"`
	// Affinity places the pods. Controller pods avoid each other unless podAntiAffinity is set.
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// Tolerations go on the pods.
	Tolerations []corev1.Toleration `json:"tolerations,omitzero"`
	// ImagePullSecrets go on the pods.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitzero"`
	// Volumes adds volumes, and mounts in the plugin's container. A built-in name replaces that one.
	Volumes []Volume `json:"volumes,omitzero"`
	// ImagePullPolicy applies to every container. The default is IfNotPresent.
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	// ContainerExtraArgs appends arguments, by container name.
	ContainerExtraArgs map[string][]string `json:"containerExtraArgs,omitzero"`
}

// Volume is a volume, a mount, or both. A part without a name is ignored.
type Volume struct {
	// Volume is as in a Pod.
	Volume corev1.Volume `json:"volume,omitzero"`
	// Mount is as in a container.
	Mount corev1.VolumeMount `json:"mount,omitzero"`
}

// NodePlugin sets up the DaemonSets.
type NodePlugin struct {
	PodSettings `json:",inline"`
	// UpdateStrategy defaults to one node at a time.
	UpdateStrategy *appsv1.DaemonSetUpdateStrategy `json:"updateStrategy,omitempty"`
	// Resources holds requests and limits, by container.
	Resources NodeResources `json:"resources,omitzero"`
	// KubeletDirPath defaults to /var/lib/kubelet.
	KubeletDirPath string `json:"kubeletDirPath,omitempty"`
	// EnableSELinuxHostMount mounts the host's /etc/selinux.
	EnableSELinuxHostMount *bool `json:"enableSeLinuxHostMount,omitempty"`
	// FormerSELinuxHostMount is how the first v1alpha1 spelt enableSeLinuxHostMount.
	FormerSELinuxHostMount *bool `json:"EnableSeLinuxHostMount,omitempty"`
	// Topology turns on topology-aware provisioning (rbd).
	Topology *Topology `json:"topology,omitempty"`
}

// Topology says where a node is.
type Topology struct {
	// DomainLabels are the node labels that name its failure domains.
	// +required
	DomainLabels []string `json:"domainLabels"`
}

// ControllerPlugin sets up the Deployment.
type ControllerPlugin struct {
	PodSettings `json:",inline"`
	// Replicas defaults to 2, or to 1 in a cluster of one node.
	// +kubebuilder:validation:Minimum=1
	Replicas *int32 `json:"replicas,omitempty"`
	// DeploymentStrategy defaults to Recreate. A RollingUpdate has no surge unless it sets one.
	DeploymentStrategy *appsv1.DeploymentStrategy `json:"deploymentStrategy,omitempty"`
	// HostNetwork puts the pods on the host's network.
	HostNetwork *bool `json:"hostNetwork,omitempty"`
	// Privileged applies to the containers that write log files, as SELinux may require.
	Privileged *bool `json:"privileged,omitempty"`
	// Resources holds requests and limits, by container.
	Resources ControllerResources `json:"resources,omitzero"`
}

// CommonResources are for the containers that both plugins have.
type CommonResources struct {
	Plugin     *corev1.ResourceRequirements `json:"plugin,omitempty"`
	Liveness   *corev1.ResourceRequirements `json:"liveness,omitempty"`
	Addons     *corev1.ResourceRequirements `json:"addons,omitempty"`
	LogRotator *corev1.ResourceRequirements `json:"logRotator,omitempty"`
}

// NodeResources are for the node plugin's containers.
type NodeResources struct {
	CommonResources `json:",inline"`
	Registrar       *corev1.ResourceRequirements `json:"registrar,omitempty"`
}

// ControllerResources are for the controller plugin's containers.
type ControllerResources struct {
	CommonResources `json:",inline"`
	Provisioner     *corev1.ResourceRequirements `json:"provisioner,omitempty"`
	Resizer         *corev1.ResourceRequirements `json:"resizer,omitempty"`
	Attacher        *corev1.ResourceRequirements `json:"attacher,omitempty"`
	Snapshotter     *corev1.ResourceRequirements `json:"snapshotter,omitempty"`
	OMapGenerator   *corev1.ResourceRequirements `json:"omapGenerator,omitempty"`
}

package driver

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
)

// builtIn returns the defaults of last resort.
func builtIn() api.DriverSpec {
	pod := api.PodSettings{ImagePullPolicy: corev1.PullIfNotPresent}
	return api.DriverSpec{
		Log:            &api.Log{},
		ClusterName:    new(""),
		GRPCTimeout:    150,
		FSGroupPolicy:  storagev1.FileFSGroupPolicy,
		AttachRequired: new(true),
		LeaderElection: api.LeaderElection{LeaseDuration: 137, RenewDeadline: 107, RetryPeriod: 26},
		NodePlugin: api.NodePlugin{
			PodSettings:    pod,
			UpdateStrategy: &appsv1.DaemonSetUpdateStrategy{},
			KubeletDirPath: "/var/lib/kubelet",
		},
		ControllerPlugin: api.ControllerPlugin{
			PodSettings:        pod,
			DeploymentStrategy: &appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		},
	}
}

// merge returns own, with what it leaves unset taken from base. A false, an
// empty list and an empty map count as set.
func merge(own, base api.DriverSpec) api.DriverSpec {
	return api.DriverSpec{
		Log:              cmp.Or(own.Log, base.Log),
		ImageSet:         cmp.Or(own.ImageSet, base.ImageSet),
		ClusterName:      cmp.Or(own.ClusterName, base.ClusterName),
		EnableMetadata:   cmp.Or(own.EnableMetadata, base.EnableMetadata),
		EnableFencing:    cmp.Or(own.EnableFencing, base.EnableFencing),
		GRPCTimeout:      cmp.Or(own.GRPCTimeout, base.GRPCTimeout),
		SnapshotPolicy:   cmp.Or(own.SnapshotPolicy, base.SnapshotPolicy),
		GenerateOMapInfo: cmp.Or(own.GenerateOMapInfo, base.GenerateOMapInfo),
		FSGroupPolicy:    cmp.Or(own.FSGroupPolicy, base.FSGroupPolicy),
		AttachRequired:   cmp.Or(own.AttachRequired, base.AttachRequired),
		Encryption:       cmp.Or(own.Encryption, base.Encryption),
		Liveness:         cmp.Or(own.Liveness, base.Liveness),
		LeaderElection: api.LeaderElection{
			LeaseDuration: cmp.Or(own.LeaderElection.LeaseDuration, base.LeaderElection.LeaseDuration),
			RenewDeadline: cmp.Or(own.LeaderElection.RenewDeadline, base.LeaderElection.RenewDeadline),
			RetryPeriod:   cmp.Or(own.LeaderElection.RetryPeriod, base.LeaderElection.RetryPeriod),
		},
		DeployCSIAddons:    cmp.Or(own.DeployCSIAddons, base.DeployCSIAddons),
		CephFSClientType:   cmp.Or(own.CephFSClientType, base.CephFSClientType),
		KernelMountOptions: orMap(own.KernelMountOptions, base.KernelMountOptions),
		FuseMountOptions:   orMap(own.FuseMountOptions, base.FuseMountOptions),
		NodePlugin:         mergeNode(own.NodePlugin, base.NodePlugin),
		ControllerPlugin:   mergeController(own.ControllerPlugin, base.ControllerPlugin),
	}
}

func mergeNode(own, base api.NodePlugin) api.NodePlugin {
	return api.NodePlugin{
		PodSettings:    mergePod(own.PodSettings, base.PodSettings),
		UpdateStrategy: cmp.Or(own.UpdateStrategy, base.UpdateStrategy),
		Resources: api.NodeResources{
			CommonResources: mergeResources(own.Resources.CommonResources, base.Resources.CommonResources),
			Registrar:       cmp.Or(own.Resources.Registrar, base.Resources.Registrar),
		},
		KubeletDirPath: cmp.Or(own.KubeletDirPath, base.KubeletDirPath),
		EnableSELinuxHostMount: cmp.Or(
			own.EnableSELinuxHostMount, own.FormerSELinuxHostMount,
			base.EnableSELinuxHostMount, base.FormerSELinuxHostMount),
		Topology: cmp.Or(own.Topology, base.Topology),
	}
}

func mergeController(own, base api.ControllerPlugin) api.ControllerPlugin {
	return api.ControllerPlugin{
		PodSettings:        mergePod(own.PodSettings, base.PodSettings),
		Replicas:           cmp.Or(own.Replicas, base.Replicas),
		DeploymentStrategy: cmp.Or(own.DeploymentStrategy, base.DeploymentStrategy),
		HostNetwork:        cmp.Or(own.HostNetwork, base.HostNetwork),
		Privileged:         cmp.Or(own.Privileged, base.Privileged),
		Resources: api.ControllerResources{
			CommonResources: mergeResources(own.Resources.CommonResources, base.Resources.CommonResources),
			Provisioner:     cmp.Or(own.Resources.Provisioner, base.Resources.Provisioner),
			Resizer:         cmp.Or(own.Resources.Resizer, base.Resources.Resizer),
			Attacher:        cmp.Or(own.Resources.Attacher, base.Resources.Attacher),
			Snapshotter:     cmp.Or(own.Resources.Snapshotter, base.Resources.Snapshotter),
			OMapGenerator:   cmp.Or(own.Resources.OMapGenerator, base.Resources.OMapGenerator),
		},
	}
}

func mergePod(own, base api.PodSettings) api.PodSettings {
	return api.PodSettings{
		ServiceAccountName: cmp.Or(own.ServiceAccountName, base.ServiceAccountName),
		PriorityClassName:  cmp.Or(own.PriorityClassName, base.PriorityClassName),
		Labels:             orMap(own.Labels, base.Labels),
		Annotations:        orMap(own.Annotations, base.Annotations),
		Affinity:           cmp.Or(own.Affinity, base.Affinity),
		Tolerations:        orList(own.Tolerations, base.Tolerations),
		ImagePullSecrets:   orList(own.ImagePullSecrets, base.ImagePullSecrets),
		Volumes:            orList(own.Volumes, base.Volumes),
		ImagePullPolicy:    cmp.Or(own.ImagePullPolicy, base.ImagePullPolicy),
		ContainerExtraArgs: orMap(own.ContainerExtraArgs, base.ContainerExtraArgs),
	}
}

func mergeResources(own, base api.CommonResources) api.CommonResources {
	return api.CommonResources{
		Plugin:     cmp.Or(own.Plugin, base.Plugin),
		Liveness:   cmp.Or(own.Liveness, base.Liveness),
		Addons:     cmp.Or(own.Addons, base.Addons),
		LogRotator: cmp.Or(own.LogRotator, base.LogRotator),
	}
}

func orMap[M ~map[string]V, V any](own, base M) M {
	if own != nil {
		return own
	}
	return base
}

func orList[T any](own, base []T) []T {
	if own != nil {
		return own
	}
	return base
}

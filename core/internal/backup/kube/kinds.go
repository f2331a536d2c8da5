package kube

import (
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// The IDs of the resources that have rules of their own.
const (
	APIServices         = "apiservices.apiregistration.k8s.io"
	Backends            = "backends.orlop.dev"
	Claims              = "persistentvolumeclaims"
	ClusterRoleBindings = "clusterrolebindings.rbac.authorization.k8s.io"
	ClusterRoles        = "clusterroles.rbac.authorization.k8s.io"
	ConfigMaps          = "configmaps"
	CRDs                = "customresourcedefinitions.apiextensions.k8s.io"
	CronJobs            = "cronjobs.batch"
	DaemonSets          = "daemonsets.apps"
	Deployments         = "deployments.apps"
	Jobs                = "jobs.batch"
	Namespaces          = "namespaces"
	Pods                = "pods"
	PriorityClasses     = "priorityclasses.scheduling.k8s.io"
	ReplicaSets         = "replicasets.apps"
	RoleBindings        = "rolebindings.rbac.authorization.k8s.io"
	Roles               = "roles.rbac.authorization.k8s.io"
	Secrets             = "secrets"
	ServiceAccounts     = "serviceaccounts"
	Services            = "services"
	Shares              = "shares.orlop.dev"
	SnapshotClasses     = "volumesnapshotclasses.snapshot.storage.k8s.io"
	SnapshotContents    = "volumesnapshotcontents.snapshot.storage.k8s.io"
	Snapshots           = "volumesnapshots.snapshot.storage.k8s.io"
	StatefulSets        = "statefulsets.apps"
	StorageClasses      = "storageclasses.storage.k8s.io"
	VolumeRequests      = "volumerequests.orlop.dev"
	Volumes             = "persistentvolumes"
)

// Kinds that every cluster serves at these versions.
var (
	Namespace    = &Resource{ID: Namespaces, Version: "v1", Kind: "Namespace"}
	CRD          = &Resource{ID: CRDs, Version: "v1", Kind: "CustomResourceDefinition"}
	Pod          = &Resource{ID: Pods, Version: "v1", Kind: "Pod", Namespaced: true}
	Claim        = &Resource{ID: Claims, Version: "v1", Kind: "PersistentVolumeClaim", Namespaced: true}
	Service      = &Resource{ID: Services, Version: "v1", Kind: "Service", Namespaced: true}
	Volume       = &Resource{ID: Volumes, Version: "v1", Kind: "PersistentVolume"}
	Share        = &Resource{ID: Shares, Version: v1alpha1.GroupVersion.Version, Kind: "Share"}
	StorageClass = &Resource{ID: StorageClasses, Version: "v1", Kind: "StorageClass"}

	// Workloads are the kinds that make pods.
	Workloads = []*Resource{
		{ID: CronJobs, Version: "v1", Kind: "CronJob", Namespaced: true},
		{ID: DaemonSets, Version: "v1", Kind: "DaemonSet", Namespaced: true},
		{ID: Deployments, Version: "v1", Kind: "Deployment", Namespaced: true},
		{ID: Jobs, Version: "v1", Kind: "Job", Namespaced: true},
		{ID: ReplicaSets, Version: "v1", Kind: "ReplicaSet", Namespaced: true},
		{ID: "replicationcontrollers", Version: "v1", Kind: "ReplicationController", Namespaced: true},
		{ID: StatefulSets, Version: "v1", Kind: "StatefulSet", Namespaced: true},
	}
)

// PodPath returns what goes before a path in a pod, such as "spec.volumes", to
// find it in an object of the resource. It is false for kinds that hold no pod.
func PodPath(resource string) (string, bool) {
	switch resource {
	case Pods:
		return "", true
	case CronJobs:
		return "spec.jobTemplate.spec.template.", true
	}
	return "spec.template.", slices.ContainsFunc(Workloads, func(r *Resource) bool { return r.ID == resource })
}

// CutOrdinal splits a name such as "data-db-0" into "data-db" and "0".
func CutOrdinal(name string) (stem, ordinal string, ok bool) {
	i := strings.LastIndexByte(name, '-')
	if i < 0 || i == len(name)-1 || strings.Trim(name[i+1:], "0123456789") != "" {
		return name, "", false
	}
	return name[:i], name[i+1:], true
}

// ShareVolume returns where a Share's PV leads. It is zero for any other PV.
func (o Object) ShareVolume() v1alpha1.ShareVolume {
	return v1alpha1.ShareVolume{
		Backend: o.Annotation(v1alpha1.AnnotationBackend), Volume: o.Annotation(v1alpha1.AnnotationVolume),
		Path: o.Annotation(v1alpha1.AnnotationPath),
	}
}

// Share returns the name of the Share that made a claim or a PV, or "".
func (o Object) Share() string {
	owner := o.Annotation(v1alpha1.AnnotationOwner)
	if name, ok := strings.CutPrefix(owner, "Share."+v1alpha1.GroupVersion.Group+"/"); ok {
		return name
	}
	return ""
}

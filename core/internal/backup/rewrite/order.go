package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// order has each kind after what it needs. "" stands for all other kinds. What
// intercepts requests comes last, since its server may not be running yet.
var order = []string{
	kube.CRDs, kube.Namespaces, kube.StorageClasses, kube.SnapshotClasses, kube.SnapshotContents, kube.Snapshots,
	kube.Volumes, kube.Claims, kube.ClusterRoles, kube.Roles, kube.ServiceAccounts, kube.ClusterRoleBindings,
	kube.RoleBindings, kube.Secrets, kube.ConfigMaps, "limitranges", kube.PriorityClasses, "runtimeclasses.node.k8s.io",
	"networkpolicies.networking.k8s.io", kube.Pods, kube.ReplicaSets, "endpoints", kube.Services,
	"",
	kube.APIServices, "validatingadmissionpolicybindings.admissionregistration.k8s.io",
	"mutatingwebhookconfigurations.admissionregistration.k8s.io", "validatingwebhookconfigurations.admissionregistration.k8s.io",
}

// Compare orders kinds for a restore.
func Compare(a, b *kube.Resource) int {
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID))
}

func rank(r *kube.Resource) int {
	if i := slices.Index(order, r.ID); i >= 0 {
		return i
	}
	return slices.Index(order, "")
}

// clusterMade are kinds that describe one cluster's life, and mean nothing in another.
var clusterMade = []string{
	"nodes", "events", "events.events.k8s.io", "csinodes.storage.k8s.io", "volumeattachments.storage.k8s.io",
	"csistoragecapacities.storage.k8s.io", "ipaddresses.networking.k8s.io", "resourceslices.resource.k8s.io",
	"backups.orlop.dev", "restores.orlop.dev", "volumebackups.orlop.dev",
}

// Transient reports whether an object is never restored: the cluster makes it
// for itself, or it has run to its end.
func Transient(o kube.Object) bool {
	switch o.Resource.ID {
	case kube.Pods:
		phase := o.Text("status.phase")
		// A Job's pod carries the old Job's UID, so the new Job would run another beside it.
		return phase == "Succeeded" || phase == "Failed" || o.Annotation("kubernetes.io/config.mirror") != "" || o.Controller("kind") == "Job"
	case kube.Jobs:
		return o.Text("status.completionTime") != ""
	case kube.APIServices:
		return o.Labels().Has("kube-aggregator.kubernetes.io/automanaged")
	case kube.ConfigMaps:
		return o.Name == "kube-root-ca.crt"
	case kube.Secrets:
		return o.Text("type") == tokenType && hasTokenPrefix(o.Name, o.Annotation(accountAnnotation))
	case "endpointslices.discovery.k8s.io":
		return strings.HasSuffix(o.Labels()["endpointslice.kubernetes.io/managed-by"], "-controller.k8s.io")
	case "leases.coordination.k8s.io":
		return o.Namespace == "kube-node-lease" || o.Labels().Has("apiserver.kubernetes.io/identity")
	}
	return slices.Contains(clusterMade, o.Resource.ID)
}

// Own reports whether a kind is Orlop's or one of its providers'.
func Own(r *kube.Resource) bool {
	return strings.HasSuffix("."+r.Group(), "."+v1alpha1.GroupVersion.Group)
}

// Package object reads typed inputs and builds the objects of an answer.
package object

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/provider"
)

// The Kubernetes kinds that the provider reads or writes.
var (
	ConfigMap        = provider.Kind{APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps"}
	Service          = provider.Kind{APIVersion: "v1", Kind: "Service", Resource: "services"}
	ServiceAccount   = provider.Kind{APIVersion: "v1", Kind: "ServiceAccount", Resource: "serviceaccounts"}
	Node             = provider.Kind{APIVersion: "v1", Kind: "Node", Resource: "nodes", ClusterScoped: true}
	PersistentVolume = provider.Kind{
		APIVersion: "v1", Kind: "PersistentVolume", Resource: "persistentvolumes", ClusterScoped: true,
	}
	Deployment    = provider.Kind{APIVersion: "apps/v1", Kind: "Deployment", Resource: "deployments"}
	DaemonSet     = provider.Kind{APIVersion: "apps/v1", Kind: "DaemonSet", Resource: "daemonsets"}
	NetworkPolicy = provider.Kind{
		APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy", Resource: "networkpolicies",
	}
	CSIDriver = provider.Kind{
		APIVersion: "storage.k8s.io/v1", Kind: "CSIDriver", Resource: "csidrivers", ClusterScoped: true,
	}
	Role        = provider.Kind{APIVersion: rbacV1, Kind: "Role", Resource: "roles"}
	RoleBinding = provider.Kind{APIVersion: rbacV1, Kind: "RoleBinding", Resource: "rolebindings"}
	ClusterRole = provider.Kind{
		APIVersion: rbacV1, Kind: "ClusterRole", Resource: "clusterroles", ClusterScoped: true,
	}
	ClusterRoleBinding = provider.Kind{
		APIVersion: rbacV1, Kind: "ClusterRoleBinding", Resource: "clusterrolebindings", ClusterScoped: true,
	}
)

const rbacV1 = "rbac.authorization.k8s.io/v1"

// Header is an object without its body.
type Header struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

// Named returns the header of an object. A cluster-scoped kind ignores namespace.
func Named(kind provider.Kind, namespace, name string) Header {
	if kind.ClusterScoped {
		namespace = ""
	}
	return Header{
		TypeMeta:   metav1.TypeMeta{APIVersion: kind.APIVersion, Kind: kind.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
	}
}

// WithSpec is an object without the empty status that its API type would send.
type WithSpec[Spec any] struct {
	Header `json:",inline"`
	Spec   Spec `json:"spec"`
}

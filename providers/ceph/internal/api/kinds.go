// Package api holds the kinds of csi.ceph.io. One set of types serves v1 and
// v1alpha1, since the later version only adds fields.
//
// +groupName=csi.ceph.io
// +versionName=v1
// +kubebuilder:validation:Optional
package api

import "github.com/orlop-storage/orlop/core/provider"

//go:generate controller-gen crd:generateEmbeddedObjectMeta=true paths=. output:crd:dir=crds
//go:generate go run ../packcrds crds

const (
	// Group is the API group of every kind here.
	Group = "csi.ceph.io"
	// OlderVersion is what clusters set up by ceph-csi-operator v0.1 or v0.2 serve.
	OlderVersion = "v1alpha1"
)

// The kinds of the group.
var (
	DriverKind      = kind("Driver", "drivers")
	ConfigKind      = kind("OperatorConfig", "operatorconfigs")
	ConnectionKind  = kind("CephConnection", "cephconnections")
	ProfileKind     = kind("ClientProfile", "clientprofiles")
	MappingKind     = kind("ClientProfileMapping", "clientprofilemappings")
	ReplicationKind = kind("ClientProfileReplication", "clientprofilereplications")
)

func kind(name, resource string) provider.Kind {
	return provider.Kind{APIVersion: Group + "/v1", Kind: name, Resource: resource}
}

// Reference names an object in the same namespace.
// +kubebuilder:validation:XValidation:rule="has(self.name) && size(self.name) > 0",message="name must not be empty"
// +structType=atomic
type Reference struct {
	// Name is the object's name.
	Name string `json:"name,omitempty"`
}

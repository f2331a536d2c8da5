// Package v1alpha1 holds the kinds of azureblob.orlop.dev/v1alpha1.
//
// +kubebuilder:object:generate=true
// +groupName=azureblob.orlop.dev
package v1alpha1

import (
	_ "embed" // for the CRD

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate controller-gen object crd paths=. output:crd:dir=crds

// GroupVersion is the group and version of every kind here.
var GroupVersion = schema.GroupVersion{Group: "azureblob.orlop.dev", Version: "v1alpha1"}

//go:embed crds/azureblob.orlop.dev_kubeflowstorages.yaml
var crd string

// CRD returns KubeflowStorage's CustomResourceDefinition, as YAML.
func CRD() []byte { return []byte(crd) }

// AddToScheme adds every kind here to a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &KubeflowStorage{}, &KubeflowStorageList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

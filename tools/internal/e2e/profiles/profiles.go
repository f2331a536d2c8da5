// Package profiles stands in for Kubeflow's Profile kind.
package profiles

import (
	_ "embed" // for the CRD

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// CRD is the kind's definition, as YAML.
//
//go:embed crd.yaml
var CRD string

// Named returns a Profile. Nothing makes its namespace, as Kubeflow would.
func Named(name string) *unstructured.Unstructured {
	return e2e.Object("kubeflow.org/v1", "Profile", "", name)
}

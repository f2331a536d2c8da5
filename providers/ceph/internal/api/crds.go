package api

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/provider"
)

//go:embed crds/*.yaml
var crdFiles embed.FS

// CRDs returns the CustomResourceDefinitions of the group.
func CRDs() ([]provider.Object, error) {
	names, err := fs.Glob(crdFiles, "crds/*.yaml")
	if err != nil {
		return nil, err
	}
	crds := make([]provider.Object, len(names))
	for i, name := range names {
		if crds[i], err = loadCRD(name); err != nil {
			return nil, fmt.Errorf("load %s: %w", name, err)
		}
	}
	return crds, nil
}

func loadCRD(name string) (provider.Object, error) {
	data, err := crdFiles.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var crd map[string]any
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return nil, err
	}
	if err := serveOlderVersion(crd); err != nil {
		return nil, err
	}
	return provider.NewObject(crd)
}

// serveOlderVersion adds v1alpha1 with the schema of v1. Without it, old files
// would be refused, and so would the CRD where that version was ever stored.
func serveOlderVersion(crd map[string]any) error {
	versions, _, err := unstructured.NestedSlice(crd, "spec", "versions")
	if err != nil {
		return err
	}
	current, ok := versions[0].(map[string]any)
	if !ok {
		return fmt.Errorf("spec.versions holds a %T", versions[0])
	}
	older := maps.Clone(current)
	older["name"], older["storage"], older["deprecated"] = OlderVersion, false, true
	return unstructured.SetNestedSlice(crd, append(versions, older), "spec", "versions")
}

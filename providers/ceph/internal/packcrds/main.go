// Command packcrds turns the CRDs that controller-gen wrote into the JSON that the
// provider ships, so that it parses nothing at its start. The chart has them as YAML.
//
// It adds the older version, and drops the descriptions inside Kubernetes' own types.
// With those, a CRD would not fit in the annotation that client-side `kubectl apply` writes.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// olderVersion is api.OlderVersion. That package does not compile without this command's output.
const olderVersion = "v1alpha1"

// embedded names the properties whose type is Kubernetes' own.
var embedded = []string{
	"affinity", "tolerations", "volume", "mount", "imagePullSecrets",
	"resources", "updateStrategy", "deploymentStrategy", "conditions",
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: packcrds FOLDER")
	}
	files, err := filepath.Glob(filepath.Join(os.Args[1], "*.yaml"))
	if err != nil {
		log.Fatal(err)
	}
	for _, file := range files {
		if err := pack(file); err != nil {
			log.Fatalf("%s: %v", file, err)
		}
	}
}

func pack(file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var crd map[string]any
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return err
	}
	trim(crd, false, false)
	if err := serveOlderVersion(crd); err != nil {
		return err
	}
	if data, err = json.Marshal(crd); err != nil {
		return err
	}
	if err := os.WriteFile(strings.TrimSuffix(file, ".yaml")+".json", append(data, '\n'), 0o644); err != nil {
		return err
	}
	return os.Remove(file)
}

// serveOlderVersion adds v1alpha1 with the schema of v1. Without it, old files
// would be refused, and so would the CRD where that version was ever stored.
func serveOlderVersion(crd map[string]any) error {
	versions, _, _ := unstructured.NestedSlice(crd, "spec", "versions")
	if len(versions) != 1 {
		return errors.New("spec.versions must hold one version")
	}
	current, ok := versions[0].(map[string]any)
	if !ok {
		return fmt.Errorf("spec.versions holds a %T", versions[0])
	}
	older := maps.Clone(current)
	older["name"], older["storage"], older["deprecated"] = olderVersion, false, true
	return unstructured.SetNestedSlice(crd, append(versions, older), "spec", "versions")
}

// trim keeps the description of an embedded property itself, and drops those below it.
func trim(node any, drop, dropBelow bool) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			trim(item, drop, dropBelow)
		}
	case map[string]any:
		if _, isText := node["description"].(string); isText && drop {
			delete(node, "description")
		}
		for key, child := range node {
			trim(child, dropBelow, dropBelow || slices.Contains(embedded, key))
		}
	}
}

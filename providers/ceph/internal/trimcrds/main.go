// Command trimcrds drops the descriptions inside Kubernetes' own types from the
// CRDs in a folder. With them, a CRD would not fit in the annotation that
// client-side `kubectl apply` writes.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"
)

// embedded names the properties whose type is Kubernetes' own.
var embedded = []string{
	"affinity", "tolerations", "volume", "mount", "imagePullSecrets",
	"resources", "updateStrategy", "deploymentStrategy", "conditions",
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: trimcrds FOLDER")
	}
	files, err := filepath.Glob(filepath.Join(os.Args[1], "*.yaml"))
	if err != nil {
		log.Fatal(err)
	}
	for _, file := range files {
		if err := trimFile(file); err != nil {
			log.Fatal(err)
		}
	}
}

func trimFile(file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var crd any
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	trim(crd, false, false)
	if data, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o644)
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

// Command apidoc writes the API reference from the CRDs of Orlop and of its
// providers. Its argument is the root of the checkout.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path"
	"path/filepath"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

//go:generate go run . ../../..

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: apidoc CHECKOUT")
	}
	crds, err := readCRDs(os.DirFS(os.Args[1]))
	if err == nil {
		err = os.WriteFile(filepath.Join(os.Args[1], "docs", "reference", "api.md"), []byte(reference(crds)), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// readCRDs returns Orlop's own, and then each provider's.
func readCRDs(checkout fs.FS) ([]apiextensionsv1.CustomResourceDefinition, error) {
	var crds []apiextensionsv1.CustomResourceDefinition
	read := func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Base(path.Dir(name)) != "crds" {
			return err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		content, err := fs.ReadFile(checkout, name)
		if err := cmp.Or(err, yaml.UnmarshalStrict(content, &crd)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions,
			func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Storage })
		if len(crd.Spec.Versions) != 1 || crd.Spec.Versions[0].Schema == nil {
			return fmt.Errorf("%s: no stored version with a schema", name)
		}
		crds = append(crds, crd)
		return nil
	}
	err := errors.Join(fs.WalkDir(checkout, "core/api", read), fs.WalkDir(checkout, "providers", read))
	return crds, err
}

package v1alpha1

import (
	"embed"
	"io/fs"
)

//go:embed crds/*.yaml
var crds embed.FS

// CRDs returns the CustomResourceDefinitions of the kinds here, a YAML file
// each in the folder "crds".
func CRDs() fs.FS { return crds }

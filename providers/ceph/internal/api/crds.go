package api

import (
	"embed"
	"io/fs"

	"github.com/orlop-storage/orlop/core/provider"
)

//go:embed crds/*.json
var crdFiles embed.FS

// CRDs returns the CustomResourceDefinitions of the group.
func CRDs() ([]provider.Object, error) {
	names, err := fs.Glob(crdFiles, "crds/*.json")
	if err != nil {
		return nil, err
	}
	crds := make([]provider.Object, len(names))
	for i, name := range names {
		if crds[i], err = crdFiles.ReadFile(name); err != nil {
			return nil, err
		}
	}
	return crds, nil
}

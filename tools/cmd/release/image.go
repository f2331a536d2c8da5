package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const programFolder = "usr/local/bin"

// destination is where an image is pushed. An empty reference is nowhere.
type destination struct {
	reference string
	logins    authn.Keychain
}

// image writes one image for all the platforms to dir/image.
func (c checkout) image(report io.Writer, dir string, platforms []platform, push destination) error {
	// Strict, so that no slip sends it to a default registry.
	tag, err := name.NewTag(push.reference, name.StrictValidation)
	if push.reference != "" && err != nil {
		return fmt.Errorf("%q is not REGISTRY/REPOSITORY:TAG: %w", push.reference, err)
	}
	layers, err := os.MkdirTemp("", "orlop-layers-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(layers)

	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, target := range platforms {
		image, err := c.imageFor(target, filepath.Join(layers, target.String()))
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: target.os, Architecture: target.arch}},
		})
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	dir = filepath.Join(dir, "image")
	if err := c.writeLayout(dir, index); err != nil {
		return err
	}
	fmt.Fprintln(report, dir, digest)
	if push.reference == "" {
		return nil
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(push.logins)); err != nil {
		return fmt.Errorf("push to %s: %w", tag, err)
	}
	fmt.Fprintf(report, "%s@%s\n", tag, digest)
	return nil
}

func (c checkout) writeLayout(dir string, index v1.ImageIndex) error {
	if _, err := os.Stat(filepath.Join(dir, "oci-layout")); err == nil {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	return folder.AppendIndex(index,
		layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": c.version}))
}

// imageFor returns an image whose one layer is kept in layerFile.
func (c checkout) imageFor(target platform, layerFile string) (v1.Image, error) {
	programs, err := c.build(target)
	if err != nil {
		return nil, err
	}
	if err := writeArchive(layerFile, append(c.baseFiles(), programsIn(programFolder, programs)...)); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromFile(layerFile, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: target.os, Architecture: target.arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			// A number, since a kubelet cannot tell that a name is not root.
			User:       "65532:65532",
			Entrypoint: []string{"/" + programFolder + "/orlop"},
			Env:        []string{"PATH=/" + programFolder},
			Labels: map[string]string{
				"org.opencontainers.image.title":    "orlop",
				"org.opencontainers.image.version":  c.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
				"org.opencontainers.image.source":   "https://github.com/orlop-storage/orlop",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

func (c checkout) baseFiles() []member {
	members := []member{{name: "tmp/", mode: 0o1777}}
	for _, folder := range []string{"etc/", "etc/ssl/", "etc/ssl/certs/", "usr/", "usr/local/", programFolder + "/"} {
		members = append(members, member{name: folder, mode: 0o755})
	}
	return append(members,
		member{name: "LICENSE", mode: 0o644, source: filepath.Join(c.root, "LICENSE")},
		member{name: "etc/passwd", mode: 0o644, content: []byte("root:x:0:0::/:\norlop:x:65532:65532::/tmp:\n")},
		member{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: publicRoots()},
	)
}

// publicRoots returns Mozilla's CAs. The building machine's own would differ
// from one to the next, and might include a company's.
func publicRoots() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		// A PEM file cannot say that a root is trusted only in part.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

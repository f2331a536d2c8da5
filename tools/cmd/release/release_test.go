package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var linuxes = []platform{{"linux", "amd64"}, {"linux", "arm64"}}

// tinyCheckout has programs that do nothing, since the real ones take minutes to cross-compile.
func tinyCheckout(t *testing.T) checkout {
	t.Setenv("GOWORK", "off")
	program := &fstest.MapFile{Data: []byte("package main\n\nfunc main() {}\n")}
	c := checkout{root: t.TempDir(), version: "v1.2.3"}
	require.NoError(t, os.CopyFS(c.root, fstest.MapFS{
		"go.mod":                 {Data: []byte("module tiny\n")},
		"LICENSE":                {Data: []byte("terms")},
		"host/chart/Chart.yaml":  {Data: []byte("name: orlop\n")},
		"host/cmd/orlop/main.go": program,
		"providers/acme/cmd/orlop-provider-acme/main.go": program,
	}))
	return c
}

func filesOf(t *testing.T, image v1.Image) (contents map[string][]byte, modes map[string]int64) {
	stream := mutate.Extract(image)
	defer stream.Close()
	contents, modes = map[string][]byte{}, map[string]int64{}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return contents, modes
		}
		require.NoError(t, err)
		file := "/" + strings.Trim(header.Name, "/")
		modes[file] = header.Mode
		contents[file], err = io.ReadAll(archive)
		require.NoError(t, err)
	}
}

func TestTheImageHoldsEachArchitecturesPrograms(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	tag, err := name.NewTag(server.Listener.Addr().String() + "/storage/orlop:v1")
	require.NoError(t, err)
	out := t.TempDir()

	push := destination{tag.String(), authn.NewMultiKeychain()}
	require.NoError(t, tinyCheckout(t).image(io.Discard, out, linuxes, push))

	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		require.NoError(t, err)
		config, err := image.ConfigFile()
		require.NoError(t, err)
		assert.Equal(t, arch, config.Architecture)
		assert.Equal(t, "65532:65532", config.Config.User)

		contents, modes := filesOf(t, image)
		for _, program := range []string{config.Config.Entrypoint[0], "/usr/local/bin/orlop-provider-acme"} {
			parsed, err := elf.NewFile(bytes.NewReader(contents[program]))
			require.NoError(t, err, program)
			assert.Equal(t, machine, parsed.Machine)
			assert.Nil(t, parsed.Section(".interp"), "the image has no C library")
			assert.EqualValues(t, 0o755, modes[program])
		}
		assert.EqualValues(t, 0o1777, modes["/tmp"])
		assert.True(t, x509.NewCertPool().AppendCertsFromPEM(contents["/etc/ssl/certs/ca-certificates.crt"]))
	}

	// Another checkout of the same source replaces the layout with the same image.
	require.NoError(t, tinyCheckout(t).image(io.Discard, out, linuxes, destination{}))
	written, err := layout.ImageIndexFromPath(filepath.Join(out, "image"))
	require.NoError(t, err)
	require.NoError(t, validate.Index(written))
	manifest, err := written.IndexManifest()
	require.NoError(t, err)
	pushed, err := remote.Head(tag)
	require.NoError(t, err)
	require.Len(t, manifest.Manifests, 1)
	assert.Equal(t, pushed.Digest, manifest.Manifests[0].Digest)
}

func TestDistIsTheSameFromAnyFolder(t *testing.T) {
	var sums [2]string
	for i := range sums {
		out := t.TempDir()
		require.NoError(t, tinyCheckout(t).dist(io.Discard, out, linuxes))
		content, err := os.ReadFile(filepath.Join(out, "SHA256SUMS"))
		require.NoError(t, err)
		sums[i] = string(content)
	}
	assert.Regexp(t,
		`^\w{64}  orlop_v1.2.3_linux_amd64.tar.gz\n`+
			`\w{64}  orlop_v1.2.3_linux_arm64.tar.gz\n`+
			`\w{64}  orlop_v1.2.3_chart.tgz\n$`, sums[0])
	assert.Equal(t, sums[0], sums[1])
}

func TestSlipsAreRefusedBeforeAnyBuild(t *testing.T) {
	for args, cause := range map[string]string{
		"dist --platforms arm64":         `"arm64" is not OS/ARCH`,
		"dist --platforms windows/amd64": "linux or darwin",
		"image --platforms darwin/arm64": "with linux as its OS",
		"image --push orlop":             "is not REGISTRY/REPOSITORY:TAG",
	} {
		cmd := newCommand(checkout{root: t.TempDir()})
		cmd.SetArgs(strings.Fields(args))
		cmd.SetErr(io.Discard)
		assert.ErrorContains(t, cmd.Execute(), cause)
	}
}

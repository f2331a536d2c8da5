package node

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/sandbox"
)

// Every node has these images. No name under .invalid can be pulled.
const (
	BusyboxImage = "test.invalid/busybox:1"
	// PauseImage runs [Idle], whatever its arguments.
	PauseImage = "test.invalid/pause:1"
)

// Idle is a script that does nothing, and ends as soon as its pod is deleted.
const Idle = "trap 'exit 0' TERM; sleep 2147483647 & wait"

// Image describes an image of one layer. It always has busybox's commands in /bin.
type Image struct {
	// Name is REGISTRY/REPOSITORY:TAG.
	Name string
	// Files maps a path in the image to a file of this machine. A program brings
	// the shared libraries that it links.
	Files map[string]string
	// Entrypoint is a shell if it is empty.
	Entrypoint []string
	// User is root if it is empty.
	User string
}

// Import builds an image and gives it to the node.
func (n *Node) Import(t testbed.T, image Image) {
	t.Helper()
	tag, err := name.NewTag(image.Name, name.StrictValidation)
	testbed.Must(t, err)
	config := v1.Config{Entrypoint: image.Entrypoint, User: image.User}
	config.Env = []string{"PATH=" + sandbox.SearchPath + ":/sbin:/bin"}
	if len(image.Entrypoint) == 0 {
		config.Cmd = []string{"sh"}
	}
	built, err := mutate.ConfigFile(empty.Image,
		&v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: config})
	testbed.Must(t, err)
	built, err = mutate.AppendLayers(built, static.NewLayer(layer(t, image.Files), types.DockerUncompressedLayer))
	testbed.Must(t, err)
	n.load(t, func(w io.Writer) error { return tarball.Write(tag, built, w) })
}

// ImportLayout gives the node the images of an OCI layout, as repository:TAG.
func (n *Node) ImportLayout(t testbed.T, dir, repository string) {
	t.Helper()
	n.load(t, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close())
	}, "--base-name", repository)
}

func (n *Node) load(t testbed.T, writeArchive func(io.Writer) error, flags ...string) {
	t.Helper()
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(writeArchive(w)) }()
	cmd := exec.Command("ctr", slices.Concat([]string{"-n", "k8s.io", "images", "import"}, flags, []string{"-"})...)
	cmd.Stdin = r
	testbed.Must(t, testbed.RunOn(n, cmd))
}

func layer(t testbed.T, wanted map[string]string) []byte {
	t.Helper()
	busybox, err := sandbox.LookPath("busybox", debianPackages["busybox"])
	testbed.Must(t, err)
	files := map[string]string{"/bin/busybox": busybox}
	maps.Copy(files, wanted)
	for _, source := range slices.Collect(maps.Values(files)) {
		for _, library := range sharedLibraries(t, source) {
			files[library] = library
		}
	}

	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	testbed.Must(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}))
	for _, file := range slices.Sorted(maps.Keys(files)) {
		data, err := os.ReadFile(files[file])
		testbed.Must(t, err)
		header := &tar.Header{Name: strings.TrimPrefix(file, "/"), Mode: 0o755, Size: int64(len(data))}
		testbed.Must(t, archive.WriteHeader(header))
		_, err = archive.Write(data)
		testbed.Must(t, err)
	}
	for command := range strings.FieldsSeq(output(t, busybox, "--list")) {
		if link := path.Join("bin", command); files["/"+link] == "" {
			testbed.Must(t,
				archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: link, Linkname: "busybox"}))
		}
	}
	testbed.Must(t, archive.Close())
	return content.Bytes()
}

var libraryInLdd = regexp.MustCompile(`(/\S+) \(0x`)

// sharedLibraries returns the paths of all that the loader needs for a file, itself included.
func sharedLibraries(t testbed.T, file string) (paths []string) {
	t.Helper()
	program, err := elf.Open(file)
	if err != nil {
		return nil // It is data, or a script.
	}
	defer program.Close()
	i := slices.IndexFunc(program.Progs, func(part *elf.Prog) bool { return part.Type == elf.PT_INTERP })
	if i < 0 {
		return nil
	}
	// A program may need the loader and no library, and ldd then names neither.
	loader, err := io.ReadAll(program.Progs[i].Open())
	testbed.Must(t, err)
	paths = []string{strings.TrimRight(string(loader), "\x00")}
	for _, match := range libraryInLdd.FindAllStringSubmatch(output(t, "ldd", file), -1) {
		paths = append(paths, path.Clean(match[1]))
	}
	return paths
}

func output(t testbed.T, program string, args ...string) string {
	t.Helper()
	var text strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stdout = &text
	testbed.Must(t, testbed.Run(cmd))
	return text.String()
}

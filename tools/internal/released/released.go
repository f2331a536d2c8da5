// Package released gives the source and the programs of Orlop's releases, from
// the checkout's git history. Each is made once, in the testbed's cache.
package released

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// All lists the releases that today's code must stay compatible with, oldest first.
var All = []Release{
	{Version: "v0.1.0", Commit: "39628ecdb2c728f1c555e8e62f7aedd773332da6"},
	{Commit: "da11a63223b19ee25d9b51c85f11e320125dadae"},
	{Commit: "ac02b4c8b3400d642a8dd2c8ab11ce3612af2bef"},
	{Commit: "16db6df2320898c3387fdd627da5e7523d1d0985"},
}

// Versioned returns the releases that have a version, oldest first. Tests run only their programs,
// and compare the other releases' source.
func Versioned() []Release {
	return slices.DeleteFunc(slices.Clone(All), func(r Release) bool { return r.Version == "" })
}

// Latest returns the newest release that has a version.
func Latest() Release {
	versioned := Versioned()
	return versioned[len(versioned)-1]
}

// Release is a released commit. Version is empty for one that was released without a tag.
type Release struct{ Version, Commit string }

// Name returns the version, or else the short commit.
func (r Release) Name() string { return cmp.Or(r.Version, r.Commit[:7]) }

// Source returns a folder with the release's files. It is shared, so change nothing in it.
func (r Release) Source() (string, error) {
	return testbed.Install("released-source", r.Commit, func(dir string) error {
		root, err := testbed.Root()
		if err != nil {
			return err
		}
		if _, err := testbed.LookPath("git", "install it from your distribution"); err != nil {
			return err
		}
		if testbed.Run(exec.Command("git", "-C", root, "cat-file", "-e", r.Commit+"^{commit}")) != nil {
			return &testbed.MissingError{
				What:   fmt.Sprintf("commit %.7s, the release %s,", r.Commit, r.Name()),
				Remedy: "use a git clone with its history; in a shallow one, run `git fetch --unshallow`",
			}
		}
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		archive := filepath.Join(dir, "source.tar")
		if err := testbed.Run(exec.Command("git", "-C", root, "archive", "--output", archive, r.Commit)); err != nil {
			return err
		}
		if err := testbed.Run(exec.Command("tar", "-xf", archive, "-C", dir)); err != nil {
			return err
		}
		return os.Remove(archive)
	})
}

// Go returns a go command for the workspace at source, with the testbed's settings.
func Go(source string, args ...string) *exec.Cmd {
	cmd := testbed.Go(source, args...)
	cmd.Env = append(cmd.Env, "GOWORK="+filepath.Join(source, "go.work"))
	return cmd
}

const pluginPrefix = "orlop-provider-"

// Programs are a release's host and plugins.
type Programs struct {
	// Dir holds them all, and nothing else.
	Dir string
	// Providers are the plugins' names.
	Providers []string
}

// Host returns the path of orlop.
func (p Programs) Host() string { return filepath.Join(p.Dir, "orlop") }

// Plugin returns the path of a provider's program.
func (p Programs) Plugin(provider string) string { return filepath.Join(p.Dir, pluginPrefix+provider) }

// Programs builds the release with the compiler and the flags that today's code
// gets, so that both share a build cache and can be timed against each other.
func (r Release) Programs() (Programs, error) {
	source, err := r.Source()
	if err != nil {
		return Programs{}, err
	}
	plugins, err := fs.Glob(os.DirFS(source), "providers/*/cmd/"+pluginPrefix+"*")
	if err != nil {
		return Programs{}, err
	}
	var programs Programs
	packages := []string{"./host/cmd/orlop"}
	for _, plugin := range plugins {
		packages = append(packages, "./"+plugin)
		programs.Providers = append(programs.Providers, strings.TrimPrefix(path.Base(plugin), pluginPrefix))
	}
	version := fmt.Sprint(r.Commit, runtime.Version(), strings.Fields(os.Getenv("GOFLAGS")))
	programs.Dir, err = testbed.Install("released-programs", version, func(dir string) error {
		// The cache may lie in the checkout, whose commit is not the release's.
		return testbed.Run(Go(source, append([]string{"build", "-buildvcs=false", "-o", dir + "/"}, packages...)...))
	})
	return programs, err
}

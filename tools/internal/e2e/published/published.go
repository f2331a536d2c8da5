// Package published makes a release of the checkout at a local git URL, for
// tests that use Orlop as someone without a clone does.
package published

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const (
	// Version is the release's. No go.mod names it, so the release tool has to.
	Version = "v0.99.0"

	owner = "github.com/orlop-storage"
)

// Release is a tagged clone, and a Go setup that takes it for the real one.
type Release struct {
	// Dir is the clone.
	Dir string

	environ []string
}

// New commits the checkout's files, as they are now, to a new repository, and
// runs the release tool there.
func New(t testbed.T) *Release {
	t.Helper()
	home := testbed.TempDir(t)
	r := &Release{Dir: filepath.Join(home, "orlop")}
	config := fmt.Sprintf("[user]\nname = test\nemail = test@example.com\n[url %q]\ninsteadOf = https://%s/orlop\n",
		"file://"+r.Dir, owner)
	r.environ = []string{
		"GIT_CONFIG_GLOBAL=" + testbed.WriteFile(t, home, "gitconfig", []byte(config)), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE=" + owner, "GOSUMDB=off", "GOWORK=", "MAKEFLAGS=",
		"GOMODCACHE=" + moduleCache(t, filepath.Join(home, "mod")),
	}
	copyCheckout(t, r.Dir)
	r.Run(t, r.Dir, "git", "init")
	r.Run(t, r.Dir, "git", "add", ".")
	r.Run(t, r.Dir, "git", "commit", "--message", "Copy the checkout")
	r.Run(t, r.Dir, filepath.Join(e2e.Build(t, "tools/cmd/release"), "release"), "tag", Version)
	return r
}

// Command returns a command in dir for which Orlop's modules come from the
// clone. It shares the Makefile's build cache.
func (r *Release) Command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = append(testbed.Go(dir).Env, r.environ...)
	// Without -modcacherw, the module cache could not be removed.
	cmd.Env = append(cmd.Env, "GOFLAGS="+strings.TrimSpace(os.Getenv("GOFLAGS")+" -trimpath -modcacherw"))
	return cmd
}

// Run runs a [Release.Command] that must succeed, and returns its standard output.
func (r *Release) Run(t testbed.T, dir, program string, args ...string) string {
	t.Helper()
	return output(t, r.Command(dir, program, args...))
}

func output(t testbed.T, cmd *exec.Cmd) string {
	t.Helper()
	var out strings.Builder
	cmd.Stdout = &out
	testbed.Must(t, testbed.Run(cmd))
	return out.String()
}

func copyCheckout(t testbed.T, to string) {
	checkout := os.DirFS(testbed.Path(t))
	testbed.Must(t, fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".cache", "bin", "dist"}, name):
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(filepath.Join(to, name), 0o700)
		case name == ".git" || !entry.Type().IsRegular():
			return nil
		}
		content, err := fs.ReadFile(checkout, name)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, name), content, 0o600)
	}))
}

// moduleCache makes dir a view of the developer's module cache that has other
// people's modules, and keeps Orlop's to itself. The same version has other
// content at each run, which the real cache must never see.
func moduleCache(t testbed.T, dir string) string {
	shared := strings.TrimSpace(output(t, testbed.Go(testbed.Path(t), "env", "GOMODCACHE")))
	for folder, private := range map[string][]string{
		".":                         {"cache", "github.com"},
		"github.com":                {filepath.Base(owner)},
		"cache/download":            {"github.com"},
		"cache/download/github.com": {filepath.Base(owner)},
	} {
		testbed.Must(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
		entries, err := os.ReadDir(filepath.Join(shared, folder))
		testbed.Must(t, err)
		for _, entry := range entries {
			if !slices.Contains(private, entry.Name()) {
				testbed.Must(t, os.Symlink(filepath.Join(shared, folder, entry.Name()),
					filepath.Join(dir, folder, entry.Name())))
			}
		}
	}
	return dir
}

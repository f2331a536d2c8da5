package testbed

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// MissingError says that the machine lacks a prerequisite, and how to get it.
type MissingError struct {
	What   string
	Remedy string
}

func (e *MissingError) Error() string { return e.What + " is missing: " + e.Remedy }

// LookPath finds a program on PATH, or returns a [MissingError] with the remedy.
func LookPath(program, remedy string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", &MissingError{What: program, Remedy: remedy}
	}
	return path, nil
}

// progress receives a line when an installation starts, goes on and ends.
var progress io.Writer = os.Stderr

// Install returns the cache's folder for name at version, which may be any text
// that changes when the content should. If the folder is absent, fill is called
// to make it at another path. Of several processes only one installs, and an
// installation that is cut short leaves nothing that counts as installed.
func Install(name, version string, fill func(dir string) error) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(version))
	home := filepath.Join(cache, name)
	dir := filepath.Join(home, fmt.Sprintf("%x", sum[:6]))
	if exists(dir) {
		return dir, nil
	}
	if err := os.MkdirAll(home, 0o755); err != nil {
		return "", fmt.Errorf("%w: set ORLOP_CACHE to a folder that you can write", err)
	}
	unlock, err := Lock(home)
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(dir) {
		return dir, nil
	}

	partial := filepath.Join(home, "partial")
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	defer showProgress(name, home)()
	if err := fill(partial); err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	return dir, os.Rename(partial, dir)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func showProgress(name, dir string) (stop func()) {
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(progress, "testbed: "+format+"\n", args...) }
	say("installing %s into %s, once", name, dir)
	start, done := time.Now(), make(chan struct{})
	go func() {
		for tick := time.Tick(15 * time.Second); ; {
			select {
			case <-tick:
				say("still installing %s (%s)", name, time.Since(start).Round(time.Second))
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}

// Run runs cmd to its end. The error holds the end of its output. Like a
// server, the command does not outlive this process.
func Run(cmd *exec.Cmd) error { return RunOn(nil, cmd) }

// RunOn is [Run] on a machine, or on this one if that is nil.
func RunOn(machine Machine, cmd *exec.Cmd) error {
	var output bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &output
	}
	done, err := spawnOn(machine, cmd)
	if err == nil {
		err = <-done
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, lastLines(output.String(), 40))
	}
	return nil
}

// InstallConda installs packages from conda-forge and returns the folder of
// their programs, which must not mind being moved.
func InstallConda(name string, specs ...string) (string, error) {
	dir, err := Install(name, strings.Join(specs, " "), func(dir string) error {
		micromamba, err := LookPath("micromamba",
			"see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html")
		if err != nil {
			return err
		}
		args := []string{
			"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge",
		}
		return Run(exec.Command(micromamba, append(args, specs...)...))
	})
	return filepath.Join(dir, "bin"), err
}

// Pinned returns the folder tools/pinned/<name>, and the content of the given
// files in it, which serves as a version for [Install].
func Pinned(name string, files ...string) (dir, version string, err error) {
	if errRoot != nil {
		return "", "", errRoot
	}
	dir = filepath.Join(root, "tools", "pinned", name)
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			return "", "", err
		}
		version += string(content)
	}
	return dir, version, nil
}

// Go returns a go command with the Makefile's settings, so that both share one
// build cache.
func Go(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	flags := strings.TrimSpace(os.Getenv("GOFLAGS") + " -trimpath")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS="+flags)
	if strings.Contains(flags, "-race") {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=1")
	}
	return cmd
}

// BuildTool builds a main package, named by its folder in the checkout, and
// returns the program's path.
func BuildTool(t T, pkg string) string {
	t.Helper()
	bin := Path(t, "bin")
	Must(t, os.MkdirAll(bin, 0o755))
	unlock, err := Lock(bin)
	Must(t, err)
	defer unlock()
	program := filepath.Join(bin, "test", filepath.Base(pkg))
	Must(t, Run(Go(root, "build", "-o", program, "./"+pkg)))
	return program
}

// PinnedGo returns a go command for a module under tools/pinned.
func PinnedGo(module string, args ...string) *exec.Cmd {
	cmd := Go(module, args...)
	cmd.Env = append(cmd.Env, "GOWORK=off")
	return cmd
}

// BuildPinned runs go build with args in the module tools/pinned/<module>, once,
// and returns the cache's folder for name, which holds the programs.
func BuildPinned(name, module string, args ...string) (string, error) {
	source, version, err := Pinned(module, "go.mod", "go.sum")
	if err != nil {
		return "", err
	}
	return Install(name, version+strings.Join(args, " "), func(dir string) error {
		return Run(PinnedGo(source, append([]string{"build", "-o", dir + "/"}, args...)...))
	})
}

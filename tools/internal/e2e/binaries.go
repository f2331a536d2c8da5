package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const pluginPrefix = "orlop-provider-"

// Build builds main packages, named by their folders in the checkout, and
// returns a private folder that holds just these programs. They are hard links
// where possible, so remove one before writing another in its place.
func Build(t testbed.T, packages ...string) string {
	t.Helper()
	bin := testbed.Path(t, "bin")
	testbed.Must(t, os.MkdirAll(bin, 0o755))
	unlock, err := testbed.Lock(bin)
	testbed.Must(t, err)
	defer unlock()

	// Go does not link a program again if the one at its output path is current.
	byOutput := map[string][]string{}
	for _, pkg := range packages {
		out := filepath.Join(bin, "test")
		if strings.HasPrefix(pkg, "host/") || strings.HasPrefix(pkg, "providers/") {
			out = bin
		}
		byOutput[out] = append(byOutput[out], "./"+pkg)
	}
	dir := testbed.TempDir(t)
	for out, pkgs := range byOutput {
		testbed.Must(t,
			testbed.Run(testbed.Go(testbed.Path(t), append([]string{"build", "-o", out + "/"}, pkgs...)...)))
		for _, pkg := range pkgs {
			testbed.Must(t, linkOrCopy(filepath.Join(out, path.Base(pkg)), filepath.Join(dir, path.Base(pkg))))
		}
	}
	return dir
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	// A file that this process had open for writing could be "busy" at exec.
	return testbed.Run(exec.Command("cp", from, to))
}

// CLI is the orlop binary, with its plugins beside it.
type CLI struct {
	// Dir holds the programs, as [Build] returns it.
	Dir string
	// Environ is added to each command's environment, which is otherwise bare.
	Environ []string

	t         testbed.T
	providers []string
}

// BuildCLI builds orlop and providers, for tests that need no cluster. A
// provider is the name of one in providers/, or the folder of any plugin's main
// package, such as "tools/cmd/orlop-provider-memory".
func BuildCLI(t testbed.T, providers ...string) *CLI {
	t.Helper()
	cli := &CLI{t: t}
	packages := []string{"host/cmd/orlop"}
	for _, pkg := range providers {
		if !strings.Contains(pkg, "/") {
			pkg = path.Join("providers", pkg, "cmd", pluginPrefix+pkg)
		}
		packages = append(packages, pkg)
		cli.providers = append(cli.providers, strings.TrimPrefix(path.Base(pkg), pluginPrefix))
	}
	cli.Dir = Build(t, packages...)
	// Sockets that a killed host leaves go with the temporary folder.
	home := testbed.TempDir(t)
	cli.Environ = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home}
	return cli
}

// For returns the same CLI for another test.
func (c *CLI) For(t testbed.T) *CLI {
	bound := *c
	bound.t, bound.Environ = t, slices.Clone(c.Environ)
	return &bound
}

// Command returns an orlop command for [Exec], to which input or variables can be added.
func (c *CLI) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.Dir, "orlop"), args...)
	cmd.Env = slices.Clone(c.Environ)
	return cmd
}

// Orlop runs a command to its end, whatever its exit code.
func (c *CLI) Orlop(args ...string) Result {
	c.t.Helper()
	return Exec(c.t, c.Command(args...))
}

// MustOrlop runs a command that must succeed, and returns its standard output.
func (c *CLI) MustOrlop(args ...string) string {
	c.t.Helper()
	result := c.Orlop(args...)
	require.Zero(c.t, result.Code, "orlop %s:\n%s%s", strings.Join(args, " "), result.Stdout, result.Stderr)
	return result.Stdout
}

// Result is what came of a command.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Exec runs a command to its end, whatever its exit code.
func Exec(t testbed.T, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := testbed.Run(cmd)
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		testbed.Must(t, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

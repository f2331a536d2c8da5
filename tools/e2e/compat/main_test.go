// Package compat_test compares today's code with each release, and upgrades from
// it. docs/compatibility.md has the promises that these tests keep.
package compat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/released"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestMain(m *testing.M) { e2e.Main(m, e2e.Options{}) }

// version is Orlop at a release, or today.
type version struct {
	// source is the top folder of its files, and programs holds orlop and its plugins.
	source, programs string
	providers        []string
}

var today = e2e.Once(func(t testbed.T) version {
	providers := releasedVersion(t, released.Latest()).providers
	return version{source: testbed.Path(t), programs: e2e.BuildCLI(t, providers...).Dir, providers: providers}
})

func releasedVersion(t testbed.T, release released.Release) version {
	t.Helper()
	source, err := release.Source()
	testbed.Must(t, err)
	programs, err := release.Programs()
	testbed.Must(t, err)
	return version{source: source, programs: programs.Dir, providers: programs.Providers}
}

// eachVersion runs check as a subtest on the programs of each release that has a version.
func eachVersion(t *testing.T, check func(t *testing.T, old version)) {
	for _, release := range released.Versioned() {
		t.Run(release.Name(), func(t *testing.T) { check(t, releasedVersion(t, release)) })
	}
}

// eachSource runs check as a subtest on the source of every release.
func eachSource(t *testing.T, check func(t *testing.T, source string)) {
	for _, release := range released.All {
		t.Run(release.Name(), func(t *testing.T) {
			source, err := release.Source()
			testbed.Must(t, err)
			check(t, source)
		})
	}
}

// orlop runs a command that needs no cluster and must succeed, and returns its output.
func (v version) orlop(t *testing.T, input string, args ...string) string {
	t.Helper()
	return output(t, v.command(t, input, args...))
}

func (v version) command(t *testing.T, input string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(v.programs, "orlop"), args...)
	cmd.Env, cmd.Stdin = []string{"TMPDIR=" + testbed.TempDir(t)}, strings.NewReader(input)
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	result := e2e.Exec(t, cmd)
	require.Zero(t, result.Code, "%s:\n%s", cmd, result.Stderr)
	return result.Stdout
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// replaced replaces all of a text that must be there.
func replaced(t *testing.T, text, old, with string) string {
	t.Helper()
	require.Contains(t, text, old)
	return strings.ReplaceAll(text, old, with)
}

func reportBreaks(t *testing.T, breaks []string) {
	t.Helper()
	if len(breaks) > 0 {
		t.Errorf("this breaks a promise of docs/compatibility.md:\n%s", strings.Join(breaks, "\n"))
	}
}

package embedding_test

import (
	"debug/buildinfo"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// firstScript returns the first shell block of docs/embedding.md.
func firstScript(t *testing.T) string {
	_, rest, opened := strings.Cut(read(t, "docs/embedding.md"), "```sh\n")
	script, _, closed := strings.Cut(rest, "```")
	require.True(t, opened && closed)
	return script
}

func TestANewModuleThatRequiresOnlyCoreBuildsAnOperator(t *testing.T) {
	t.Parallel()
	dir := testbed.TempDir(t)
	build := exec.Command("sh", "-euc", firstScript(t))
	build.Dir, build.Env = dir, append(testbed.Go(dir).Env, "GOWORK=off", "CLONE="+testbed.Path(t))
	require.NoError(t, testbed.Run(build))

	program := filepath.Join(dir, "acme")
	info, err := buildinfo.ReadFile(program)
	require.NoError(t, err)
	var ours []string
	for _, module := range info.Deps {
		if strings.Contains(module.Path, "orlop") {
			ours = append(ours, module.Path)
		}
	}
	assert.Equal(t, []string{"github.com/orlop-storage/orlop/core"}, ours)

	env := e2e.Shared(t)
	run := exec.Command(program)
	run.Env = env.Environ
	process := testbed.StartProcess(t, run, filepath.Join(dir, "acme.log"))
	env.Apply(read(t, "examples/minimal-operator/example.yaml"))

	env.WaitReady(&v1alpha1.Share{ObjectMeta: e2e.Named("notes")})
	_, volume := waitBound(env, "default", "notes")
	assert.Equal(t, "minimal", volume.Labels[v1alpha1.LabelManagedBy])
	require.NoError(t, process.Stop())
	assert.Contains(t, process.Log(), "access granted", "Orlop logs through the manager's logger")
}

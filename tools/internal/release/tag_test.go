package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const hostModule = "module " + modulePrefix + "host\n\nrequire (\n\texample.com/other v0.1.0\n\t" +
	modulePrefix + "core v0.1.0\n)\n"

func mustGit(t *testing.T, root string, args ...string) string {
	t.Helper()
	out, err := git(root, "", args...)
	require.NoError(t, err)
	return out
}

func newRepository(t *testing.T) string {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, fstest.MapFS{
		"go.work": {
			Data: []byte("use (\n\t./core\n\t./host\n\t./tools\n)\n\nreplace " + modulePrefix +
				"core v0.1.0 => ./core\n"),
		},
		"core/go.mod":  {Data: []byte("module " + modulePrefix + "core\n")},
		"host/go.mod":  {Data: []byte(hostModule)},
		"tools/go.mod": {Data: []byte("module " + modulePrefix + "tools\n\nrequire " + modulePrefix + "core v0.1.0\n")},
		chartFile:      {Data: []byte("apiVersion: v2\nversion: 0.1.0\nappVersion: v0.1.0\n")},
	}))
	mustGit(t, root, "init")
	mustGit(t, root, "config", "user.name", "test")
	mustGit(t, root, "config", "user.email", "test@example.com")
	mustGit(t, root, "add", ".")
	mustGit(t, root, "commit", "--message", "Begin")
	return root
}

func TestTagMovesEveryModuleTogether(t *testing.T) {
	root := newRepository(t)
	assert.Regexp(t, `^devel-\w{12}$`, Version(root))

	_, err := Tag(root, "v0.1.0")
	require.NoError(t, err)
	assert.Equal(t, "1", mustGit(t, root, "rev-list", "--count", "HEAD"), "nothing had to change")

	tags, err := Tag(root, "v0.2.0-rc.1")
	require.NoError(t, err)
	assert.Equal(t, []string{"v0.2.0-rc.1", "core/v0.2.0-rc.1", "host/v0.2.0-rc.1"}, tags)
	assert.ElementsMatch(t, tags, strings.Fields(mustGit(t, root, "tag", "--points-at=HEAD")))
	for file, want := range map[string]string{
		"go.work":      "core v0.2.0-rc.1 => ./core",
		"host/go.mod":  "other v0.1.0\n\t" + modulePrefix + "core v0.2.0-rc.1\n",
		"tools/go.mod": "core v0.2.0-rc.1",
		chartFile:      "apiVersion: v2\nversion: 0.2.0-rc.1\nappVersion: v0.2.0-rc.1",
	} {
		assert.Contains(t, mustGit(t, root, "show", "v0.2.0-rc.1:"+file), want)
	}
	assert.Equal(t, "v0.2.0-rc.1", Version(root))

	require.NoError(t, os.WriteFile(filepath.Join(root, "new.go"), nil, 0o600))
	assert.Regexp(t, `^devel-\w{12}-dirty$`, Version(root))
}

func TestARefusedTagChangesNothing(t *testing.T) {
	root := newRepository(t)
	mustGit(t, root, "tag", "v0.3.0")
	mustGit(t, root, "tag", "host/v0.4.0")
	refused := func(version, cause string) {
		t.Helper()
		state := func() string { return mustGit(t, root, "show-ref") + mustGit(t, root, "diff") }
		before := state()
		_, err := Tag(root, version)
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, before, state())
	}

	for _, version := range []string{"", "0.5.0", "v0.5", "v0.5.0+build", "v2.0.0"} {
		refused(version, "is not a version")
	}
	refused("v0.2.0", "lower than v0.3.0")
	refused("v0.4.0", "these tags exist: host/v0.4.0")

	require.NoError(t, os.WriteFile(filepath.Join(root, "host/go.mod"),
		[]byte(hostModule+"replace example.com/other => ../other\n"), 0o600))
	refused("v0.5.0", "M host/go.mod")
	mustGit(t, root, "commit", "--all", "--message", "Replace")
	refused("v0.5.0", "has a replace")
}

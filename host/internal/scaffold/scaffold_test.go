package scaffold

import (
	"go/format"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/modfile"
)

// Building and running what is written needs a cluster: see tools/e2e/authors.

func writtenModule(t *testing.T, core Core) *modfile.File {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, ".git"), 0o700))
	require.NoError(t, Project{Name: "acme", Kind: "volume", Module: "example.test/acme", Core: core}.Write(dir))
	data, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	require.NoError(t, err)
	mod, err := modfile.Parse("go.mod", data, nil)
	require.NoError(t, err)
	return mod
}

func TestAReleaseIsRequiredWithoutAReplace(t *testing.T) {
	mod := writtenModule(t, Core{Version: "v0.3.1"})

	assert.Equal(t, corePath+"@v0.3.1", mod.Require[0].Mod.String())
	assert.Empty(t, mod.Replace)
}

func TestTheCloneAroundTheWorkingFolderIsFound(t *testing.T) {
	clone, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	want := filepath.Join(clone, "my clone", "core")
	require.NoError(t, os.MkdirAll(filepath.Join(want, "..", "docs"), 0o700))
	require.NoError(t, os.Mkdir(want, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(want, "go.mod"), []byte("module "+corePath+"\n"), 0o600))
	t.Chdir(filepath.Join(want, "..", "docs"))

	core, err := FindCore("")

	require.NoError(t, err)
	assert.Equal(t, want, writtenModule(t, core).Replace[0].New.Path)
}

func TestTheGoFilesAreFormattedAndFitIn120Columns(t *testing.T) {
	for _, kind := range Kinds() {
		files := map[string][]byte{}
		for _, folder := range []string{"common", kind} {
			require.NoError(t, Project{Name: "acme", Kind: kind}.render("templates/"+folder, files))
		}
		require.Contains(t, files, "main.go")
		for name, content := range files {
			if filepath.Ext(name) != ".go" {
				continue
			}
			formatted, err := format.Source(content)
			require.NoError(t, err)
			assert.Equal(t, string(formatted), string(content), "%s/%s", kind, name)
			for line := range strings.SplitSeq(strings.ReplaceAll(string(content), "\t", "    "), "\n") {
				assert.LessOrEqual(t, len(line), 120, "%s/%s: %s", kind, name, line)
			}
		}
	}
}

package compat_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"

	"github.com/orlop-storage/orlop/tools/internal/released"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const repository = "github.com/orlop-storage/orlop/"

// publicPackages returns the packages of a workspace that users can import, by
// their folders. The types come from the compiler's export data, in the build cache.
func publicPackages(t *testing.T, source string) map[string]*types.Package {
	const libraries = `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`
	paths := strings.Fields(output(t, released.Go(source, "list", "-f", libraries, "work")))
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return strings.HasPrefix(path, repository+"tools/") || strings.Contains(path+"/", "/internal/")
	})

	exportFiles := map[string]string{}
	list := released.Go(source, append([]string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)
	for line := range strings.Lines(output(t, list)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exportFiles[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exportFiles[path])
	})
	packages := map[string]*types.Package{}
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		require.NoError(t, err)
		packages[strings.TrimPrefix(path, repository)] = pkg
	}
	return packages
}

func apiBreaks(old, now map[string]*types.Package) (breaks []string) {
	for _, folder := range slices.Sorted(maps.Keys(old)) {
		if now[folder] == nil {
			breaks = append(breaks, folder+": the package is gone")
			continue
		}
		for _, change := range apidiff.Changes(old[folder], now[folder]).Changes {
			if !change.Compatible {
				breaks = append(breaks, folder+": "+change.Message)
			}
		}
	}
	return breaks
}

func TestTheGoAPIOnlyGrows(t *testing.T) {
	t.Parallel()
	now := publicPackages(t, testbed.Path(t))
	eachSource(t, func(t *testing.T, source string) {
		promised := publicPackages(t, source)
		require.Subset(t, slices.Collect(maps.Keys(promised)), []string{"core/provider", "providers/ceph"})
		reportBreaks(t, apiBreaks(promised, now))
	})
}

func TestBreaksOfTheGoAPIAreFound(t *testing.T) {
	t.Parallel()
	workspace := func(packages map[string]string) map[string]*types.Package {
		files := fstest.MapFS{
			"go.work": {Data: []byte("go 1.26.0\nuse .")},
			"go.mod":  {Data: []byte("module " + strings.TrimSuffix(repository, "/") + "\ngo 1.26.0")},
		}
		for folder, code := range packages {
			files[folder+"/code.go"] = &fstest.MapFile{Data: []byte("package p; " + code)}
		}
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, files))
		return publicPackages(t, dir)
	}
	old := workspace(map[string]string{
		"constant":   `const Mark = "a"`,
		"field":      "type Request struct{ Name string }",
		"gone":       "func F() {}",
		"grown":      "type Request struct{ Name string }",
		"interface":  "type Provider interface{ A() }",
		"internal/x": "func F() {}",
	})
	now := workspace(map[string]string{
		"constant":  `const Mark = "b"`,
		"field":     "type Request struct{ Name int }",
		"grown":     "type Request struct{ Name, More string }; func F() {}",
		"interface": "type Provider interface{ A(); B() }",
	})
	assert.Equal(t, []string{
		`constant: Mark: value changed from "a" to "b"`,
		"field: Request.Name: changed from string to int",
		"gone: the package is gone",
		"interface: Provider.B: added",
	}, apiBreaks(old, now))
}

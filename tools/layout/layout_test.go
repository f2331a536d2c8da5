// Package layout_test keeps the repository's imports going one way.
package layout_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/modfile"
)

const repository = "github.com/orlop-storage/orlop/"

// builtInKinds holds no client, and apply configurations bring it along.
const builtInKinds = "k8s.io/client-go/kubernetes/scheme"

type goPackage struct {
	ImportPath, Name                         string
	Module                                   struct{ Path string }
	Deps, Imports, TestImports, XTestImports []string
}

func listPackages(t *testing.T) []goPackage {
	cmd := exec.Command("go", "list", "-json=ImportPath,Name,Module,Deps,Imports,TestImports,XTestImports", "work")
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var pkg goPackage
		require.NoError(t, decoder.Decode(&pkg))
		packages = append(packages, pkg)
	}
	return packages
}

func within(importPath string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(importPath+"/", tree+"/") })
}

// mayUse reports whether a module may import or require a path.
func mayUse(module, importPath string) bool {
	switch {
	case !strings.HasPrefix(importPath, repository), module == repository+"tools":
		return true
	case module == repository+"examples":
		// An operator may embed a provider.
		return within(importPath, module, repository+"core", repository+"providers")
	default:
		return within(importPath, module, repository+"core")
	}
}

func TestImportsGoOneWay(t *testing.T) {
	packages := listPackages(t)
	require.NotEmpty(t, packages)
	for _, pkg := range packages {
		for _, imported := range slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports) {
			assert.True(t, mayUse(pkg.Module.Path, imported), "%s must not import %s", pkg.ImportPath, imported)
		}
	}
}

func TestForbiddenDependencies(t *testing.T) {
	packages := listPackages(t)
	for _, rule := range []struct {
		name      string
		covers    func(goPackage) bool
		forbidden []string
	}{
		{
			"the provider contract is plain Go",
			func(p goPackage) bool { return p.ImportPath == repository+"core/provider" },
			[]string{"google.golang.org/grpc", "k8s.io/client-go", "sigs.k8s.io/controller-runtime"},
		},
		{
			"no provider can call Kubernetes",
			func(p goPackage) bool {
				return within(p.ImportPath, repository+"providers") ||
					p.Name == "main" && strings.Contains(path.Base(p.ImportPath), "provider-")
			},
			[]string{"sigs.k8s.io/controller-runtime", "k8s.io/client-go/kubernetes", "k8s.io/client-go/dynamic"},
		},
		{
			"the conformance kit adds no Kubernetes client to a provider's module",
			func(p goPackage) bool { return p.ImportPath == repository+"core/provider/providertest" },
			[]string{"sigs.k8s.io/controller-runtime", "k8s.io/client-go/kubernetes", "k8s.io/client-go/dynamic"},
		},
		{
			"core and the host link no vendor",
			func(p goPackage) bool { return within(p.ImportPath, repository+"core", repository+"host") },
			[]string{"github.com/Azure/azure-sdk-for-go", "github.com/aws", "gocloud.dev"},
		},
	} {
		t.Run(rule.name, func(t *testing.T) {
			require.True(t, slices.ContainsFunc(packages, rule.covers), "the rule covers no package")
			for _, pkg := range packages {
				if rule.covers(pkg) {
					found := slices.DeleteFunc(slices.Clone(pkg.Deps), func(dep string) bool {
						return !within(dep, rule.forbidden...) || dep == builtInKinds
					})
					assert.Empty(t, found, "dependencies of %s", pkg.ImportPath)
				}
			}
		})
	}
}

func TestModulesCanBePublished(t *testing.T) {
	work, err := modfile.ParseWork("go.work", read(t, "go.work"), nil)
	require.NoError(t, err)
	var mapped []string
	for _, replace := range work.Replace {
		mapped = append(mapped, replace.Old.String())
	}

	require.NotEmpty(t, work.Use)
	for _, use := range work.Use {
		name := path.Join(use.Path, "go.mod")
		mod, err := modfile.Parse(name, read(t, name), nil)
		require.NoError(t, err)
		assert.Equal(t, repository+path.Clean(use.Path), mod.Module.Mod.Path)
		assert.Empty(t, mod.Replace, "go install refuses %s if it has a replace", name)
		assert.Empty(t, mod.Exclude, "go install refuses %s if it has an exclude", name)
		for _, required := range mod.Require {
			assert.True(t, mayUse(mod.Module.Mod.Path, required.Mod.Path), "%s must not require %s", name,
				required.Mod.Path)
			if strings.HasPrefix(required.Mod.Path, repository) {
				assert.Contains(t, mapped, required.Mod.String(),
					"%s requires a version that go.work does not map to a folder", name)
			}
		}
	}
}

func read(t *testing.T, name string) []byte {
	content, err := os.ReadFile(path.Join("../..", name))
	require.NoError(t, err)
	return content
}

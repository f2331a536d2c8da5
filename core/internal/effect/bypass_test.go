package effect_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

const core = "github.com/orlop-storage/orlop/core/"

var (
	// ungatedImports lead to a connection or a provider that is not the hub's.
	ungatedImports = []string{
		"k8s.io/client-go/tools/clientcmd", "sigs.k8s.io/controller-runtime",
		"sigs.k8s.io/controller-runtime/pkg/manager",
		"sigs.k8s.io/controller-runtime/pkg/cluster", "sigs.k8s.io/controller-runtime/pkg/client/config",
		core + "plugin/supervisor", core + "provider/memprovider", core + "controller",
	}
	// ungatedNames make a config without the gate, take the gate off one, or make another gate.
	ungatedNames = []string{
		"InClusterConfig", "AnonymousClientConfig", "TLSConfigFor", "WrapTransport", "WrappedRoundTripper",
		"effect.NewGate", "effect.Wrap", "catalog.New", "hub.New",
	}
)

// bypasses lists the ways around the gate that a file takes.
func bypasses(t *testing.T, path string, source any) (found []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
	require.NoError(t, err)
	qualified := func(expr ast.Expr) (name, full string) {
		selector, ok := expr.(*ast.SelectorExpr)
		if !ok {
			return "", ""
		}
		if qualifier, ok := selector.X.(*ast.Ident); ok {
			full = qualifier.Name + "." + selector.Sel.Name
		}
		return selector.Sel.Name, full
	}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.ImportSpec:
			if imported := strings.Trim(node.Path.Value, `"`); slices.Contains(ungatedImports, imported) {
				found = append(found, imported)
			}
		case *ast.SelectorExpr:
			if name, full := qualified(node); slices.Contains(ungatedNames, name) ||
				slices.Contains(ungatedNames, full) {
				found = append(found, name)
			}
		case *ast.CompositeLit:
			if _, full := qualified(node.Type); full == "rest.Config" || full == "effect.Gate" {
				found = append(found, full)
			}
		}
	}
	return found
}

func TestNoJobMakesAWayAroundTheGate(t *testing.T) {
	require.Equal(t, []string{"k8s.io/client-go/tools/clientcmd", "rest.Config", "WrapTransport", "NewGate"},
		bypasses(t, "job.go", `package job; import "k8s.io/client-go/tools/clientcmd"
			func f() { _ = rest.Config{}; h.Config.WrapTransport = nil; effect.NewGate() }`))

	files := 0
	require.NoError(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == "../effect" || path == "../hub" || entry.IsDir() && strings.HasSuffix(path, "test"):
			return fs.SkipDir
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			files++
			assert.Empty(t, bypasses(t, path, nil), "%s can go around the gate", path)
		}
		return nil
	}))
	assert.Greater(t, files, 100)
}

func TestTheHubHandsOutNothingUngated(t *testing.T) {
	var handedOut []reflect.Type
	for _, holder := range []reflect.Type{reflect.TypeFor[hub.Hub](), reflect.TypeFor[catalog.Entry]()} {
		for _, field := range reflect.VisibleFields(holder) {
			if field.IsExported() {
				handedOut = append(handedOut, field.Type)
			}
		}
	}
	for method := range reflect.TypeFor[*hub.Hub]().Methods() {
		handedOut = slices.AppendSeq(handedOut, method.Type.Outs())
	}
	for _, given := range handedOut {
		assert.False(t, given.Implements(reflect.TypeFor[cluster.Cluster]()), "%s has clients of its own", given)
		assert.False(t, given.Implements(reflect.TypeFor[provider.Provider]()), "%s may be a bare provider", given)
	}

	providers, err := catalog.New(t.Context(), []provider.Provider{
		memprovider.New(memprovider.Options{}),
	}, catalog.Environment{})
	require.NoError(t, err)
	for method, accessor := range reflect.ValueOf(providers.Described()[0]).Methods() {
		if accessor.Type().NumIn() == 0 && accessor.Type().Out(0).Kind() == reflect.Interface {
			if given := accessor.Call(nil)[0].Interface(); given != nil {
				assert.IsType(t, &effect.Provider{}, given, method.Name)
			}
		}
	}
}

package docs_test

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// product is the folders of the code that users run.
var product = []string{"core", "host", "providers"}

// inspect visits every node of the Go files below roots, tests aside.
func inspect(t *testing.T, roots []string, visit func(file string, node ast.Node)) {
	t.Helper()
	for _, root := range roots {
		for _, name := range files(t, root, ".go") {
			if strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/providertest/") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.SkipObjectResolution)
			require.NoError(t, err)
			for node := range ast.Preorder(file) {
				visit(name, node)
			}
		}
	}
}

// literal returns the value of a string literal, or "" for any other node.
func literal(node ast.Node) string {
	basic, ok := node.(*ast.BasicLit)
	if !ok || basic.Kind != token.STRING {
		return ""
	}
	value, _ := strconv.Unquote(basic.Value)
	return value
}

// lastName returns c for c and for a.b.c, or else "".
func lastName(expression ast.Expr) string {
	switch expression := expression.(type) {
	case *ast.Ident:
		return expression.Name
	case *ast.SelectorExpr:
		return expression.Sel.Name
	default:
		return ""
	}
}

// literals returns every string literal of the product.
func literals(t *testing.T) map[string]bool {
	all := map[string]bool{}
	inspect(t, product, func(_ string, node ast.Node) { all[literal(node)] = true })
	return all
}

// quotes reports whether source has the lines of excerpt in order, however spaced.
func quotes(source, excerpt string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	rest, found := squeeze(source), true
	for line := range strings.Lines(excerpt) {
		if _, rest, found = strings.Cut(rest, squeeze(line)); !found {
			break
		}
	}
	return found
}

func TestGoInTheDocsIsFromTheExamples(t *testing.T) {
	var sources []string
	for _, name := range files(t, ".", ".go") {
		if strings.HasPrefix(name, "examples/") || path.Base(name) == "example_test.go" {
			sources = append(sources, read(t, name))
		}
	}
	checkPages(t, func(p page) (faults []string) {
		for _, excerpt := range p.blocksIn("go") {
			if !slices.ContainsFunc(sources, func(source string) bool { return quotes(source, excerpt) }) {
				faults = append(faults, "no example has this code:\n"+excerpt)
			}
		}
		return faults
	}, fenced("go", "controller.Setup(mgr)"))
}

func TestEveryPublicPackageOfCoreIsDocumented(t *testing.T) {
	positions, byFolder := token.NewFileSet(), map[string][]*ast.File{}
	for _, name := range files(t, "core", ".go") {
		if !strings.Contains(name, "/internal/") {
			file, err := parser.ParseFile(positions, name, read(t, name), parser.ParseComments)
			require.NoError(t, err)
			byFolder[path.Dir(name)] = append(byFolder[path.Dir(name)], file)
		}
	}
	require.Contains(t, byFolder, "core/controller")
	var listed []string
	for _, r := range parse("", read(t, "docs/embedding.md")).rows {
		listed = append(listed, codeIn(r["Package of `core`"])...)
	}
	for folder, sources := range byFolder {
		assert.NotEmpty(t, doc.Examples(sources...), "%s has no example", folder)
		assert.True(t, slices.ContainsFunc(sources, func(file *ast.File) bool {
			return strings.HasPrefix(file.Doc.Text(), "Package "+path.Base(folder)+" ")
		}), "%s has no package comment", folder)
		assert.Contains(t, listed, strings.TrimPrefix(folder, "core/"), "the packages in docs/embedding.md")
	}
}

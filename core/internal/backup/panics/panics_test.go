package panics

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPanicBecomesAnErrorThatSaysWhere(t *testing.T) {
	var none []error
	for cause, work := range map[string]func() error{
		"by hand":            func() error { panic("by hand") },
		"index out of range": func() error { return none[0] },
		"EOF":                func() error { panic(io.EOF) },
	} {
		err := Guard(work)()
		require.ErrorIs(t, err, ErrPanic)
		require.NotErrorIs(t, err, io.EOF, "a reader must not take a panic for the end of its data")
		assert.Regexp(t, cause+`.* \(at panics/panics_test.go:\d+, from `, err.Error())
	}
}

func TestAnyOtherResultIsUnchanged(t *testing.T) {
	for _, want := range []error{nil, io.EOF} {
		assert.Equal(t, want, Catch(func() error { return want }))
	}
}

func TestEveryGoroutineOfTheBackupCodeCatchesPanics(t *testing.T) {
	files, goroutines := token.NewFileSet(), 0
	require.NoError(t, filepath.WalkDir("..", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, name, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if startsGoroutine(node) {
				goroutines++
				assert.True(t, usesThisPackage(node), "%s needs panics.Catch or Guard", files.Position(node.Pos()))
			}
		}
		return nil
	}))
	assert.NotZero(t, goroutines)
}

func startsGoroutine(node ast.Node) bool {
	if call, ok := node.(*ast.CallExpr); ok {
		method, ok := call.Fun.(*ast.SelectorExpr)
		return ok && (method.Sel.Name == "Go" || method.Sel.Name == "TryGo")
	}
	_, ok := node.(*ast.GoStmt)
	return ok
}

func usesThisPackage(root ast.Node) bool {
	for node := range ast.Preorder(root) {
		if name, ok := node.(*ast.Ident); ok && name.Name == "panics" {
			return true
		}
	}
	return false
}

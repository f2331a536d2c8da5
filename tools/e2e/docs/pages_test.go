// Package docs_test checks that what the docs show is what the code does.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestMain(m *testing.M) { e2e.Main(m, e2e.Options{}) }

func checkout(t testbed.T) fs.FS { return os.DirFS(testbed.Path(t)) }

func read(t testbed.T, name string) string {
	t.Helper()
	content, err := fs.ReadFile(checkout(t), name)
	require.NoError(t, err)
	return string(content)
}

// files lists the project's own files below root that have a suffix, such as ".md".
func files(t testbed.T, root, suffix string) []string {
	t.Helper()
	var names []string
	require.NoError(t, fs.WalkDir(checkout(t), root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") ||
			slices.Contains([]string{"bin", "dist", "node_modules", "testdata"}, entry.Name())):
			return fs.SkipDir
		case path.Ext(name) == suffix:
			names = append(names, name)
		}
		return nil
	}))
	require.NotEmpty(t, names, "%s files in %s", suffix, root)
	return names
}

// page is what can be checked of a Markdown file.
type page struct {
	name                   string
	headings, links, spans []string
	blocks                 []block
	rows                   []row
}

type block struct{ language, text string }

// row is a table's row, by the titles of its columns. Code keeps its backticks.
type row map[string]string

var pages = e2e.Once(func(t testbed.T) []page {
	var all []page
	for _, name := range files(t, ".", ".md") {
		all = append(all, parse(name, read(t, name)))
	}
	return all
})

func parse(name, markdown string) page {
	p, source := page{name: name}, []byte(markdown)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			p.headings = append(p.headings, plain(node, source))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, strings.Trim(plain(node, source), "`"))
		case *ast.FencedCodeBlock:
			p.blocks = append(p.blocks, block{string(node.Language(source)), string(node.Lines().Value(source))})
		case *tables.TableRow:
			cells, title := row{}, node.Parent().FirstChild().FirstChild()
			for cell := node.FirstChild(); cell != nil; cell, title = cell.NextSibling(), title.NextSibling() {
				cells[plain(title, source)] = plain(cell, source)
			}
			p.rows = append(p.rows, cells)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func plain(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return strings.ReplaceAll(string(leaf.Value(source)), "\n", " ")
	}
	var joined string
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		joined += plain(child, source)
	}
	if node.Kind() == ast.KindCodeSpan {
		return "`" + joined + "`"
	}
	return joined
}

// codeIn returns the code spans of a cell.
func codeIn(cell string) []string {
	var spans []string
	for i, part := range strings.Split(cell, "`") {
		if i%2 == 1 {
			spans = append(spans, part)
		}
	}
	return spans
}

func (p page) blocksIn(languages ...string) []string {
	var texts []string
	for _, b := range p.blocks {
		if slices.Contains(languages, b.language) {
			texts = append(texts, b.text)
		}
	}
	return texts
}

// checkPages reports the faults that check finds in any page. Each of the wrong
// texts, as a page in docs/, must have one, which shows that check can fail.
func checkPages(t *testing.T, check func(page) []string, wrong ...string) {
	t.Helper()
	for _, p := range pages(t) {
		for _, fault := range check(p) {
			t.Errorf("%s: %s", p.name, fault)
		}
	}
	for _, markdown := range wrong {
		if len(check(parse("docs/wrong.md", markdown))) == 0 {
			t.Errorf("the check finds no fault in:\n%s", markdown)
		}
	}
}

func fenced(language, text string) string { return "```" + language + "\n" + text + "\n```\n" }

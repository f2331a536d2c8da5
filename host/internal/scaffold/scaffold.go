// Package scaffold writes the module of a new provider.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/mod/module"
	"k8s.io/apimachinery/pkg/util/validation"
)

//go:embed all:templates
var templates embed.FS

// Kinds lists the kinds of provider that there are templates for.
func Kinds() []string { return []string{"volume", "block", "host", "driver"} }

// Project is a provider to write.
type Project struct {
	Name string
	// Kind is one of [Kinds].
	Kind string
	// Module is the Go module's path.
	Module string
	Core   Core
}

// maxName leaves room for ".csi.example.com" in a CSI driver's name.
const maxName = 47

func (p Project) validate() error {
	if len(validation.IsDNS1123Label(p.Name)) > 0 || len(p.Name) > maxName {
		return fmt.Errorf("%q cannot name a provider: use up to %d lower-case letters, digits and inner hyphens",
			p.Name, maxName)
	}
	if !slices.Contains(Kinds(), p.Kind) {
		return fmt.Errorf("unknown kind %q: choose one of %s", p.Kind, strings.Join(Kinds(), ", "))
	}
	return module.CheckImportPath(p.Module)
}

// Write writes the project into dir, which must be empty or absent.
func (p Project) Write(dir string) error {
	if err := p.validate(); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() != ".git" }) {
		return fmt.Errorf("%s is not empty; choose another folder with --dir", dir)
	}
	files, err := p.Core.moduleFiles(p.Module)
	if err != nil {
		return err
	}
	// A kind's own file replaces a common one.
	for _, folder := range []string{"common", p.Kind} {
		if err := p.render(path.Join("templates", folder), files); err != nil {
			return err
		}
	}
	for name, content := range files {
		target := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(target, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// render adds the templates below root to files. Their actions are in [[ ]],
// since Go code has double braces of its own.
func (p Project) render(root string, files map[string][]byte) error {
	return fs.WalkDir(templates, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		parsed, err := template.New(entry.Name()).Delims("[[", "]]").ParseFS(templates, name)
		if err != nil {
			return err
		}
		var content bytes.Buffer
		err = parsed.Execute(&content, p)
		files[strings.TrimSuffix(strings.TrimPrefix(name, root+"/"), ".tmpl")] = content.Bytes()
		return err
	})
}

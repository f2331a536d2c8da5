package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Files says what to read.
type Files struct {
	// Paths are files, folders, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Recursive reads folders within folders.
	Recursive bool
}

// Read returns what the files hold. It is an error if no object can be read.
func (f Files) Read() (Contents, error) {
	r := reader{Files: f}
	for _, path := range f.Paths {
		r.faults = append(r.faults, r.readPath(path))
	}
	if err := errors.Join(r.faults...); err != nil {
		return Contents{}, err
	}
	if len(r.Documents) == 0 && len(r.EncryptedFiles) > 0 {
		return Contents{}, fmt.Errorf(
			"%s: all that was found is encrypted with SOPS; pipe `sops decrypt FILE` to -f -", f.names())
	}
	if len(r.Documents) == 0 {
		return Contents{}, fmt.Errorf("%s: no Kubernetes objects found%s", f.names(), r.hint)
	}
	return r.Contents, nil
}

func (f Files) names() string {
	if slices.Equal(f.Paths, []string{"-"}) {
		return stdinName
	}
	return strings.Join(f.Paths, ", ")
}

const stdinName = "<stdin>"

type reader struct {
	Files
	Contents
	faults []error
	hint   string
}

func (r *reader) readPath(path string) error {
	if path == "-" {
		return r.readStream(stdinName, r.Stdin)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		r.hint = "; in a folder, *.yaml, *.yml and *.json are read, and subfolders only with --recursive"
		return r.readFolder(path)
	}
	return r.readFile(path)
}

func (r *reader) readFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."): // hidden files, such as an editor's
		case entry.IsDir() && r.Recursive:
			r.faults = append(r.faults, r.readFolder(path))
		case isManifestFile(path):
			err := r.readFile(path)
			if errors.Is(err, errNoManifest) {
				r.Notes, err = append(r.Notes, path+": skipped, since it holds no Kubernetes object"), nil
			}
			r.faults = append(r.faults, err)
		}
	}
	return nil
}

func isManifestFile(path string) bool {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		return false
	}
	// A broken link is reported when it is opened.
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}

func (r *reader) readFile(path string) error {
	file, err := os.Open(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return inFile(path, pathErr.Err)
	}
	defer file.Close()
	return r.readStream(path, file)
}

func (r *reader) readStream(name string, stream io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(stream, MaxFileSize+1))
	if err != nil {
		return inFile(name, err)
	}
	read, err := Parse(name, data)
	r.Documents = append(r.Documents, read.Documents...)
	r.Encrypted = append(r.Encrypted, read.Encrypted...)
	r.EncryptedFiles = append(r.EncryptedFiles, read.EncryptedFiles...)
	r.Notes = append(r.Notes, read.Notes...)
	return err
}

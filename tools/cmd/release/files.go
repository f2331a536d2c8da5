package main

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// member is an entry of an archive: a folder if its name ends in a slash, and
// otherwise a file that holds content, or what the file source holds.
type member struct {
	name    string
	mode    int64
	source  string
	content []byte
}

// writeArchive writes a tar.gz that depends on nothing but its members, so that
// anyone can build the same one.
func writeArchive(file string, members []member) error {
	return replaceFile(file, 0o644, func(w io.Writer) error {
		compressed := gzip.NewWriter(w)
		archive := tar.NewWriter(compressed)
		for _, m := range members {
			if err := m.write(archive); err != nil {
				return err
			}
		}
		return errors.Join(archive.Close(), compressed.Close())
	})
}

func (m member) write(archive *tar.Writer) (err error) {
	if m.source != "" {
		if m.content, err = os.ReadFile(m.source); err != nil {
			return err
		}
	}
	header := &tar.Header{
		Typeflag: tar.TypeReg, Name: m.name, Mode: m.mode, Size: int64(len(m.content)), ModTime: time.Unix(0, 0),
	}
	if strings.HasSuffix(m.name, "/") {
		header.Typeflag = tar.TypeDir
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = archive.Write(m.content)
	return err
}

// replaceFile leaves the old file or the whole new one, even if the old one is running.
func replaceFile(name string, mode os.FileMode, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(name), ".release-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Chmod(mode), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

func copyFile(w io.Writer, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

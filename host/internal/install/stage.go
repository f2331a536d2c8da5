package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/orlop-storage/orlop/core/plugin/supervisor"
)

// pinFile, in the staged folder, is the host's --plugin-pins.
const pinFile = "SHA256SUMS"

// StageHost is a pod's first init container. It copies the program orlop into
// dir, for the containers that follow to run, and links the named plugins that
// lie beside it. Like [StagePlugin], it can be repeated.
func StageHost(dir, orlop string, providers []string) error {
	if err := copyProgram(orlop, filepath.Join(dir, "orlop")); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, pinFile), nil, 0o644); err != nil {
		return err
	}
	for _, name := range providers {
		file := supervisor.FilePrefix + name
		link := filepath.Join(dir, file)
		if err := removeIfPresent(link); err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join(filepath.Dir(orlop), file), link); err != nil {
			return err
		}
		if err := pin(link, nil); err != nil {
			return fmt.Errorf("this image has no provider %s: %w", name, err)
		}
	}
	return nil
}

// StagePlugin runs in a plugin's own image, and copies the plugin into dir. It
// leaves checking sums to the host, where a mismatch stops only that plugin.
func StagePlugin(dir, name, program string, sums []string) error {
	staged := filepath.Join(dir, supervisor.FilePrefix+name)
	if err := copyProgram(program, staged); err != nil {
		return fmt.Errorf("copy plugin %s from its image: %w", name, err)
	}
	return pin(staged, sums)
}

func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := removeIfPresent(to); err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o555)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func removeIfPresent(name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// pin lists a program in the pin file beside it. The host starts only what is listed, so a program
// without sums is listed with the sum that it has.
func pin(program string, sums []string) error {
	if len(sums) == 0 {
		sum, err := sumOf(program)
		if err != nil {
			return err
		}
		sums = []string{sum}
	}
	file, err := os.OpenFile(filepath.Join(filepath.Dir(program), pinFile), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	var lines []byte
	for _, sum := range sums {
		lines = fmt.Appendf(lines, "%s  %s\n", sum, filepath.Base(program))
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}

func sumOf(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

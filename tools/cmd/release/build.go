package main

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const versionVariable = "github.com/orlop-storage/orlop/core/provider.version"

// checkout is the source, and the version that its programs will report.
type checkout struct{ root, version string }

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "_" + p.arch }

func parsePlatforms(list, fallback string, systems ...string) ([]platform, error) {
	var platforms []platform
	spaced := func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, ",", " ")) }
	for _, pair := range strings.Fields(cmp.Or(spaced(list), spaced(fallback))) {
		system, arch, _ := strings.Cut(pair, "/")
		if !slices.Contains(systems, system) || arch == "" || strings.Contains(arch, "/") {
			return nil, fmt.Errorf("the platform %q is not OS/ARCH, as in linux/arm64, with %s as its OS",
				pair, strings.Join(systems, " or "))
		}
		if p := (platform{system, arch}); !slices.Contains(platforms, p) {
			platforms = append(platforms, p)
		}
	}
	return platforms, nil
}

// build returns the paths of orlop and its plugins. They stay under bin/, where
// Go does not link them again while they are current.
func (c checkout) build(target platform) ([]string, error) {
	dir, err := filepath.Abs(filepath.Join(c.root, "bin", "release", target.String()))
	if err != nil {
		return nil, err
	}
	plugins, err := fs.Glob(os.DirFS(c.root), "providers/*/cmd/orlop-provider-*")
	if err != nil {
		return nil, err
	}
	// Only the linker's flags differ from the Makefile's, so both share compiled packages.
	ldflags := "-ldflags=-s -w -X " + versionVariable + "=" + c.version
	args := []string{"build", "-trimpath", "-buildvcs=false", "-race=false", ldflags, "-o", dir + "/"}
	var programs []string
	for _, pkg := range append([]string{"host/cmd/orlop"}, plugins...) {
		args, programs = append(args, "./"+pkg), append(programs, filepath.Join(dir, filepath.Base(pkg)))
	}
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.root, os.Stderr, os.Stderr
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+target.os, "GOARCH="+target.arch)
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("build for %s/%s: %w", target.os, target.arch, err)
	}
	return programs, nil
}

func (c checkout) install(report io.Writer, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("%w; choose another PREFIX", err)
	}
	programs, err := c.build(platform{runtime.GOOS, runtime.GOARCH})
	if err != nil {
		return err
	}
	for _, program := range programs {
		installed := filepath.Join(dir, filepath.Base(program))
		if err := replaceFile(installed, 0o755, func(w io.Writer) error { return copyFile(w, program) }); err != nil {
			return fmt.Errorf("install %s: %w", installed, err)
		}
		fmt.Fprintln(report, installed)
	}
	return nil
}

package scaffold

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	corePath  = "github.com/orlop-storage/orlop/core"
	goVersion = "1.26.0"
)

// Core is the copy of Orlop's core module that a new provider builds on: a
// release's Version, or else the Dir of a clone.
type Core struct {
	Version string
	Dir     string
}

// FindCore returns the core in clone, if that is set. Otherwise it returns the
// core that this program was built from.
func FindCore(clone string) (Core, error) {
	if clone != "" {
		if core, ok := coreIn(clone); ok {
			return core, nil
		}
		return Core{}, fmt.Errorf("%s is not a clone of Orlop: it has no core/go.mod", clone)
	}
	// A program in a clone's bin folder may be newer than the release it names.
	if program, err := os.Executable(); err == nil {
		if core, ok := coreAbove(program); ok {
			return core, nil
		}
	}
	if version := releasedVersion(); version != "" {
		return Core{Version: version}, nil
	}
	if core, ok := coreAbove("."); ok {
		return core, nil
	}
	return Core{}, errors.New(
		"this orlop is not a release, so the provider must build on a clone of Orlop; name one with --orlop-source")
}

func releasedVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range info.Deps {
			if dependency.Path == corePath && dependency.Sum != "" {
				return dependency.Version
			}
		}
	}
	version := provider.BuildVersion()
	if semver.IsValid(version) && semver.Build(version) == "" && !module.IsPseudoVersion(version) {
		return version
	}
	return ""
}

func coreAbove(start string) (Core, bool) {
	dir, err := filepath.Abs(start)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if core, ok := coreIn(dir); ok {
			return core, true
		}
	}
	return Core{}, false
}

// coreIn takes a clone's root, or its core folder.
func coreIn(clone string) (Core, bool) {
	for _, dir := range []string{filepath.Join(clone, "core"), clone} {
		if data, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil && modfile.ModulePath(data) == corePath {
			dir, err := filepath.Abs(dir)
			return Core{Dir: dir}, err == nil
		}
	}
	return Core{}, false
}

// moduleFiles returns a go.mod for `go mod tidy` to complete. A clone's go.sum
// comes with it, which spares asking a checksum database.
func (c Core) moduleFiles(modulePath string) (map[string][]byte, error) {
	files := map[string][]byte{}
	mod := &modfile.File{}
	err := errors.Join(mod.AddModuleStmt(modulePath), mod.AddGoStmt(goVersion))
	if c.Dir == "" {
		err = errors.Join(err, mod.AddRequire(corePath, c.Version))
	} else {
		err = errors.Join(err, mod.AddRequire(corePath, "v0.0.0"), mod.AddReplace(corePath, "", c.Dir, ""))
		files["go.sum"], _ = os.ReadFile(filepath.Join(c.Dir, "go.sum"))
	}
	if err != nil {
		return nil, err
	}
	files["go.mod"], err = mod.Format()
	return files, err
}

package supervisor

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// FilePrefix is what a plugin's file name has before the provider's name.
const FilePrefix = "orlop-provider-"

// dnsLabel matches provider names. It also rules out stray files, such as orlop-provider-x.sha256.
var dnsLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// source is where a plugin comes from.
type source struct {
	name string
	// path is a program, or the socket of an attached plugin.
	path     string
	attached bool
}

func find(options Options) ([]source, error) {
	dir, err := pluginDir(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("find the plugin folder: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("read the plugin folder: %w", err)
	}
	found := map[string]source{}
	for _, entry := range entries {
		name, isPlugin := strings.CutPrefix(entry.Name(), FilePrefix)
		switch path := filepath.Join(dir, entry.Name()); {
		case !isPlugin || entry.IsDir():
		case dnsLabel.MatchString(name):
			found[name] = source{name: name, path: path}
		default:
			options.Logger.Warn("ignoring a file: a provider's name has only lower-case letters, digits and hyphens",
				"path", path)
		}
	}
	for name, socket := range options.Attach {
		if found[name], err = attachedSource(name, socket); err != nil {
			return nil, err
		}
	}

	known := slices.Sorted(maps.Keys(found))
	for _, name := range options.Names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown provider %q: %s has %s", name, dir,
				cmp.Or(strings.Join(known, ", "), "no plugins"))
		}
	}
	var sources []source
	for _, name := range known {
		if len(options.Names) == 0 || slices.Contains(options.Names, name) {
			sources = append(sources, found[name])
		}
	}
	return sources, nil
}

func attachedSource(name, socket string) (source, error) {
	if !dnsLabel.MatchString(name) || socket == "" {
		return source{}, fmt.Errorf("attach to %q at %q: give a provider's name and the path of its socket",
			name, socket)
	}
	path, err := filepath.Abs(socket)
	return source{name: name, path: path, attached: true}, err
}

func pluginDir(dir string) (string, error) {
	if dir != "" {
		return filepath.Abs(dir)
	}
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err = filepath.EvalSymlinks(program)
	return filepath.Dir(program), err
}

package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/textfile"
)

const (
	iqnFile = "/etc/iscsi/initiatorname.iscsi"
	nqnFile = "/etc/nvme/hostnqn"
	fcHosts = "/sys/class/fc_host"

	maxFileSize = 1 << 20
	// maxNameLength is the limit of both the iSCSI and the NVMe standard.
	maxNameLength = 223
	maxLinks      = 8
)

var (
	iscsiName = regexp.MustCompile(`^(?i:iqn\.[!-~]+|eui\.[0-9a-f]{16}|naa\.([0-9a-f]{16}){1,2})$`)
	nvmeName  = regexp.MustCompile(`^nqn\.[!-~]+$`)
	wwpn      = regexp.MustCompile(`^[0-9a-f]{16}$`)
)

// hostRoot is where the node's file system is mounted.
type hostRoot string

// ports reads the node's initiators. A transport that cannot be read keeps its
// ports from last, since a broken file does not mean that they have gone.
func (root hostRoot) ports(last v1alpha1.NodeInitiatorsSpec) (v1alpha1.NodeInitiatorsSpec, error) {
	if _, err := os.Stat(root.path("/etc")); err != nil {
		return last, fmt.Errorf("the node's file system is not at %s: %w", root, err)
	}
	var errs []error
	update := func(ports *[]string, read func() ([]string, error)) {
		if found, err := read(); err != nil {
			errs = append(errs, err)
		} else {
			*ports = found
		}
	}
	update(&last.IQNs, root.unlessEmptied(iqnFile, last.IQNs, root.iqns))
	update(&last.WWPNs, root.wwpns)
	update(&last.NQNs, root.unlessEmptied(nqnFile, last.NQNs, root.nqns))
	return last, errors.Join(errs...)
}

// unlessEmptied makes it an error if a file that had a name is now empty, as after a
// failed write. A file that was removed, or was always empty, is no error.
func (root hostRoot) unlessEmptied(file string, last []string, read func() ([]string, error)) func() ([]string, error) {
	return func() ([]string, error) {
		names, err := read()
		if _, absent := os.Stat(root.path(file)); err == nil && absent == nil && len(names) == 0 && len(last) > 0 {
			return nil, fmt.Errorf("%s no longer holds a name: restore it, or remove the file", file)
		}
		return names, err
	}
}

func (root hostRoot) iqns() ([]string, error) {
	lines, err := root.lines(iqnFile)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		switch strings.ToLower(strings.TrimSpace(key)) {
		case "initiatorname":
			names = append(names, firstWord(value))
		case "initiatoralias", "generatename":
		default:
			if len(lines) == 1 {
				return nil, fmt.Errorf("%s has no line InitiatorName=<iqn>", iqnFile)
			}
		}
	}
	return oneName(iqnFile, names, iscsiName, "an iSCSI name, which starts with iqn., eui. or naa.")
}

func (root hostRoot) nqns() ([]string, error) {
	lines, err := root.lines(nqnFile)
	if err != nil {
		return nil, err
	}
	for i, line := range lines {
		lines[i] = firstWord(line)
	}
	return oneName(nqnFile, lines, nvmeName, "an NVMe name, which starts with nqn.")
}

// oneName refuses to guess between two names: the wrong one would give another
// machine this node's volumes.
func oneName(file string, names []string, form *regexp.Regexp, what string) ([]string, error) {
	for _, name := range names {
		if len(name) > maxNameLength || !form.MatchString(name) {
			return nil, fmt.Errorf("%s: %.64q is not %s", file, name, what)
		}
	}
	if names = slices.Compact(names); len(names) > 1 {
		return nil, fmt.Errorf("%s has both %s and %s: remove one", file, names[0], names[1])
	}
	return names, nil
}

func (root hostRoot) wwpns() ([]string, error) {
	adapters, err := os.ReadDir(root.path(fcHosts))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ports []string
	for _, adapter := range adapters {
		file := path.Join(fcHosts, adapter.Name(), "port_name")
		lines, err := root.lines(file)
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			port := strings.NewReplacer(":", "", "-", "", " ", "").
				Replace(strings.TrimPrefix(strings.ToLower(line), "0x"))
			if strings.Trim(port, "0") == "" || port == "ffffffffffffffff" {
				continue // the adapter has no name yet
			}
			if !wwpn.MatchString(port) {
				return nil, fmt.Errorf("%s: %.64q is not a WWPN of 16 hex digits", file, line)
			}
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

// lines returns a file's trimmed lines without blanks and comments. A file that
// does not exist has none.
func (root hostRoot) lines(file string) ([]string, error) {
	f, err := os.Open(root.path(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than 1 MiB", file)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var lines []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") &&
			!strings.HasPrefix(line, "//") {
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// path returns where a file of the node is. An absolute symbolic link is resolved
// against the node's root, not the container's.
func (root hostRoot) path(file string) string {
	resolved := filepath.Join(string(root), file)
	for range maxLinks {
		target, err := os.Readlink(resolved)
		if err != nil || !filepath.IsAbs(target) {
			break
		}
		resolved = filepath.Join(string(root), target)
	}
	return resolved
}

// firstWord drops quotes, and a comment at the end of the line.
func firstWord(value string) string {
	words := strings.Fields(value)
	if len(words) == 0 {
		return ""
	}
	return strings.Trim(words[0], `"'`)
}

package spec

import (
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	longestName = 63
	nameRule    = `start with a letter or "_", and hold only ASCII letters, digits, ".", "-", "_" and inner spaces`
)

var (
	legalName = regexp.MustCompile(`^[A-Za-z_]([A-Za-z0-9 ._-]*[A-Za-z0-9._-])?$`)
	illegal   = regexp.MustCompile(`[^A-Za-z0-9._-]`)
)

// checkName refuses what an array would refuse as a host's name.
func checkName(name string) error { return check("host.name", name) }

// CheckPrefix refuses a prefix with which no name would be legal.
func CheckPrefix(prefix string) error {
	if prefix == "" {
		return nil
	}
	return check("prefix", prefix)
}

func check(field, name string) error {
	if len(name) > longestName || !legalName.MatchString(name) {
		return provider.Invalidf(field, "%q must have at most %d characters, %s", name, longestName, nameRule)
	}
	return nil
}

// IBMName returns the name that IBM's definer gives a node's host.
func IBMName(prefix, node string) string {
	if prefix == "" {
		return node
	}
	return prefix + "_" + node
}

// Name returns [IBMName] where that is legal, and otherwise the nearest legal
// name. The prefix has passed [CheckPrefix].
func Name(prefix, node string) string {
	name := IBMName(prefix, illegal.ReplaceAllString(node, "-"))
	if !legalName.MatchString(name) {
		name = "_" + name
	}
	return Shorten(name)
}

// Shorten cuts a name to 63 characters, keeping different names different.
func Shorten(name string) string {
	if len(name) <= longestName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("%x", sum[:4])
	return name[:longestName-len(suffix)] + suffix
}

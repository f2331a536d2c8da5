package workload

import (
	"fmt"
	"regexp"
	"strings"
)

// Mirrors maps the start of an image's name to what replaces it.
type Mirrors map[string]string

var imagePrefix = regexp.MustCompile(`^[\w\[][\w.:@/\[\]-]*$`)

// ParseMirrors reads rules of the form FROM=TO, each side a registry with as much
// of a repository's path as is wanted.
func ParseMirrors(rules []string) (Mirrors, error) {
	mirrors := Mirrors{}
	for _, rule := range rules {
		from, to, _ := strings.Cut(rule, "=")
		from, to = strings.TrimRight(strings.TrimSpace(from), "/"), strings.TrimRight(strings.TrimSpace(to), "/")
		if !imagePrefix.MatchString(from) || !imagePrefix.MatchString(to) || strings.Contains(rule, "://") {
			return nil, fmt.Errorf("image mirror %q is not FROM=TO, as in quay.io=mirror.example.com/quay", rule)
		}
		if other, repeated := mirrors[from]; repeated && other != to {
			return nil, fmt.Errorf("image mirrors send %s to both %s and %s", from, other, to)
		}
		mirrors[from] = to
	}
	return mirrors, nil
}

// Rewrite applies the longest rule that matches whole parts of image's name.
func (m Mirrors) Rewrite(image string) string {
	for _, name := range []string{image, qualify(image)} {
		var longest string
		for from := range m {
			if len(from) > len(longest) && isUnder(name, from) {
				longest = from
			}
		}
		if longest == "" {
			continue
		}
		// A provider may hand back a live image, and TO may lie under FROM.
		if to := m[longest]; len(to) > len(longest) && isUnder(name, to) {
			return image
		}
		return m[longest] + name[len(longest):]
	}
	return image
}

func isUnder(image, prefix string) bool {
	rest, found := strings.CutPrefix(image, prefix)
	isTag := strings.HasPrefix(rest, ":") && !strings.Contains(rest, "/") // and not a registry's port
	return found && (rest == "" || rest[0] == '/' || rest[0] == '@' || isTag)
}

// qualify spells out the registry that container runtimes assume.
func qualify(image string) string {
	first, _, hasPath := strings.Cut(image, "/")
	switch {
	case !hasPath:
		return "docker.io/library/" + image
	case strings.ContainsAny(first, ".:") || first == "localhost":
		return image
	default:
		return "docker.io/" + image
	}
}

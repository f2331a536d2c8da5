package workload

import "strings"

// Mirrors maps the start of an image's name to what replaces it.
type Mirrors map[string]string

// NewMirrors returns the mirrors for rules as users give them: each side a registry
// and as much of a repository's path as is wanted, with or without a final slash.
func NewMirrors(rules map[string]string) Mirrors {
	mirrors := Mirrors{}
	for from, to := range rules {
		mirrors[strings.TrimRight(from, "/")] = strings.TrimRight(to, "/")
	}
	return mirrors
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
		// A provider may return a live image, which is mirrored already. That still matches
		// if the mirror is a path below the original.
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

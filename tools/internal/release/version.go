// Package release names a checkout's version, and tags its modules together.
package release

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// Version returns what to call a build of the checkout at root: the release that
// it is, or else "devel" and its commit. The host tells one build of a provider
// from another by its version, unless that is "devel" or ends in "dirty".
func Version(root string) string {
	commit, err := git(root, "", "rev-parse", "--short=12", "HEAD")
	if err != nil {
		return "devel"
	}
	if requireClean(root) != nil {
		return "devel-" + commit + "-dirty"
	}
	if tagged, _ := latest(root, "--points-at=HEAD"); tagged != "" {
		return tagged
	}
	return "devel-" + commit
}

// latest returns the highest release among the tags that git's filters select.
func latest(root string, filters ...string) (string, error) {
	tags, err := git(root, "", append([]string{"tag", "--list", "v*"}, filters...)...)
	versions := slices.DeleteFunc(strings.Fields(tags), func(tag string) bool { return semver.Canonical(tag) != tag })
	if len(versions) == 0 {
		return "", err
	}
	return slices.MaxFunc(versions, semver.Compare), nil
}

func requireClean(root string) error {
	changes, err := git(root, "", "status", "--porcelain")
	if changes != "" {
		return fmt.Errorf("commit or remove these changes first:\n%s", changes)
	}
	return err
}

func git(root, input string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = root, strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimRight(string(out), "\n"), nil
}

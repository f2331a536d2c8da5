package release

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

const (
	modulePrefix = "github.com/orlop-storage/orlop/"
	chartFile    = "host/chart/Chart.yaml"
	// unpublished is the one module that gets no tag.
	unpublished = "tools"
)

// Tag makes the modules require each other at version, commits that, and gives
// the commit a tag for each module and one for the whole. It returns the tags,
// and pushes nothing.
//
// It adds no go.sum line for a sibling: `go install` and `go get` do not read a
// dependency's go.sum, and a checkout finds its siblings through go.work.
func Tag(root, version string) ([]string, error) {
	if semver.Canonical(version) != version || !slices.Contains([]string{"v0", "v1"}, semver.Major(version)) {
		return nil, fmt.Errorf("%q is not a version such as v0.2.0 or v1.0.0-rc.1; v2 and later need new module paths",
			version)
	}
	if err := requireClean(root); err != nil {
		return nil, err
	}
	folders, edits, err := editsFor(root, version)
	if err != nil {
		return nil, err
	}
	tags := []string{version}
	for _, folder := range folders {
		if folder != unpublished {
			tags = append(tags, folder+"/"+version)
		}
	}
	if err := requireNew(root, version, tags); err != nil {
		return nil, err
	}
	if err := commit(root, version, edits); err != nil {
		return nil, err
	}
	// One transaction makes all the tags or none.
	var transaction strings.Builder
	for _, tag := range tags {
		fmt.Fprintf(&transaction, "create refs/tags/%s HEAD\n", tag)
	}
	_, err = git(root, transaction.String(), "update-ref", "--stdin")
	return tags, err
}

func requireNew(root, version string, tags []string) error {
	taken, err := git(root, "", append([]string{"tag", "--list"}, tags...)...)
	if err != nil {
		return err
	}
	if taken != "" {
		return fmt.Errorf("a published version cannot change, and these tags exist: %s",
			strings.Join(strings.Fields(taken), ", "))
	}
	previous, err := latest(root, "--merged=HEAD")
	if semver.Compare(version, previous) < 0 {
		return fmt.Errorf("%s is lower than %s, which this commit comes after", version, previous)
	}
	return err
}

func commit(root, version string, edits map[string][]byte) error {
	for name, content := range edits {
		if err := os.WriteFile(filepath.Join(root, name), content, 0o644); err != nil {
			return err
		}
	}
	if requireClean(root) == nil {
		return nil
	}
	_, err := git(root, "", "commit", "--all", "--message", "Release "+version, "--message",
		"The modules require each other at the version that they share.")
	return err
}

// editsFor returns the modules' folders, and the new content of each file that
// names the version.
func editsFor(root, version string) (folders []string, edits map[string][]byte, err error) {
	data, err := os.ReadFile(filepath.Join(root, "go.work"))
	if err != nil {
		return nil, nil, err
	}
	work, err := modfile.ParseWork("go.work", data, nil)
	if err != nil {
		return nil, nil, err
	}
	edits = map[string][]byte{"go.work": siblingVersion.ReplaceAll(data, []byte("${1}"+version))}
	for _, use := range work.Use {
		folder := path.Clean(use.Path)
		folders = append(folders, folder)
		name := path.Join(folder, "go.mod")
		if edits[name], err = requireSiblings(filepath.Join(root, name), version); err != nil {
			return nil, nil, err
		}
	}
	chart, err := os.ReadFile(filepath.Join(root, chartFile))
	chart = chartVersion.ReplaceAll(chart, []byte("version: "+strings.TrimPrefix(version, "v")))
	edits[chartFile] = appVersion.ReplaceAll(chart, []byte("appVersion: "+version))
	return folders, edits, err
}

var (
	siblingVersion = regexp.MustCompile(`(` + regexp.QuoteMeta(modulePrefix) + `\S+ )v\S+`)
	chartVersion   = regexp.MustCompile(`(?m)^version: .*$`)
	appVersion     = regexp.MustCompile(`(?m)^appVersion: .*$`)
)

func requireSiblings(file, version string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	mod, err := modfile.Parse(file, data, nil)
	if err != nil {
		return nil, err
	}
	if len(mod.Replace)+len(mod.Exclude) > 0 {
		return nil, fmt.Errorf("%s has a replace or an exclude, so `go install` would refuse it", file)
	}
	return siblingVersion.ReplaceAll(data, []byte("${1}"+version)), nil
}

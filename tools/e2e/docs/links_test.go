package docs_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var notInAnAnchor = regexp.MustCompile(`[^\p{L}\p{N} _-]`)

// anchors returns a page's anchors, as GitHub makes them.
func (p page) anchors() []string {
	var anchors []string
	for _, heading := range p.headings {
		base := strings.ReplaceAll(notInAnAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
		anchor := base
		for n := 1; slices.Contains(anchors, anchor); n++ {
			anchor = fmt.Sprintf("%s-%d", base, n)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

// resolve returns the file and the anchor of a link within the checkout.
func (p page) resolve(link string) (file, anchor string, relative bool) {
	target, err := url.Parse(link)
	switch {
	case err != nil:
		return link, "", true
	case target.Path == "":
		return p.name, target.Fragment, !target.IsAbs()
	default:
		return path.Join(path.Dir(p.name), target.Path), target.Fragment, !target.IsAbs()
	}
}

func TestRelativeLinksLeadSomewhere(t *testing.T) {
	anchors := map[string][]string{}
	for _, p := range pages(t) {
		anchors[p.name] = p.anchors()
	}
	checkPages(t, func(p page) (faults []string) {
		for _, link := range p.links {
			file, anchor, relative := p.resolve(link)
			if _, err := fs.Stat(checkout(t), file); relative && err != nil {
				faults = append(faults, "the link "+link+" leads to no file")
			} else if relative && anchor != "" && path.Ext(file) == ".md" && !slices.Contains(anchors[file], anchor) {
				faults = append(faults, "the link "+link+" leads to no heading")
			}
		}
		return faults
	}, "[a](nowhere.md)", "[a](operating.md#nowhere)", "![a](../../outside.svg)")
}

func TestEveryPageCanBeReachedFromTheREADME(t *testing.T) {
	reached := []string{"README.md"}
	for i := 0; i < len(reached); i++ {
		for _, p := range pages(t) {
			for _, link := range p.links {
				file, _, relative := p.resolve(link)
				if p.name == reached[i] && relative && !slices.Contains(reached, file) {
					reached = append(reached, file)
				}
			}
		}
	}
	for _, name := range files(t, "docs", ".md") {
		// A link to a folder shows its files.
		assert.True(t, slices.Contains(reached, name) ||
			path.Dir(name) != "docs" && slices.Contains(reached, path.Dir(name)), "no link leads to %s", name)
	}
}

var checkoutPath = regexp.MustCompile(
	`(?:^|[\s"=]|\$CLONE/)(?:\./)?((?:core|docs|examples|host|providers|tools)/[-\w./]*)`)

func TestPathsInCodeExist(t *testing.T) {
	checkPages(t, func(p page) (faults []string) {
		for _, code := range slices.Concat(p.spans, p.blocksIn("sh", "console")) {
			for _, match := range checkoutPath.FindAllStringSubmatch(code, -1) {
				// A placeholder or a wildcard may follow, as in providers/<name>.
				pattern := path.Clean(strings.TrimRight(match[1], "./")) + "*"
				if found, _ := fs.Glob(checkout(t), pattern); len(found) == 0 {
					faults = append(faults, "there is no "+match[1])
				}
			}
		}
		return faults
	}, "`core/nowhere`", fenced("sh", "go run ./tools/cmd/nowhere -h"))
}

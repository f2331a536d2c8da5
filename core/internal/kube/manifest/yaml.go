package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseYAML(text []byte) ([]*yaml.Node, error) {
	if estimateYAMLValues(text) > MaxValues {
		return nil, errTooManyValues
	}
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, explainYAML(err, text)
		}
		roots = append(roots, document.Content...)
	}
}

var (
	yamlErrorPattern     = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	unknownAnchorPattern = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

func explainYAML(err error, text []byte) error {
	parts := yamlErrorPattern.FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	cause := parts[2]
	line, convErr := strconv.Atoi(parts[1])
	if convErr != nil {
		line = 1
	}
	if strings.Contains(cause, "exceeded max depth") {
		return errorAt(line, "%w", errTooDeep)
	}
	if anchor := unknownAnchorPattern.FindStringSubmatch(cause); anchor != nil {
		// The parser gives no line, and quotes what may be a password.
		before, _, _ := bytes.Cut(text, []byte("*"+anchor[1]))
		return errorAt(1+bytes.Count(before, []byte("\n")),
			"not valid YAML: a value starts with * and names no anchor; put it in quotes")
	}
	// The parser blames a line nearby, in words that do not name these slips.
	n := 0
	for content := range bytes.Lines(text) {
		if n++; n < line-2 || n > line+1 {
			continue
		}
		for _, slip := range slips {
			if slip.pattern.Match(content) {
				return errorAt(n, "not valid YAML or JSON: %s", slip.cause)
			}
		}
	}
	return errorAt(line, "not valid YAML: %s", cause)
}

var slips = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile(`^ *\t`), "indented with a tab; use spaces"},
	{regexp.MustCompile(`(^ *|:|-)\x{A0}`), "a no-break space, as web pages have; use a plain one"},
	{regexp.MustCompile("^```"), "a Markdown fence; remove the line"},
	{regexp.MustCompile(`^\s*(//|/\*)`), "a comment that starts with a slash; remove it, or use #"},
}

package supervisor

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/textfile"
)

// pins holds the sums that each file name may have. Several are allowed, for
// two architectures or for the two sides of an upgrade.
type pins map[string][]string

var (
	// pinLine is what sha256sum prints.
	pinLine = regexp.MustCompile(`^\\?(?:sha256:)?(?P<sum>[[:xdigit:]]{64})[\s\p{Zs}]+\*?(?P<path>.+)$`)
	// taggedPinLine is what sha256sum --tag, BSD's sha256 and openssl print.
	taggedPinLine = regexp.MustCompile(`^SHA2?-?256 ?\((?P<path>.+)\) ?= (?P<sum>[[:xdigit:]]{64})$`)
	pinComment    = regexp.MustCompile(`(^|\s)#.*`)
)

func readPins(file string) (pins, error) {
	data, err := os.ReadFile(filepath.Clean(file))
	if err != nil {
		return nil, fmt.Errorf("read the pin file: %w", err)
	}
	found, err := parsePins(data)
	if err != nil {
		return nil, fmt.Errorf("pin file %s: %w", file, err)
	}
	return found, nil
}

func parsePins(data []byte) (pins, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	found := pins{}
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(pinComment.ReplaceAllString(line, ""))
		if line == "" {
			continue
		}
		name, sum, ok := parsePin(line)
		if !ok {
			return nil, fmt.Errorf(
				"line %d is not a SHA-256 sum of 64 digits and a file name, as sha256sum prints them", i+1)
		}
		found[name] = append(found[name], sum)
	}
	return found, nil
}

func parsePin(line string) (name, sum string, ok bool) {
	for _, form := range []*regexp.Regexp{pinLine, taggedPinLine} {
		if match := form.FindStringSubmatch(line); match != nil {
			path := match[form.SubexpIndex("path")]
			return path[strings.LastIndexAny(path, `/\`)+1:], strings.ToLower(match[form.SubexpIndex("sum")]), true
		}
	}
	return "", "", false
}

// verifyPin checks the program at path against the pin file, if there is one.
func verifyPin(pinFile, path string) error {
	if pinFile == "" {
		return nil
	}
	all, err := readPins(pinFile)
	if err != nil {
		return err
	}
	allowed := all[filepath.Base(path)]
	if len(allowed) == 0 {
		return fmt.Errorf("it has no checksum in %s; if you trust it, add the line that sha256sum prints for it",
			pinFile)
	}
	sum, err := fileSum(path)
	if err != nil {
		return fmt.Errorf("verify its checksum: %w", err)
	}
	if !slices.Contains(allowed, sum) {
		return fmt.Errorf("its checksum is %s, but %s pins %s; restore the file, or update the pin", sum,
			pinFile, strings.Join(allowed, " or "))
	}
	return nil
}

func fileSum(path string) (string, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

package testbed

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Optional skips the test if err is a [MissingError], and fails it on any other
// error. In CI nothing is optional.
func Optional(t testing.TB, err error) {
	t.Helper()
	ci, _ := strconv.ParseBool(os.Getenv("CI"))
	if _, missing := errors.AsType[*MissingError](err); missing && !ci {
		t.Skip(err)
	}
	Must(t, err)
}

// SharedPath returns a path in the folder "shared" beside the checkout, which
// holds reference cases that are not part of the project. Nothing can install
// it, so without the folder the test skips even in CI. A folder that lacks the
// path is an [Optional] part that is missing.
func SharedPath(t testing.TB, elem ...string) string {
	t.Helper()
	folder := Path(t, "..", "shared")
	path := filepath.Join(append([]string{folder}, elem...)...)
	missing := &MissingError{What: path, Remedy: `put the reference cases in a folder "shared" beside the checkout`}
	if !exists(folder) {
		t.Skip(missing)
	}
	if !exists(path) {
		Optional(t, missing)
	}
	return path
}

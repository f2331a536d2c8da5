package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

var (
	packageOptions *Options

	scopesMu sync.Mutex
	scopes   []*testbed.Scope

	sharedEnv = Once(func(t testbed.T) *Env { return Start(t, *packageOptions) })
)

// Main runs a package's tests, and then stops all that they shared. The cluster
// of [Shared] starts with opts when a test first asks for it.
func Main(m *testing.M, opts Options) {
	packageOptions = &opts
	// A make that a test runs must act as a user's, and not as a part of `make test`.
	for _, name := range []string{"MAKEFLAGS", "MAKELEVEL", "MFLAGS"} {
		_ = os.Unsetenv(name) // It fails only for a malformed name.
	}
	code := m.Run()
	for _, scope := range slices.Backward(scopes) {
		if err := scope.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// Once returns a function that calls start at its first use, and gives every
// test of the package the same result. What start starts lives until [Main] ends.
func Once[V any](start func(t testbed.T) V) func(t testbed.T) V {
	get := sync.OnceValues(func() (value V, err error) {
		if packageOptions == nil {
			return value, errors.New("the package's TestMain must call e2e.Main")
		}
		scope := &testbed.Scope{}
		err = scope.Run(func() { value = start(scope) })
		scopesMu.Lock()
		defer scopesMu.Unlock()
		scopes = append(scopes, scope)
		return value, err
	})
	return func(t testbed.T) V {
		t.Helper()
		value, err := get()
		testbed.Must(t, err)
		return value
	}
}

// Shared returns the package's cluster.
func Shared(t testbed.T) *Env {
	t.Helper()
	return sharedEnv(t).For(t)
}

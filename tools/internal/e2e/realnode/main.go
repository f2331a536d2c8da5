package realnode

import (
	"flag"
	"testing"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/node"
)

var (
	packageOptions Options
	sharedSite     = e2e.Once(func(t testbed.T) *Site { return Start(t, packageOptions) })
)

// Main is [e2e.Main] for a package whose tests call [Shared].
func Main(m *testing.M, opts Options) {
	packageOptions = opts
	// These tests mostly wait for pods. A -parallel on the command line still wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	e2e.Main(m, e2e.Options{})
}

// Shared returns the package's node, or skips the test if none can be had.
func Shared(t testing.TB) *Site {
	t.Helper()
	node.Need(t)
	site := sharedSite(t).For(t)
	site.showLogsOnFailure()
	return site
}

// SharedFor is [Shared] for use inside [e2e.Once]. It cannot skip, so the test must have called [Shared] first.
func SharedFor(t testbed.T) *Site { return sharedSite(t).For(t) }

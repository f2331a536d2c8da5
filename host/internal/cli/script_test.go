package cli

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/orlop-storage/orlop/core/plugin"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

// TestMain installs the test binary as orlop, and as one plugin beside it.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"orlop":                 func() { os.Exit(Main()) },
		"orlop-provider-memory": func() { plugin.Serve(memprovider.New(memprovider.Options{})) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", RequireExplicitExec: true})
}

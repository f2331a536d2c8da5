package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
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
	// $NO_CLUSTER is a --server for commands that must fail before they use it.
	noCluster := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request for %s", r.URL)
	}))
	t.Cleanup(noCluster.Close)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("NO_CLUSTER", noCluster.URL)
			orlop, err := exec.LookPath("orlop")
			env.Setenv("BIN", filepath.Dir(orlop))
			return err
		},
	})
}

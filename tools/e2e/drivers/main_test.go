// Package drivers_test starts what the providers render, and the agent, on the real node.
package drivers_test

import (
	"path/filepath"
	"testing"

	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/node"
)

// packageSite is the shared site, for servers that outlive a test. It is set once a test has asked for that.
var packageSite *realnode.Site

func TestMain(m *testing.M) {
	realnode.Main(m, realnode.Options{
		Providers: []string{"aws-identity", "ceph", "ibm-block"},
		Values:    "{settings: {CSI_RENDER_RBAC: 'true'}, controllers: ['*', self-service]}",
		// The node's /usr is the machine's, so its iscsiadm goes in a folder that hides one of those.
		Node: node.Options{Binds: map[string]string{"/usr/local/sbin": nodePrograms()}},
		Prepare: func(t testbed.T, site *realnode.Site) {
			packageSite = site
			site.Apply(csi.CRDs(t))
		},
	})
}

func nodePrograms() string {
	dir, err := filepath.Abs("testdata/sbin")
	if err != nil {
		panic(err)
	}
	return dir
}

// outsideProgram returns the path of one of the tools of tools/pinned/drivers.
func outsideProgram(t testbed.T, name string) string {
	dir, err := node.InstallDriverPrograms()
	testbed.Must(t, err)
	return filepath.Join(dir, name)
}

// importProgram makes an image that has only a program, as its entrypoint.
func importProgram(t testbed.T, site *realnode.Site, image, inside, program string) {
	site.Node.Import(t,
		node.Image{Name: image, Files: map[string]string{inside: program}, Entrypoint: []string{inside}})
}

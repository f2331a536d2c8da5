// Command testbed installs the servers that the tests need. Tests would install
// them too, but go test hides their progress.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
	"github.com/orlop-storage/orlop/tools/internal/testbed/node"
	"github.com/orlop-storage/orlop/tools/internal/testbed/s3server"
)

func main() {
	if err := install(); err != nil {
		fmt.Fprintln(os.Stderr, "testbed:", err)
		os.Exit(1)
	}
}

func install() error {
	// Azurite comes first, so that a missing Node.js shows before any long build.
	if _, err := azurite.Install(); err != nil {
		return err
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		fmt.Fprintln(os.Stderr,
			"testbed: without micromamba, Kubernetes is compiled from source, once; that takes 15 CPU-minutes or more")
	}
	for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		if _, err := testbed.Program(program); err != nil {
			return err
		}
	}
	if _, err := testbed.Helm(); err != nil {
		return err
	}
	if _, err := csi.Install(); err != nil {
		return err
	}
	_, s3Err := s3server.Install()
	nodeErr := node.Install()
	if nodeErr == nil {
		_, nodeErr = node.InstallDriverPrograms()
	}
	return errors.Join(optional("S3 server", s3Err), optional("real node", nodeErr))
}

func optional(part string, err error) error {
	if _, missing := errors.AsType[*testbed.MissingError](err); missing {
		fmt.Fprintf(os.Stderr, "testbed: there is no %s, which is optional outside CI: %v\n", part, err)
		return nil
	}
	return err
}

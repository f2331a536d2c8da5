package node

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/sandbox"
)

const cniDir = "/usr/lib/cni"

// debianPackages maps the programs that a node takes from the machine to their packages.
var debianPackages = map[string]string{
	"containerd": "containerd", "ctr": "containerd", "runc": "runc", "iptables": "iptables", "conntrack": "conntrack",
	"busybox": "busybox-static", "fusermount3": "fuse3", "nsenter": "util-linux",
}

// Install installs those of a node's parts that need no root.
func Install() error {
	// This comes first, so that without micromamba nothing is compiled in vain.
	if _, err := rclone(); err != nil {
		return err
	}
	if _, err := testbed.Restic(); err != nil {
		return err
	}
	_, err := testbed.Program("kubelet")
	return err
}

func rclone() (string, error) {
	dir, err := testbed.InstallConda("rclone", "rclone=1.73.3")
	return filepath.Join(dir, "rclone"), err
}

// Available installs what it can, and returns a [testbed.MissingError] if no node can run.
func Available() error {
	if err := sandbox.Available(); err != nil {
		return err
	}
	var missing []error
	for program, pkg := range debianPackages {
		_, err := sandbox.LookPath(program, pkg)
		missing = append(missing, err)
	}
	for path, remedy := range map[string]string{
		cniDir + "/bridge": "install the package containernetworking-plugins",
		"/dev/fuse":        "load the kernel's module fuse",
	} {
		if _, err := os.Stat(path); err != nil {
			missing = append(missing, &testbed.MissingError{What: path, Remedy: remedy})
		}
	}
	if err := errors.Join(missing...); err != nil {
		return err
	}
	return Install()
}

// Need skips a test if a node, which is an optional part, cannot be had.
func Need(t testing.TB) {
	t.Helper()
	testbed.Optional(t, Available())
}

// InstallDriverPrograms builds the AWS webhook, the CSI resizer and the CSI
// registrar if need be, and returns their folder.
func InstallDriverPrograms() (string, error) {
	return testbed.BuildPinned("drivers", "drivers", "-ldflags=-s -w", "tool")
}

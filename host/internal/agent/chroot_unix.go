//go:build unix

package agent

import (
	"os/exec"
	"syscall"
)

func chroot(cmd *exec.Cmd, root string) error {
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root}
	return nil
}

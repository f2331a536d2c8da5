//go:build !unix

package agent

import (
	"errors"
	"os/exec"
)

func chroot(*exec.Cmd, string) error { return errors.New("iSCSI login needs a Linux node") }

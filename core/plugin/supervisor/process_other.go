//go:build !linux

package supervisor

import "syscall"

// processAttributes puts a plugin in a group of its own, out of reach of the
// terminal's signals. It learns of the host's death from its standard input.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

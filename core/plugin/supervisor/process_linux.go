package supervisor

import "syscall"

// processAttributes puts a plugin in a group of its own, out of reach of the
// terminal's signals, and has the kernel kill it with the host, even if frozen.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

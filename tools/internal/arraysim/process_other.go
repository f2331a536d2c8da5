//go:build !linux

package arraysim

import "syscall"

// dieWithParent has nothing to offer here, and tgt runs only on Linux.
func dieWithParent() *syscall.SysProcAttr { return nil }

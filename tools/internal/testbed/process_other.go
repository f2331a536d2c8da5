//go:build !linux

package testbed

import "syscall"

// Only Linux has a parent-death signal. Elsewhere servers stay in our process
// group, so that Ctrl-C at least ends them.
const diesWithParent = false

func tieToParent(*syscall.SysProcAttr) {}

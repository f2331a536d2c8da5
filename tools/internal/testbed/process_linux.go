package testbed

import "syscall"

const diesWithParent = true

func tieToParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

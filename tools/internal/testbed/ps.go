package testbed

import (
	"fmt"
	"slices"

	"github.com/prometheus/procfs"
)

// ProcessInfo describes a live process.
type ProcessInfo struct {
	PID, Parent int
	// Program is the first word of its command line.
	Program string
}

// Processes lists the machine's live processes, from Linux's /proc.
func Processes() ([]ProcessInfo, error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var live []ProcessInfo
	for _, proc := range procs {
		// One that has ended has no command line, even before it is reaped.
		stat, statErr := proc.Stat()
		if args, err := proc.CmdLine(); err == nil && statErr == nil && len(args) > 0 {
			live = append(live, ProcessInfo{PID: proc.PID, Parent: stat.PPID, Program: args[0]})
		}
	}
	return live, nil
}

// WaitEnded waits until a process has ended. It need not be our child.
func WaitEnded(t T, pid int) {
	t.Helper()
	Must(t, Poll(func() error {
		live, err := Processes()
		if err != nil {
			return Hopeless(err)
		}
		if slices.ContainsFunc(live, func(p ProcessInfo) bool { return p.PID == pid }) {
			return fmt.Errorf("process %d runs", pid)
		}
		return nil
	}))
}

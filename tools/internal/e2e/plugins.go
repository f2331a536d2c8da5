package e2e

import (
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// PluginPID waits until the host has a process for a provider, and returns its id.
func (h *Host) PluginPID(provider string) int {
	h.t.Helper()
	var pid int
	testbed.Must(h.t, h.Process.Await(func() (err error) {
		pid, err = childNamed(h.Process.PID(), pluginPrefix+provider)
		return err
	}))
	return pid
}

// KillPlugin is kill -9 of a provider's process. It returns the process's id
// once that has ended.
func (h *Host) KillPlugin(provider string) int {
	h.t.Helper()
	pid := h.PluginPID(provider)
	require.NoError(h.t, syscall.Kill(pid, syscall.SIGKILL))
	testbed.WaitEnded(h.t, pid)
	return pid
}

func childNamed(parent int, program string) (int, error) {
	processes, err := testbed.Processes()
	if err != nil {
		return 0, testbed.Hopeless(err)
	}
	for _, p := range processes {
		if p.Parent == parent && filepath.Base(p.Program) == program {
			return p.PID, nil
		}
	}
	return 0, fmt.Errorf("it has no child %s", program)
}

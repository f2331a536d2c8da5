package supervisor_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/plugin/supervisor"
	"github.com/orlop-storage/orlop/core/provider"
)

// history records what Status says at each notification.
func history(p *supervisor.Plugin) func() []string {
	var mu sync.Mutex
	var states []string
	p.Notify(func() {
		mu.Lock()
		defer mu.Unlock()
		states = append(states, fmt.Sprint(p.Status().Err))
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return states
	}
}

// shortTempDir returns a folder in which a socket's path is short enough.
func shortTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "orlop") // t.TempDir is too long.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestAKilledPluginIsConfiguredBeforeItTakesCallsAgain(t *testing.T) {
	_, p := startOne(t, supervisor.Options{})
	states := history(p)
	_, err := p.Configure(t.Context(), provider.ConfigureRequest{Namespace: "orlop-system"})
	require.NoError(t, err)
	first := p.Status().PID

	require.NoError(t, syscall.Kill(first, syscall.SIGKILL))

	awaitGone(t, first)
	require.Eventually(t, func() bool {
		namespace, err := ask(t.Context(), p, "namespace")
		if err != nil {
			assert.Equal(t, provider.CodeProviderDown, provider.CodeOf(err), err)
			return false
		}
		assert.Equal(t, "orlop-system", namespace)
		return true
	}, patience, time.Millisecond)
	require.Eventually(t, func() bool { return len(states()) == 2 }, patience, tick)
	assert.Equal(t, []string{"plugin " + p.Status().Path + " is down: it ended (signal: killed)", "<nil>"}, states())
	assert.Equal(t, 1, p.Status().Restarts)
}

func TestSettingsThatANewProcessRefusesKeepItDownUntilTheyChange(t *testing.T) {
	_, p := startOne(t, supervisor.Options{})
	_, err := p.Configure(t.Context(), provider.ConfigureRequest{Settings: map[string]string{"REFUSE": "yes"}})
	require.Equal(t, provider.CodeInvalid, provider.CodeOf(err))

	require.NoError(t, syscall.Kill(p.Status().PID, syscall.SIGKILL))
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.ErrorContains(t, p.Status().Err, "it did not take its settings: REFUSE: is set")
	}, patience, tick)

	_, err = p.Configure(t.Context(), provider.ConfigureRequest{Namespace: "later"})
	assert.Equal(t, provider.CodeProviderDown, provider.CodeOf(err))
	awaitNewProcess(t, p, 0)
	namespace, err := ask(t.Context(), p, "namespace")
	require.NoError(t, err)
	assert.Equal(t, "later", namespace)
}

func TestACrashInMidCallIsNamed(t *testing.T) {
	var log logSink
	_, p := startOne(t, supervisor.Options{Logger: log.logger()})
	first := p.Status().PID

	_, err := ask(t.Context(), p, "crash")

	assert.Equal(t, provider.CodeProviderDown, provider.CodeOf(err))
	assert.ErrorContains(t, err, p.Status().Path+" is down: it ended (exit status 2)")
	assert.Equal(t, "ERROR", log.await(t, "panic: a bug in the background")["level"])
	awaitNewProcess(t, p, first)
}

func TestAFrozenPluginIsReplaced(t *testing.T) {
	_, p := startOne(t, supervisor.Options{HealthTimeout: 3 * time.Second})
	states := history(p)
	first := p.Status().PID

	require.NoError(t, syscall.Kill(first, syscall.SIGSTOP))

	_, err := ask(t.Context(), p, "hang")
	assert.Equal(t, provider.CodeProviderDown, provider.CodeOf(err))
	awaitNewProcess(t, p, first)
	awaitGone(t, first)
	assert.Contains(t, states()[0], "it was frozen")
}

func TestAChildThatHoldsThePipesHidesNoExit(t *testing.T) {
	_, p := startOne(t, supervisor.Options{})
	first := p.Status().PID
	answer, err := ask(t.Context(), p, "spawn")
	require.NoError(t, err)
	child, err := strconv.Atoi(answer)
	require.NoError(t, err)

	require.NoError(t, syscall.Kill(first, syscall.SIGKILL))

	awaitNewProcess(t, p, first)
	awaitGone(t, child)
}

func TestStopLetsCallsFinish(t *testing.T) {
	var log logSink
	s, p := startOne(t, supervisor.Options{Logger: log.logger()})
	pid := p.Status().PID
	result := make(chan error)
	go func() {
		_, err := ask(t.Context(), p, "slow")
		result <- err
	}()
	log.await(t, "working")

	s.Stop()

	require.NoError(t, <-result)
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	_, err := ask(t.Context(), p, "")
	assert.Equal(t, provider.CodeProviderDown, provider.CodeOf(err))
}

func TestStopEndsAFrozenPlugin(t *testing.T) {
	s, p := startOne(t, supervisor.Options{HealthTimeout: time.Hour})
	pid := p.Status().PID
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))

	s.Stop()

	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}

// killHost runs a host on dir, calls before with its plugin's id, and kills it.
func killHost(t *testing.T, dir string, before func(pid int)) {
	t.Helper()
	temp := shortTempDir(t)
	host := exec.CommandContext(t.Context(), link(t, filepath.Join(dir, "host")))
	host.Env = []string{"TMPDIR=" + temp}
	output, err := host.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, host.Start())
	var pid int
	_, err = fmt.Fscan(output, &pid)
	require.NoError(t, err)
	require.Positive(t, pid)
	before(pid)

	require.NoError(t, host.Process.Kill())
	require.Error(t, host.Wait())

	awaitGone(t, pid)
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left, "sockets were left behind")
}

func TestEvenAFrozenPluginDiesWithAKilledHost(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	killHost(t, pluginDir(t, "good"), func(pid int) { require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP)) })
}

func TestAPluginBehindAWrapperDiesWithAKilledHost(t *testing.T) {
	dir := t.TempDir()
	wrapped, pidFile := filepath.Join(pluginDir(t, "good"), supervisor.FilePrefix+"good"), filepath.Join(dir, "pid")
	writePlugin(t, dir, "good", fmt.Sprintf("#!/bin/sh\n/bin/sh -c 'echo $$ > \"$0\"; exec \"$1\"' %q %q\nexit\n",
		pidFile, wrapped), 0o700)

	killHost(t, dir, func(int) {})

	written, err := os.ReadFile(pidFile)
	require.NoError(t, err)
	var pid int
	_, err = fmt.Sscan(string(written), &pid)
	require.NoError(t, err)
	awaitGone(t, pid)
}

func TestAttachingToAPluginUnderADebugger(t *testing.T) {
	dir, socket := pluginDir(t, "good"), filepath.Join(shortTempDir(t), "debug.sock")
	debug := func() *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), filepath.Join(dir, supervisor.FilePrefix+"good"))
		cmd.Env = []string{"ORLOP_PLUGIN_DEBUG=" + socket}
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		return cmd
	}
	s := start(t, supervisor.Options{
		Dir: dir, Attach: map[string]string{"good": socket},
		CallTimeout: time.Millisecond, HealthTimeout: time.Millisecond,
	})
	p := s.Plugins()[0]
	assert.ErrorContains(t, p.Status().Err, "nothing answers at the socket")
	_, _ = p.Configure(t.Context(), provider.ConfigureRequest{Namespace: "kept"})

	// The second session finds the socket that the first one left.
	for range 2 {
		cmd := debug()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			namespace, err := ask(t.Context(), p, "namespace")
			assert.NoError(c, err)
			assert.Equal(c, "kept", namespace)
		}, patience, tick)
		_, err := ask(t.Context(), p, "slow")
		require.NoError(t, err, "a breakpoint must not end a call")
		require.NoError(t, cmd.Process.Kill())
		awaitGone(t, cmd.Process.Pid)
	}
}

func TestAPluginRunByHandSaysWhatItIs(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), filepath.Join(pluginDir(t, "good"), supervisor.FilePrefix+"good"))

	output, err := cmd.CombinedOutput()

	require.Error(t, err)
	assert.Contains(t, string(output), "orlop-provider-good is a plugin, which orlop starts")
}

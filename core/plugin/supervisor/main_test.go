package supervisor_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/plugin"
	"github.com/orlop-storage/orlop/core/plugin/supervisor"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

const (
	patience = 2 * time.Minute
	tick     = 10 * time.Millisecond
)

// TestMain lets the test binary be a plugin or a host, by the name it is run as.
func TestMain(m *testing.M) {
	program := filepath.Base(os.Args[0])
	if program == supervisor.FilePrefix+"foreign" {
		panic(serveForeign())
	}
	if name, ok := strings.CutPrefix(program, supervisor.FilePrefix); ok {
		plugin.Serve(&puppet{
			Provider: memprovider.New(memprovider.Options{Name: strings.TrimPrefix(name, "renamed-")}),
		})
		return
	}
	if program == "host" {
		runHost()
	}
	os.Exit(m.Run())
}

// runHost prints the id of its one plugin, and waits to be killed.
func runHost() {
	s, err := supervisor.Start(context.Background(), supervisor.Options{
		Dir: filepath.Dir(os.Args[0]), StartTimeout: patience,
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(s.Plugins()[0].Status().PID)
	time.Sleep(patience)
}

// puppet does what the name of the backend in a CheckBackend call says.
type puppet struct {
	*memprovider.Provider
	namespace atomic.Value
}

func (p *puppet) Configure(_ context.Context, req provider.ConfigureRequest) (provider.ConfigureResponse, error) {
	if req.Settings["REFUSE"] != "" {
		return provider.ConfigureResponse{}, provider.Invalidf("REFUSE", "is set")
	}
	// Slow, so that a call which is let through too early finds no namespace.
	time.Sleep(100 * time.Millisecond)
	p.namespace.Store(req.Namespace)
	return provider.ConfigureResponse{OperatorNamespace: req.Namespace}, nil
}

func (p *puppet) CheckBackend(
	ctx context.Context, req provider.CheckBackendRequest,
) (resp provider.CheckBackendResponse, err error) {
	switch req.Backend.Name {
	case "namespace":
		resp.ID = fmt.Sprint(p.namespace.Load())
	case "environment":
		resp.ID = strings.Join(os.Environ(), "\n")
	case "outage":
		err = provider.Errorf(provider.CodeUnavailable, "the backend is down")
	case "hang":
		<-ctx.Done()
		err = ctx.Err()
	case "slow":
		slog.Info("working")
		time.Sleep(500 * time.Millisecond)
	case "panic":
		panic("a bug")
	case "crash":
		go panic("a bug in the background")
		select {}
	case "spawn":
		child := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sleep", "120")
		child.Stderr = os.NewFile(2, "stderr")
		if err = child.Start(); err == nil {
			resp.ID = fmt.Sprint(child.Process.Pid)
		}
	case "log":
		slog.Debug("too fine")
		slog.Warn("careful", "count", 1<<60, slog.Group("volume", "name", "a"))
		slog.Error("long", "text", strings.Repeat("x", 100_000))
		fmt.Println("printed")
		fmt.Fprintln(os.Stderr, `{"msg": 7, "@message": 7}`)
	}
	return resp, err
}

func ask(ctx context.Context, p *supervisor.Plugin, action string) (string, error) {
	resp, err := p.CheckBackend(ctx, provider.CheckBackendRequest{Backend: provider.Backend{Name: action}})
	return resp.ID, err
}

func link(t testing.TB, path string) string {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, path))
	return path
}

// pluginDir returns a folder with a working plugin for each name.
func pluginDir(t testing.TB, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		link(t, filepath.Join(dir, supervisor.FilePrefix+name))
	}
	return dir
}

func start(t testing.TB, options supervisor.Options) *supervisor.Supervisor {
	t.Helper()
	if options.StartTimeout == 0 {
		options.StartTimeout = patience
	}
	s, err := supervisor.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	return s
}

// startOne starts a working plugin named "good".
func startOne(t testing.TB, options supervisor.Options) (*supervisor.Supervisor, *supervisor.Plugin) {
	t.Helper()
	if options.Dir == "" {
		options.Dir = pluginDir(t, "good")
	}
	s := start(t, options)
	require.NoError(t, s.Plugins()[0].Status().Err)
	return s, s.Plugins()[0]
}

func awaitNewProcess(t *testing.T, p *supervisor.Plugin, old int) {
	t.Helper()
	require.Eventually(t, func() bool { pid := p.Status().PID; return pid != 0 && pid != old }, patience, tick)
}

// awaitGone counts a zombie as gone, since a container may have no reaper.
func awaitGone(t *testing.T, pid int) {
	t.Helper()
	require.Positive(t, pid)
	require.Eventually(t, func() bool {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
			return bytes.Contains(stat, []byte(") Z "))
		}
		return syscall.Kill(pid, 0) != nil
	}, patience, tick, "process %d lives on", pid)
}

// logSink holds a host's log.
type logSink struct {
	mu      sync.Mutex
	records []map[string]any
}

func (s *logSink) logger() *slog.Logger { return slog.New(slog.NewJSONHandler(s, nil)) }

func (s *logSink) Write(line []byte) (int, error) {
	var record map[string]any
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	err := decoder.Decode(&record)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records = append(s.records, record)
	return len(line), err
}

func (s *logSink) find(message string) map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, record := range s.records {
		if record["msg"] == message {
			return record
		}
	}
	return nil
}

func (s *logSink) await(t *testing.T, message string) map[string]any {
	t.Helper()
	assert.Eventually(t, func() bool { return s.find(message) != nil }, patience, tick, "%q was not logged", message)
	return s.find(message)
}

package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"

	"github.com/orlop-storage/orlop/core/plugin/internal/wire"
)

// launch starts the plugin's program and connects to it.
func (p *Plugin) launch(ctx context.Context) (*session, error) {
	if err := verifyPin(p.options.PinFile, p.path); err != nil {
		return nil, err
	}
	proc := newProcess(p.path, p.log)
	var socketDir string
	// An open connection no longer needs its socket file. Removing it now means that a killed host
	// leaves none behind.
	defer func() { _ = os.RemoveAll(socketDir) }()

	client := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  wire.Handshake(),
		VersionedPlugins: wire.PluginSets(),
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		AutoMTLS:         true,
		SkipHostEnv:      true,
		StartTimeout:     p.options.StartTimeout,
		GRPCDialOptions:  dialOptions(),
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: socketParent()},
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       &logWriter{log: p.log},
		SyncStderr:       &logWriter{log: p.log},
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, dir string) (runner.Runner, error) {
			socketDir, proc.env = dir, append(environment(ctx, p.log), spec.Env...)
			return proc, nil
		},
	})
	// go-plugin takes no context, but returns once the process is gone.
	stopKilling := context.AfterFunc(ctx, proc.kill)
	defer stopKilling()

	protocol, err := client.Client()
	connection, ok := protocol.(*goplugin.GRPCClient)
	if err != nil || !ok {
		proc.kill()
		client.Kill()
		return nil, launchError(proc, err)
	}
	return &session{
		conn:          connection.Conn,
		process:       proc,
		pid:           proc.pid,
		shutdown:      client.Kill,
		healthTimeout: p.options.HealthTimeout,
	}, nil
}

// launchError says, in a line that is the same each time, why there was no
// handshake. go-plugin's own errors list guesses.
func launchError(proc *process, err error) error {
	if proc.pid == 0 {
		return err
	}
	<-proc.exited
	firstLine := proc.stdout.firstLine()
	fields := strings.Split(firstLine, "|")
	switch {
	case firstLine == "" && proc.stderr.likelyCause() != "":
		return fmt.Errorf("%w at its start, saying %q", proc.exitError(), proc.stderr.likelyCause())
	case firstLine == "":
		return fmt.Errorf("%w at its start, without a handshake; it is broken, or is not an Orlop plugin",
			proc.exitError())
	case len(fields) < 4:
		return fmt.Errorf(
			"it printed %q in place of a handshake; it is not an Orlop plugin, or prints before it serves", firstLine)
	case fields[1] != strconv.Itoa(wire.Version):
		return fmt.Errorf("it speaks protocol version %s and this host speaks version %d; install releases that match",
			fields[1], wire.Version)
	default:
		return fmt.Errorf("its handshake failed: %w", err)
	}
}

// environment returns all that a plugin sees of the host's environment.
func environment(ctx context.Context, log *slog.Logger) []string {
	level := slog.LevelDebug
	for level < slog.LevelError && !log.Enabled(ctx, level) {
		level++
	}
	env := []string{wire.LogLevelEnv + "=" + level.String()}
	for _, name := range []string{
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "TMPDIR",
	} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// socketParent returns a folder for sockets, whose paths have about 100 bytes
// at most. go-plugin adds up to 38 to it.
func socketParent() string {
	if dir, err := filepath.Abs(os.TempDir()); err == nil && len(dir) <= 64 && !strings.Contains(dir, "|") {
		return dir
	}
	return "/tmp"
}

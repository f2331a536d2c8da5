package supervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// process runs a plugin's program for go-plugin. go-plugin's own runner shares
// the host's standard input, and misses an exit while a grandchild holds a pipe.
type process struct {
	path string
	env  []string

	lifetime context.Context // It is how kill reaches the command, even before its start.
	kill     context.CancelFunc
	stdout   *firstLineWriter
	stderr   *logWriter

	// pid is 0 if the program could not be started.
	pid    int
	exited chan struct{}
	// state is set before exited is closed.
	state string
}

func newProcess(path string, log *slog.Logger) *process {
	lifetime, kill := context.WithCancel(context.Background())
	return &process{
		path: path, lifetime: lifetime, kill: kill,
		stdout: newFirstLineWriter(), stderr: &logWriter{log: log}, exited: make(chan struct{}),
	}
}

// Start starts the program.
func (p *process) Start(context.Context) error {
	started := make(chan error)
	go p.run(started)
	return <-started
}

func (p *process) run(started chan<- error) {
	// Linux sends the parent-death signal when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.exited)
	defer p.stdout.close()

	cmd := exec.CommandContext(p.lifetime, p.path)
	cmd.Env, cmd.Stdout, cmd.Stderr = p.env, p.stdout, p.stderr
	cmd.SysProcAttr = processAttributes()
	cmd.WaitDelay = time.Second
	// Nothing is written to this pipe. It closes when the host dies, which tells the plugin to exit.
	_, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		started <- startError(err)
		return
	}
	p.pid = cmd.Process.Pid
	started <- nil

	_ = cmd.Wait()
	_ = syscall.Kill(-p.pid, syscall.SIGKILL) // Whatever it left in its process group.
	p.stderr.flush()
	p.state = cmd.ProcessState.String()
}

func startError(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return errors.New("it is not executable; run chmod +x on it, and check that its file system allows programs")
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("it is not a program for %s/%s", runtime.GOOS, runtime.GOARCH)
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("it is missing, or so is the interpreter or dynamic loader that it needs")
	default:
		return err
	}
}

// exitError may be called once exited is closed.
func (p *process) exitError() error { return fmt.Errorf("it ended (%s)", p.state) }

// Wait waits for the program to end.
func (p *process) Wait(context.Context) error {
	<-p.exited
	return nil
}

// Kill ends the program.
func (p *process) Kill(context.Context) error {
	p.kill()
	return nil
}

// Stdout returns the handshake.
func (p *process) Stdout() io.ReadCloser { return p.stdout.reader }

// Stderr returns nothing. The log is read here, and not by go-plugin.
func (p *process) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

func (p *process) Name() string                    { return p.path }
func (p *process) Diagnose(context.Context) string { return "" }

// ID is empty, which go-plugin takes for "nothing to kill", until the start.
func (p *process) ID() string {
	if p.pid == 0 {
		return ""
	}
	return strconv.Itoa(p.pid)
}

func (p *process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (p *process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// maxHandshake has room for a handshake with its certificate.
const maxHandshake = 16 << 10

// firstLineWriter passes on the first line of standard output and drops the rest.
type firstLineWriter struct {
	reader *io.PipeReader
	writer *io.PipeWriter
	line   []byte
	sent   bool
}

func newFirstLineWriter() *firstLineWriter {
	reader, writer := io.Pipe()
	return &firstLineWriter{reader: reader, writer: writer}
}

func (w *firstLineWriter) Write(data []byte) (int, error) {
	if w.sent {
		return len(data), nil
	}
	line, _, whole := bytes.Cut(data, []byte("\n"))
	w.line = append(w.line, line...)
	if w.sent = whole || len(w.line) > maxHandshake; w.sent {
		_, _ = fmt.Fprintf(w.writer, "%s\n", w.line)
	}
	return len(data), nil
}

func (w *firstLineWriter) close() { _ = w.writer.Close() }

// firstLine may be called once the process has ended.
func (w *firstLineWriter) firstLine() string { return excerpt(string(w.line)) }

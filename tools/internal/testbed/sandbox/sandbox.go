// Package sandbox makes a machine for servers that need root: namespaces, cgroups
// and a root folder of its own, and a network with no way out. It keeps them from
// changing this machine by accident, and is no defence against a hostile program.
//
//	test ── pipe ──▶ keeper ── pipe ──▶ init, pid 1 of the sandbox
//
// Each stops when its pipe closes, which the kernel sees to even after kill -9. When init ends, the
// kernel removes the sandbox's processes, mounts and links. The keeper, which is outside, then removes
// the cgroups and the shared folder.
package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/sandbox/cgroups"
)

// SearchPath is PATH in a sandbox.
const SearchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"

// Options adjusts a sandbox.
type Options struct {
	Hostname string
	// Binds maps a path in the sandbox to a file or folder of this machine, which
	// shows there read-only. /usr always does.
	Binds map[string]string
}

// State is what the keeper reports of a sandbox that runs.
type State struct {
	Options
	// Folder is shared with this machine.
	Folder  string
	Cgroups cgroups.Set
	// KeeperPID and InitPID are as this machine numbers them.
	KeeperPID, InitPID int
}

// Sandbox is a [testbed.Machine].
type Sandbox struct {
	State State

	pidNamespace, netNamespace *os.File
}

// Available returns a [testbed.MissingError] if this process cannot make a sandbox.
func Available() error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return &testbed.MissingError{What: "root on Linux", Remedy: "see \"The real node\" in docs/testing.md"}
	}
	for program, pkg := range map[string]string{"unshare": "util-linux", "ip": "iproute2"} {
		if _, err := LookPath(program, pkg); err != nil {
			return err
		}
	}
	if err := exec.Command("unshare", "--mount", "--net", "--pid", "--cgroup", "true").Run(); err != nil {
		return &testbed.MissingError{
			What: "the right to make namespaces", Remedy: "use no container, or a privileged one",
		}
	}
	_, err := cgroups.Parents()
	return err
}

// LookPath finds a program that a sandbox has too, or returns a
// [testbed.MissingError] that names its Debian package.
func LookPath(program, debianPackage string) (string, error) {
	for _, dir := range filepath.SplitList(SearchPath) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", &testbed.MissingError{What: program, Remedy: "install the package " + debianPackage}
}

// Start makes a sandbox that lasts until t ends.
func Start(t testbed.T, opts Options) *Sandbox {
	t.Helper()
	testbed.Must(t, Available())
	s := &Sandbox{State: startKeeper(t, opts)}
	s.pidNamespace, s.netNamespace = s.openNamespace(t, "pid"), s.openNamespace(t, "net")
	s.startNetwork(t)
	return s
}

func startKeeper(t testbed.T, opts Options) State {
	t.Helper()
	request, err := json.Marshal(State{Options: opts})
	testbed.Must(t, err)
	program := testbed.BuildTool(t, "tools/internal/testbed/sandbox/sandbox-keeper")
	keeper := exec.Command(program, "keep", string(request))
	var complaints strings.Builder
	keeper.Stderr = &complaints
	// In a session of its own, it survives a kill of our process group.
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := keeper.StdinPipe()
	testbed.Must(t, err)
	report, err := keeper.StdoutPipe()
	testbed.Must(t, err)
	testbed.Must(t, keeper.Start())
	t.Cleanup(func() {
		_ = lifeline.Close() // Wait tells what came of it.
		if err := keeper.Wait(); err != nil {
			t.Errorf("the sandbox's keeper: %v\n%s", err, &complaints)
		}
	})
	var state State
	if err := json.NewDecoder(report).Decode(&state); err != nil {
		_ = lifeline.Close()
		_ = keeper.Wait() // It has failed, and its complaints say how.
		testbed.Must(t, fmt.Errorf("make a sandbox: %w\n%s", err, &complaints))
	}
	return state
}

func (s *Sandbox) openNamespace(t testbed.T, kind string) *os.File {
	t.Helper()
	namespace, err := os.Open(s.State.Namespace(kind))
	testbed.Must(t, err)
	t.Cleanup(func() { _ = namespace.Close() })
	return namespace
}

// Namespace returns the path of one of the sandbox's namespaces, such as "net".
func (s State) Namespace(kind string) string { return fmt.Sprintf("/proc/%d/ns/%s", s.InitPID, kind) }

// Dir returns a folder that both sides can write, under the same path.
func (s *Sandbox) Dir() string { return s.State.Folder }

// WriteFile writes a file in the sandbox, and makes its folders.
func (s *Sandbox) WriteFile(t testbed.T, inside, content string) {
	t.Helper()
	// Written from here, through /proc/PID/root, a link or a sysctl would lead to this machine's.
	cmd := exec.Command("sh", "-c", `mkdir -p "$1" && cat > "$2"`, "sh", filepath.Dir(inside), inside)
	cmd.Stdin = strings.NewReader(content)
	testbed.Must(t, testbed.RunOn(s, cmd))
}

// Start is cmd.Start in the sandbox. The command inherits no environment. A
// program that is named without a folder is looked for on [SearchPath].
func (s *Sandbox) Start(cmd *exec.Cmd) error {
	state, err := json.Marshal(s.State)
	if err != nil {
		return err
	}
	path, args := cmd.Path, cmd.Args
	defer func() { cmd.Path, cmd.Args = path, args }()
	// Only a parent can choose a process's pid namespace. The keeper's program
	// enters the others, and then becomes the command.
	cmd.Path, cmd.Err = fmt.Sprintf("/proc/%d/exe", s.State.KeeperPID), nil
	cmd.Args = slices.Concat([]string{"sandbox-keeper", "enter", string(state), cmd.Dir}, args)
	cmd.Dir, cmd.Env = "", append([]string{"PATH=" + SearchPath, "HOME=/root"}, cmd.Env...)
	return inNamespace(s.pidNamespace, cmd.Start)
}

// Run runs a program in the sandbox to its end, and returns its standard output.
func (s *Sandbox) Run(t testbed.T, program string, args ...string) string {
	t.Helper()
	var output strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stdout = &output
	testbed.Must(t, testbed.RunOn(s, cmd))
	return output.String()
}

// StartDaemon starts a program in the sandbox, until t ends. Its log is in [Sandbox.Dir].
func (s *Sandbox) StartDaemon(t testbed.T, program string, args ...string) *testbed.Process {
	t.Helper()
	log := filepath.Join(s.Dir(), filepath.Base(program)+".log")
	return testbed.StartProcess(testbed.On(t, s), exec.Command(program, args...), log)
}

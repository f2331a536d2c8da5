package arraysim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const (
	// targetPatience allows for a busy machine.
	targetPatience = time.Minute
	// exitLoginFailed is how iscsi-inq ends when it cannot log in.
	exitLoginFailed = 10
)

// ISCSIAvailable returns nil if the programs that [Options.ISCSI] needs are
// installed, and otherwise says how to get them.
func ISCSIAvailable() error {
	for _, name := range []string{"tgtd", "tgtadm", "iscsi-inq"} {
		if _, err := exec.LookPath(program(name)); err != nil {
			return &testbed.MissingError{What: name, Remedy: "on Debian, install the packages tgt and libiscsi-bin"}
		}
	}
	return nil
}

// program also looks in /usr/sbin, which only root has on its PATH.
func program(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return filepath.Join("/usr/sbin", name)
}

// ISCSILogin makes a real iSCSI login with an initiator name, and reports
// whether the target let it in. Any other outcome is an error.
func (a *Array) ISCSILogin(ctx context.Context, initiator string) (bool, error) {
	if a.target == nil {
		return false, errors.New("the array was started without Options.ISCSI")
	}
	lun := fmt.Sprintf("iscsi://%s/%s/1", a.target.portal, a.target.name)
	out, err := exec.CommandContext(ctx, program("iscsi-inq"), "--initiator-name="+initiator, lun).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitLoginFailed &&
		bytes.Contains(out, []byte("Target not found")) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("iscsi-inq: %w: %s", err, out)
	}
	return true, nil
}

// syncTarget makes the hosts' IQNs the target's access list.
func (a *Array) syncTarget() error {
	if a.target == nil {
		return nil
	}
	var initiators []string
	for _, host := range a.hosts {
		initiators = append(initiators, host.IQNs...)
	}
	return errors.Join(a.target.allow(1, a.target.allowed, initiators), a.syncDisks())
}

// iscsiTarget is a tgtd process with one target, a private control socket and
// a portal on loopback.
type iscsiTarget struct {
	name, portal, dir string
	kill              context.CancelFunc
	exited            chan struct{}
	allowed           map[string]bool
	// disks are the further targets, by their volume's UID.
	disks map[string]*disk
}

func startTarget(name string) (*iscsiTarget, error) {
	if err := ISCSIAvailable(); err != nil {
		return nil, err
	}
	portal, err := freePortal()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "tgt")
	if err != nil {
		return nil, err
	}
	// tgtd ignores SIGTERM while it has a target, so it is killed.
	ctx, kill := context.WithCancel(context.Background())
	t := &iscsiTarget{
		name: name, portal: portal, dir: dir, kill: kill, exited: make(chan struct{}), allowed: map[string]bool{},
	}
	t.disks = map[string]*disk{}
	daemon := t.command(ctx, "tgtd", "--foreground", "--iscsi", "portal="+portal)
	daemon.SysProcAttr = dieWithParent()
	go func() {
		// The parent's death is that of the thread that started the child.
		runtime.LockOSThread()
		defer close(t.exited)
		_ = daemon.Run()
	}()
	if err := t.configure(); err != nil {
		return nil, errors.Join(err, t.stop())
	}
	return t, nil
}

func freePortal() (string, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (t *iscsiTarget) configure() error {
	deadline := time.After(targetPatience)
	for t.admin("target", "show") != nil {
		select {
		case <-t.exited:
			return errors.New("tgtd ended as it started")
		case <-deadline:
			return errors.New("tgtd did not open its control socket")
		case <-time.After(20 * time.Millisecond):
		}
	}
	disk := filepath.Join(t.dir, "lun")
	if err := os.WriteFile(disk, make([]byte, 1<<20), 0o600); err != nil {
		return err
	}
	if err := t.admin("target", "new", "--tid=1", "--targetname="+t.name); err != nil {
		return err
	}
	return t.admin("logicalunit", "new", "--tid=1", "--lun=1", "--backing-store="+disk)
}

// allow makes initiators the access list of one of the daemon's targets.
func (t *iscsiTarget) allow(id int, allowed map[string]bool, initiators []string) error {
	tid := fmt.Sprint("--tid=", id)
	for initiator := range allowed {
		if !slices.Contains(initiators, initiator) {
			if err := t.admin("target", "unbind", tid, "--initiator-name="+initiator); err != nil {
				return err
			}
			delete(allowed, initiator)
		}
	}
	for _, initiator := range initiators {
		if !allowed[initiator] {
			if err := t.admin("target", "bind", tid, "--initiator-name="+initiator); err != nil {
				return err
			}
			allowed[initiator] = true
		}
	}
	return nil
}

func (t *iscsiTarget) admin(mode, op string, args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), targetPatience)
	defer cancel()
	args = append([]string{"--lld=iscsi", "--mode=" + mode, "--op=" + op}, args...)
	if out, err := t.command(ctx, "tgtadm", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("tgtadm %s %s: %w: %s", mode, op, err, out)
	}
	return nil
}

func (t *iscsiTarget) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program(name), args...)
	cmd.Env = []string{"TGT_IPC_SOCKET=" + filepath.Join(t.dir, "control")}
	return cmd
}

func (t *iscsiTarget) stop() error {
	t.kill()
	<-t.exited
	return os.RemoveAll(t.dir)
}

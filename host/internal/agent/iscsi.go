package agent

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

const (
	exitAlreadyLoggedIn = 15
	exitNothingFound    = 21

	commandTimeout = 30 * time.Second
	parallelLogins = 8
)

// exitMeanings explains the exit codes of iscsiadm. Its own text differs from
// call to call, which would rewrite status on every attempt.
var exitMeanings = map[int]string{
	4:                "cannot connect to the portal",
	5:                "the login failed",
	7:                "bad argument or initiator name",
	8:                "the portal did not answer in time",
	12:               "the kernel has no iSCSI transport: load iscsi_tcp",
	13:               "no permission",
	19:               "the login failed",
	20:               "iscsid is not running",
	exitNothingFound: "the portal does not offer the target to this node",
	24:               "the target does not authorise this node",
}

// login logs in to the targets that have no session, and returns those that
// then have one. It never logs out: a session may be carrying a volume.
func (root hostRoot) login(ctx context.Context, targets []v1alpha1.ISCSITarget) ([]v1alpha1.ISCSITarget, error) {
	if len(targets) == 0 {
		return nil, nil
	}
	listing, err := root.iscsiadm(ctx, exitNothingFound, "-m", "session")
	if err != nil {
		return nil, fmt.Errorf("list iSCSI sessions: %w", err)
	}
	open := parseSessions(listing)
	errs := make([]error, len(targets))
	var group errgroup.Group
	group.SetLimit(parallelLogins)
	for i, target := range targets {
		if !slices.Contains(open, normalTarget(target)) {
			group.Go(func() error {
				errs[i] = root.loginTo(ctx, target)
				return nil
			})
		}
	}
	_ = group.Wait() // failures are in errs, so that one stops no other
	var sessions []v1alpha1.ISCSITarget
	for i, target := range targets {
		if errs[i] == nil {
			sessions = append(sessions, target)
		}
	}
	return sessions, errors.Join(errs...)
}

func (root hostRoot) loginTo(ctx context.Context, target v1alpha1.ISCSITarget) error {
	if _, err := netip.ParseAddrPort(target.Portal); err != nil || !iscsiName.MatchString(target.IQN) {
		return fmt.Errorf("%q at %q is not an iSCSI name and an address with a port", target.IQN, target.Portal)
	}
	// Without "-o new", discovery resets the records that exist, and their CHAP secrets, to iscsid.conf.
	discover := []string{"-m", "discoverydb", "-t", "sendtargets", "-p", target.Portal, "--discover", "-o", "new"}
	if _, err := root.iscsiadm(ctx, 0, discover...); err != nil {
		return fmt.Errorf("discover %s: %w", target.Portal, err)
	}
	login := []string{"-m", "node", "-T", target.IQN, "-p", target.Portal, "--login"}
	if _, err := root.iscsiadm(ctx, exitAlreadyLoggedIn, login...); err != nil {
		return fmt.Errorf("log in to %s at %s: %w", target.IQN, target.Portal, err)
	}
	return nil
}

// parseSessions reads lines such as "tcp: [1] 192.0.2.1:3260,1 iqn.x (non-flash)".
func parseSessions(listing string) []v1alpha1.ISCSITarget {
	var sessions []v1alpha1.ISCSITarget
	for line := range strings.Lines(listing) {
		if fields := strings.Fields(line); len(fields) >= 4 {
			portal, _, _ := strings.Cut(fields[2], ",")
			sessions = append(sessions, normalTarget(v1alpha1.ISCSITarget{IQN: fields[3], Portal: portal}))
		}
	}
	return sessions
}

func normalTarget(target v1alpha1.ISCSITarget) v1alpha1.ISCSITarget {
	if portal, err := netip.ParseAddrPort(target.Portal); err == nil {
		target.Portal = portal.String()
	}
	target.IQN = strings.ToLower(target.IQN)
	return target
}

// iscsiadm runs the program and returns its output. It treats the exit code okExit
// as success.
func (root hostRoot) iscsiadm(ctx context.Context, okExit int, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd, err := root.iscsiadmCommand(ctx, args)
	if err != nil {
		return "", err
	}
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case !exited:
		return string(out), err
	case exit.ExitCode() == okExit:
		return "", nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("iscsiadm did not finish in %s", commandTimeout)
	case exitMeanings[exit.ExitCode()] != "":
		return "", fmt.Errorf("%s (iscsiadm exit %d)", exitMeanings[exit.ExitCode()], exit.ExitCode())
	}
	return "", fmt.Errorf("iscsiadm: %w: %.200s", err, strings.TrimSpace(string(exit.Stderr)))
}

// iscsiadmCommand prefers a program on the PATH. Orlop's image has none, since
// iscsiadm must match the node's iscsid: it runs the node's own, in its root.
func (root hostRoot) iscsiadmCommand(ctx context.Context, args []string) (*exec.Cmd, error) {
	if program, err := exec.LookPath("iscsiadm"); err == nil {
		return exec.CommandContext(ctx, program, args...), nil
	}
	for _, dir := range []string{"/usr/sbin", "/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin"} {
		if _, err := os.Stat(root.path(dir + "/iscsiadm")); err == nil {
			cmd := exec.CommandContext(ctx, dir+"/iscsiadm", args...)
			return cmd, chroot(cmd, string(root))
		}
	}
	return nil, errors.New("the node has no iscsiadm: install open-iscsi, and let the agent log in")
}

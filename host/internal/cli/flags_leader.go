package cli

import (
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/orlop-storage/orlop/host/internal/leader"
)

// leaderFlags are named as kube-controller-manager's, and have its defaults.
type leaderFlags struct {
	elect               bool
	lease, renew, retry time.Duration
}

func addLeaderFlags(cmd *cobra.Command) *leaderFlags {
	f := &leaderFlags{}
	flags := cmd.Flags()
	flags.BoolVar(&f.elect, "leader-elect", false, "work only while holding a Lease, so that several replicas can run")
	flags.DurationVar(&f.lease, "leader-elect-lease-duration", 15*time.Second, "how long the other replicas wait for a leader that has gone silent")
	flags.DurationVar(&f.renew, "leader-elect-renew-deadline", 10*time.Second, "how long a leader works on without renewing its Lease, before it exits")
	flags.DurationVar(&f.retry, "leader-elect-retry-period", 2*time.Second, "how often a replica tries to take or renew the Lease")
	return f
}

func (f *leaderFlags) validate() error {
	// A Lease holds whole seconds, and rivals see its renewals only to the second.
	const margin = 2 * time.Second
	switch {
	case f.retry <= 0:
		return fmt.Errorf("--leader-elect-retry-period %s is not above zero", f.retry)
	case f.renew.Seconds() <= f.retry.Seconds()*leaderelection.JitterFactor:
		return fmt.Errorf("--leader-elect-renew-deadline %s must be above %v times --leader-elect-retry-period, %s", f.renew, leaderelection.JitterFactor, f.retry)
	case f.lease.Truncate(time.Second) < f.renew+margin:
		return fmt.Errorf("--leader-elect-lease-duration %s, in whole seconds, must be at least %s above --leader-elect-renew-deadline, %s, or two replicas could lead at once",
			f.lease, margin, f.renew)
	}
	return nil
}

// fence sets up the election, if there is to be one, and ties all of the
// manager's work and every connection of config to this replica's term.
func (f *leaderFlags) fence(options *manager.Options, config *rest.Config, namespace, name string) (*leader.Term, error) {
	term := leader.NewTerm(f.renew)
	if !f.elect {
		return term, nil
	}
	hostname, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("name this replica: %w", err)
	}
	// One request that hangs must not use up the whole deadline.
	election := rest.CopyConfig(config)
	election.Timeout = max(f.renew/2, time.Second)
	leases, err := coordinationv1.NewForConfig(election)
	if err != nil {
		return nil, fmt.Errorf("set up leader election: %w", err)
	}
	lease := &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Client: leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: hostname + "_" + rand.Text()},
	}
	options.LeaderElection, options.LeaderElectionID, options.LeaderElectionReleaseOnCancel = true, name, true
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = &f.lease, &f.renew, &f.retry
	options.LeaderElectionResourceLockInterface, options.BaseContext = term.Lock(lease), term.Context
	config.Dial = term.Dial
	return term, nil
}

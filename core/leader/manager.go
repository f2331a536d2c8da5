// Package leader makes a controller-runtime manager that stops the moment that it
// can no longer be sure of its Lease.
//
// client-go's election alone does not. A leader that was frozen for longer than
// its Lease goes on working while it tries to renew, and then gives up the Lease
// that its successor holds.
package leader

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// The defaults of an election, which are also kube-controller-manager's.
const (
	DefaultLeaseDuration = 15 * time.Second
	DefaultRenewDeadline = 10 * time.Second
	DefaultRetryPeriod   = 2 * time.Second
)

// NewManager is [manager.New] with fencing. Once a renewal of the Lease is overdue,
// the connections made from the manager's config send nothing more, its runnables
// are stopped, and its Start returns [ErrLost]. Clients made from config itself are
// not fenced.
//
// With options.LeaderElection, name the Lease in LeaderElectionID and
// LeaderElectionNamespace. Without it, the manager is an ordinary one.
func NewManager(config *rest.Config, options manager.Options) (manager.Manager, error) {
	if !options.LeaderElection {
		return manager.New(config, options)
	}
	options.LeaseDuration = cmp.Or(options.LeaseDuration, new(DefaultLeaseDuration))
	options.RenewDeadline = cmp.Or(options.RenewDeadline, new(DefaultRenewDeadline))
	options.RetryPeriod = cmp.Or(options.RetryPeriod, new(DefaultRetryPeriod))
	if err := checkTimes(*options.LeaseDuration, *options.RenewDeadline, *options.RetryPeriod); err != nil {
		return nil, fmt.Errorf("leader election: %w", err)
	}
	if config.Transport != nil {
		return nil, errors.New(
			"leader election: a config with a Transport of its own cannot be fenced; use WrapTransport")
	}
	lease, err := newLease(config, options)
	if err != nil {
		return nil, fmt.Errorf("leader election: %w", err)
	}

	term, base := newTerm(*options.RenewDeadline), options.BaseContext
	if base == nil {
		base = context.Background
	}
	options.BaseContext = func() context.Context { return term.limit(base()) }
	options.LeaderElectionResourceLockInterface = term.lock(lease)
	config = rest.CopyConfig(config)
	config.Dial = term.fence(config.Dial)
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, err
	}
	return fencedManager{mgr, term}, nil
}

type fencedManager struct {
	manager.Manager
	term *term
}

func (m fencedManager) Start(ctx context.Context) error {
	err := m.Manager.Start(m.term.limit(ctx))
	return cmp.Or(m.term.lost(), err)
}

func checkTimes(lease, renew, retry time.Duration) error {
	// A Lease holds whole seconds, and other replicas see its renewals only to the second.
	const margin = 2 * time.Second
	switch {
	case retry <= 0:
		return fmt.Errorf("the retry period %s is not above zero", retry)
	case renew.Seconds() <= retry.Seconds()*leaderelection.JitterFactor:
		return fmt.Errorf("the renew deadline %s must be above %v times the retry period, %s",
			renew, leaderelection.JitterFactor, retry)
	case lease.Truncate(time.Second) < renew+margin:
		return fmt.Errorf("the lease duration %s, in whole seconds, must be at least %s above the renew deadline, %s, "+
			"or two replicas could lead at once", lease, margin, renew)
	}
	return nil
}

// newLease has a connection that is not fenced, so that a Lease can still be given up.
func newLease(config *rest.Config, options manager.Options) (resourcelock.Interface, error) {
	if options.LeaderElectionResourceLockInterface != nil {
		return options.LeaderElectionResourceLockInterface, nil
	}
	if options.LeaderElectionID == "" || options.LeaderElectionNamespace == "" {
		return nil, errors.New("LeaderElectionID and LeaderElectionNamespace must name the Lease")
	}
	hostname, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("name this replica: %w", err)
	}
	// One request that hangs must not use up the whole deadline.
	config = rest.CopyConfig(cmp.Or(options.LeaderElectionConfig, config))
	config.Timeout = max(*options.RenewDeadline/2, time.Second)
	leases, err := coordinationv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: options.LeaderElectionNamespace, Name: options.LeaderElectionID},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: hostname + "_" + rand.Text()},
		Labels:     options.LeaderElectionLabels,
	}, nil
}

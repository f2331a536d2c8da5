package supervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/orlop-storage/orlop/core/plugin/internal/wire"
	"github.com/orlop-storage/orlop/core/provider"
)

const (
	// healthChecks is how many must fail in a row. Counting checks, and not time, keeps a host that was
	// itself stalled from killing healthy plugins.
	healthChecks = 3
	drainTimeout = 5 * time.Second
	// exitGrace is how long a process that should be ending is waited for.
	exitGrace = 2 * time.Second
)

var errDisconnected = errors.New("its connection was lost")

// session is the connection to one process of a plugin.
type session struct {
	conn  *grpc.ClientConn
	calls sync.WaitGroup

	// The rest is unset for an attached plugin.
	process       *process
	pid           int
	shutdown      func()
	healthTimeout time.Duration
}

func dialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(wire.MaxMessageBytes)),
		grpc.WithStaticStreamWindowSize(wire.WindowBytes), grpc.WithStaticConnWindowSize(wire.ConnectionWindowBytes),
		// A session has one connection, which gRPC must not close when it is idle.
		grpc.WithIdleTimeout(0),
	}
}

func (p *Plugin) attach(context.Context) (*session, error) {
	conn, err := grpc.NewClient("unix:"+p.path,
		append(dialOptions(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	if err != nil {
		return nil, err
	}
	return &session{conn: conn}, nil
}

// watch returns why the session is over.
func (s *session) watch(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	if s.process != nil {
		go func() { end(s.checkHealth(ctx)) }()
	}
	if s.conn.WaitForStateChange(ctx, connectivity.Ready) {
		return s.lossCause()
	}
	return context.Cause(ctx)
}

func (s *session) checkHealth(ctx context.Context) error {
	period := s.healthTimeout / healthChecks
	for failures := 0; failures < healthChecks; {
		next := time.After(period)
		if failures++; s.isHealthy(ctx, period) {
			failures = 0
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.process.exited:
			return s.process.exitError()
		case <-next:
		}
	}
	return fmt.Errorf("it was frozen: it passed no health check for %s", s.healthTimeout)
}

// isHealthy reports whether the plugin passes a health check. A plugin without the health service
// passes by answering Unimplemented.
func (s *session) isHealthy(ctx context.Context, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer, err := grpc_health_v1.NewHealthClient(s.conn).Check(ctx,
		&grpc_health_v1.HealthCheckRequest{Service: goplugin.GRPCServiceName})
	return answer.GetStatus() == grpc_health_v1.HealthCheckResponse_SERVING || status.Code(err) == codes.Unimplemented
}

// lossCause says why the connection broke. If the process is dying, its exit
// status is the better answer, and follows within moments.
func (s *session) lossCause() error {
	if s.process == nil {
		return errDisconnected
	}
	select {
	case <-s.process.exited:
		return s.process.exitError()
	case <-time.After(exitGrace):
		return errDisconnected
	}
}

// explain replaces gRPC's text for a broken connection, which varies.
func (s *session) explain(err error) error {
	switch {
	case provider.CodeOf(err) != provider.CodeProviderDown:
		return err
	case s.process == nil:
		return errors.New("nothing answers at the socket; start the plugin with ORLOP_PLUGIN_DEBUG set to its path")
	default:
		return s.lossCause()
	}
}

// drain waits for the calls in flight, since shutdown would abort them, and
// then asks the process to end.
func (s *session) drain() {
	done := make(chan struct{})
	go func() {
		s.calls.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(drainTimeout):
	}
	if s.process != nil {
		// Asking has no deadline, and would block on a frozen plugin.
		defer time.AfterFunc(exitGrace, s.process.kill).Stop()
		s.shutdown()
	}
}

// close ends the session and its process at once.
func (s *session) close() {
	if s.process != nil {
		s.process.kill()
		s.shutdown()
	}
	_ = s.conn.Close()
}

package supervisor

import (
	"context"
	"errors"
	"io"
	"path"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/orlop-storage/orlop/core/plugin/internal/wire"
	"github.com/orlop-storage/orlop/core/provider"
)

// connection is what a Plugin's methods call through. It leads to whichever
// process is up, and gives every call its deadline, metrics and error.
type connection struct{ plugin *Plugin }

// Invoke implements [grpc.ClientConnInterface].
func (conn connection) Invoke(ctx context.Context, method string, in, out any, options ...grpc.CallOption) error {
	c, err := conn.begin(ctx, method)
	if err != nil {
		return err
	}
	defer c.end()
	return c.await(func() error { return c.session.conn.Invoke(c.ctx, method, in, out, options...) })
}

// NewStream implements [grpc.ClientConnInterface]. The call lasts as long as ctx.
func (conn connection) NewStream(
	ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	c, err := conn.begin(ctx, method)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, c.end)
	s := &stream{call: c}
	return s, c.await(func() (err error) {
		s.ClientStream, err = c.session.conn.NewStream(c.ctx, desc, method, options...)
		return err
	})
}

func (conn connection) begin(ctx context.Context, method string) (*call, error) {
	c := &call{plugin: conn.plugin, method: path.Base(method), began: time.Now()}
	var err error
	if c.session, err = conn.plugin.admit(); err != nil {
		c.observe(ctx, err)
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	return c, nil
}

// call is one call in flight.
type call struct {
	plugin  *Plugin
	session *session
	method  string
	began   time.Time
	ctx     context.Context // A stream's methods take none.
	cancel  context.CancelCauseFunc
	failure atomic.Pointer[error]
}

// await bounds one wait for the plugin. Time that a stream spends waiting for
// its caller does not count.
func (c *call) await(step func() error) error {
	if timeout := c.plugin.CallTimeout(); timeout > 0 {
		defer time.AfterFunc(timeout, func() {
			c.cancel(provider.Errorf(provider.CodeUnavailable, "provider %s did not answer %s within %s",
				c.plugin.name, c.method, timeout))
		}).Stop()
	}
	err := step()
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	err = c.explain(err)
	c.failure.Store(&err)
	return err
}

func (c *call) explain(err error) error {
	if c.ctx.Err() != nil {
		if timeout, ok := errors.AsType[*provider.Error](context.Cause(c.ctx)); ok {
			return timeout
		}
		return c.ctx.Err()
	}
	// Canceled without the caller's doing means that the session was closed.
	failure := wire.FromStatus(err)
	if provider.CodeOf(failure) != provider.CodeProviderDown && status.Code(err) != codes.Canceled {
		return failure
	}
	// A plugin in another language may have sent such a status itself.
	if c.session.isHealthy(c.ctx, exitGrace) {
		return provider.Errorf(provider.CodeUnavailable, "%v", failure)
	}
	if down := c.plugin.Status().Err; down != nil {
		return down
	}
	return c.plugin.downError(c.session.lossCause())
}

func (c *call) end() {
	var err error
	if failure := c.failure.Load(); failure != nil {
		err = *failure
	}
	c.observe(c.ctx, err)
	c.cancel(nil)
	c.session.calls.Done()
}

func (c *call) observe(ctx context.Context, err error) {
	if calls := c.plugin.metrics.calls; !calls.Counted(ctx) {
		calls.Observe(c.plugin.name, c.method, c.began, err)
	}
}

type stream struct {
	grpc.ClientStream
	call *call
}

func (s *stream) SendMsg(m any) error {
	return s.call.await(func() error { return s.ClientStream.SendMsg(m) })
}

func (s *stream) RecvMsg(m any) error {
	return s.call.await(func() error { return s.ClientStream.RecvMsg(m) })
}

package leader

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

// ErrLost is what a manager's Start returns if its Lease was not renewed in time.
var ErrLost = errors.New("this replica has lost its Lease, and stops so that no two write at once")

var errReleased = errors.New("this replica has given up its Lease")

// term is the time for which a replica leads, which is only once. It begins when
// the Lease is first written, and ends for good when a renewal is overdue.
type term struct {
	length time.Duration
	ctx    context.Context
	end    context.CancelCauseFunc

	mu sync.Mutex
	// until and timer are unset while the replica stands by.
	until time.Time
	timer *time.Timer
}

// newTerm returns a term that each renewal extends by length.
func newTerm(length time.Duration) *term {
	t := &term{length: length}
	t.ctx, t.end = context.WithCancelCause(context.Background())
	return t
}

// limit returns a context that also ends with the term.
func (t *term) limit(ctx context.Context) context.Context {
	ctx, stop := context.WithCancel(ctx)
	context.AfterFunc(t.ctx, stop)
	return ctx
}

// lost returns an [ErrLost] if that is how the term has ended.
func (t *term) lost() error {
	if cause := context.Cause(t.ctx); errors.Is(cause, ErrLost) {
		return cause
	}
	return nil
}

// extend counts from when the renewal was sent, since no other replica can have seen it earlier.
func (t *term) extend(sent time.Time) error {
	if err := t.check(); err != nil {
		return err
	}
	t.mu.Lock()
	t.until = sent.Add(t.length)
	if t.timer != nil {
		t.timer.Stop()
	}
	t.timer = time.AfterFunc(time.Until(t.until), func() { _ = t.check() })
	t.mu.Unlock()
	return t.check()
}

// check returns why the term is over, or nil. It reads the clock, because after a freeze
// the timer may run later than the work that it is to stop.
func (t *term) check() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.until.IsZero() && !time.Now().Before(t.until) {
		t.end(fmt.Errorf("%w: it was not renewed for %s", ErrLost, t.length))
	}
	return context.Cause(t.ctx)
}

// dialFunc is the type of rest.Config.Dial.
type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// fence makes connections that send nothing once the term is over. A check of
// each request would come too early, since a request can wait for a connection.
func (t *term) fence(dial dialFunc) dialFunc {
	if dial == nil {
		// These are client-go's own settings.
		dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return fencedConn{conn, t}, nil
	}
}

type fencedConn struct {
	net.Conn
	term *term
}

func (c fencedConn) Write(data []byte) (int, error) {
	if err := c.term.check(); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

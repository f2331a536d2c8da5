package effect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

// largestRead bounds the buffer of a download.
const largestRead = 256 << 10

var errCallEnded = errors.New("the call has ended")

// send is [invoke] for a request with a body, which is a field of req.
func send[I, Req, Resp any](
	ctx context.Context, p *Provider, spec callSpec,
	method func(I, context.Context, Req) (Resp, error), req *Req, body *io.Reader, check func(*upload) error,
) (Resp, error) {
	c, err := p.begin(ctx, spec)
	if err != nil {
		return *new(Resp), err
	}
	data := &upload{call: c, from: cmp.Or[io.Reader](*body, http.NoBody)}
	*body = data
	resp, err := ask(c, method, *req, nil)
	// Whatever the provider made of the caller's failure, that is the cause.
	if readErr := data.detach(); readErr != nil {
		err = fmt.Errorf("read the data to send: %w", readErr)
	} else if err == nil && check != nil {
		err = check(data)
	}
	c.end(err)
	return resp, err
}

// upload is the caller's data as the provider reads it. Each read is progress.
type upload struct {
	*call
	from io.Reader

	mu       sync.Mutex
	err      error
	detached bool
}

func (u *upload) Read(p []byte) (n int, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.detached {
		return 0, errCallEnded
	}
	if u.err != nil {
		return 0, u.err
	}
	u.inCaller.Store(true)
	defer u.inCaller.Store(false)
	defer u.progressed()
	n, u.err = u.from.Read(p)
	u.moved(n)
	return n, u.err
}

// detach gives the data back to the caller, and returns its failure, if any.
func (u *upload) detach() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.detached = true; u.complete() {
		return nil
	}
	return u.err
}

func (u *upload) complete() bool { return u.err == io.EOF } //nolint:errorlint // Only a bare EOF is an end.

// open is [invoke] for an answer with a body.
func open[I, Req, Resp any](
	ctx context.Context, p *Provider, spec callSpec,
	method func(I, context.Context, Req) (Resp, error), req Req, bodyOf func(*Resp) *io.ReadCloser,
) (Resp, error) {
	c, err := p.begin(ctx, spec)
	if err != nil {
		return *new(Resp), err
	}
	resp, err := ask(c, method, req, func(c *call, _ Req, resp *Resp) error {
		body := bodyOf(resp)
		if *body == nil {
			return c.faultf("gave no data")
		}
		data := &download{call: c, from: *body, busy: make(chan struct{}, 1), closed: make(chan error)}
		*body = data
		// This also closes a body that comes too late for the caller.
		context.AfterFunc(c.ctx, func() { _ = data.Close() })
		return nil
	})
	if err != nil {
		c.end(err)
	}
	return resp, err
}

// download is the provider's data as the caller reads it. Each read has the deadline.
type download struct {
	*call
	// busy keeps Close from a read that was left behind.
	busy chan struct{}
	from io.ReadCloser
	// buffer is read into, since the caller's must not be written after Read returns.
	buffer  []byte
	err     atomic.Pointer[error]
	closing sync.Once
	closed  chan error
}

func (d *download) Read(p []byte) (int, error) {
	if failed := d.err.Load(); failed != nil {
		return 0, *failed
	}
	if err := d.ctx.Err(); err != nil {
		return 0, err
	}
	size := min(len(p), largestRead)
	if len(d.buffer) < size {
		d.buffer = make([]byte, size)
	}
	var data []byte
	var last error
	err := d.await(func() error {
		d.busy <- struct{}{}
		defer func() { <-d.busy }()
		n, err := d.from.Read(d.buffer[:size])
		if data = d.buffer[:n]; err == io.EOF { // Only a bare EOF is an end.
			last = io.EOF
			return nil
		}
		return err
	})
	if err != nil {
		d.err.Store(&err)
		return 0, err
	}
	d.moved(len(data))
	return copy(p, data), last
}

// Close ends the call. The provider's own error in closing is of no use to a reader.
func (d *download) Close() error {
	d.closing.Do(func() {
		var err error
		if failed := d.err.Load(); failed != nil {
			err = *failed
		}
		d.end(err)
		d.start(func() error {
			defer close(d.closed)
			d.busy <- struct{}{}
			defer func() { <-d.busy }()
			return d.from.Close()
		})
	})
	waitForSuccess(d.closed)
	return nil
}

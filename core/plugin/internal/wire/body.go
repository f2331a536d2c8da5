package wire

import (
	"errors"
	"io"

	pb "github.com/orlop-storage/orlop/core/plugin/internal/providerv1"
	"github.com/orlop-storage/orlop/core/provider"
)

const chunkBytes = 256 << 10

// cutShort is neither io.EOF nor io.ErrUnexpectedEOF, as callers of io.ReadFull
// take both for the end of the data.
func cutShort() error {
	return provider.Errorf(provider.CodeUnavailable, "the stream ended before its data did")
}

// sendBody sends body, and marks the last chunk only if all of it was read.
func sendBody(body io.Reader, send func(*pb.Chunk) error) (readErr, sendErr error) {
	if body == nil {
		return nil, send(&pb.Chunk{Last: true})
	}
	buffer := make([]byte, chunkBytes)
	for {
		n, err := body.Read(buffer)
		last := err == io.EOF // An error that wraps io.EOF is a failure.
		if n > 0 || last {
			// Send has marshalled the chunk by the time that it returns.
			if err := send(&pb.Chunk{Data: buffer[:n], Last: last}); err != nil || last {
				return nil, err
			}
		}
		if err != nil {
			return err, nil
		}
	}
}

type chunked interface{ GetBody() *pb.Chunk }

// bodyReader reads the chunks of a stream.
type bodyReader[M chunked] struct {
	receive func() (M, error)
	data    []byte
	err     error
}

// newBodyReader starts at the stream's first message.
func newBodyReader[M chunked](first M, receive func() (M, error)) *bodyReader[M] {
	r := &bodyReader[M]{receive: receive}
	r.accept(first.GetBody())
	return r
}

func (r *bodyReader[M]) accept(chunk *pb.Chunk) {
	r.data = chunk.GetData()
	if chunk.GetLast() {
		r.err = io.EOF
	}
}

func (r *bodyReader[M]) Read(p []byte) (int, error) {
	for len(r.data) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		if message, err := r.receive(); err != nil {
			r.err = receiveError(err)
		} else {
			r.accept(message.GetBody())
		}
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}

// receiveError explains why a stream has no next message, though one is due.
func receiveError(err error) error {
	if errors.Is(err, io.EOF) {
		return cutShort()
	}
	return FromStatus(err)
}

// download is a response's body. Closing it ends the call.
type download struct {
	io.Reader
	cancel func()
}

func (d download) Close() error {
	d.cancel()
	return nil
}

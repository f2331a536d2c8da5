package proxy

import (
	"context"
	"net/http"
	"path"
	"sync"
)

// Watches is the Kubernetes watches that are open.
type Watches struct {
	mu      sync.Mutex
	streams map[*stream]struct{}
	// stalls holds, for each stall in force, its resource. Its end closes the key.
	stalls map[chan struct{}]string
}

type stream struct {
	http.ResponseWriter
	watches  *Watches
	ctx      context.Context
	resource string
	cut      func()
}

func (w *Watches) open(ctx context.Context, to http.ResponseWriter, request Request, cut func()) *stream {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.streams == nil {
		w.streams = map[*stream]struct{}{}
	}
	s := &stream{ResponseWriter: to, watches: w, ctx: ctx, resource: path.Base(request.Path), cut: cut}
	w.streams[s] = struct{}{}
	return s
}

func (w *Watches) close(s *stream) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.streams, s)
}

// Cut breaks off every watch of a resource, such as "namespaces".
func (w *Watches) Cut(resource string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.streams {
		if s.resource == resource {
			s.cut()
		}
	}
}

// Stall holds back a resource's events until lift is called, so that every
// cache of it lags behind the others.
func (w *Watches) Stall(resource string) (lift func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stalls == nil {
		w.stalls = map[chan struct{}]string{}
	}
	lifted := make(chan struct{})
	w.stalls[lifted] = resource
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.stalls, lifted)
		close(lifted)
	}
}

func (w *Watches) stallOf(resource string) <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	for lifted, stalled := range w.stalls {
		if stalled == resource {
			return lifted
		}
	}
	return nil
}

func (s *stream) Write(data []byte) (int, error) {
	for lifted := s.watches.stallOf(s.resource); lifted != nil; lifted = s.watches.stallOf(s.resource) {
		select {
		case <-lifted:
		case <-s.ctx.Done():
			return 0, s.ctx.Err()
		}
	}
	return s.ResponseWriter.Write(data)
}

// Unwrap lets the reverse proxy flush.
func (s *stream) Unwrap() http.ResponseWriter { return s.ResponseWriter }

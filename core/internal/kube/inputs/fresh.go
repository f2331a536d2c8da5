package inputs

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var errRelist = errors.New("a reader needs a newer listing")

// freshness says how recent a store's content is. The store's lock guards it.
type freshness struct {
	// attemptStart is when the current listing began. cancelAttempt ends it, and the watch after it.
	attemptStart  time.Time
	cancelAttempt context.CancelCauseFunc
	// lastListing is the start of the last listing that has finished.
	lastListing time.Time
	// nextListing is closed when the next one finishes. It is nil while nobody waits.
	nextListing chan struct{}
	lastChange  time.Time
}

// beginAttempt returns the context of one listing and its watch.
func (s *store) beginAttempt(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attemptStart = time.Now()
	ctx, s.cancelAttempt = context.WithCancelCause(ctx)
	return ctx, s.cancelAttempt
}

func (f *freshness) noteListing() {
	f.lastListing = f.attemptStart
	if f.nextListing != nil {
		close(f.nextListing)
		f.nextListing = nil
	}
}

// requestListing returns nil if the store was listed after since. Otherwise it
// asks for a new listing, and returns a channel that is closed when one finishes.
func (s *store) requestListing(since time.Time) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastListing.After(since) {
		return nil
	}
	if listing := !s.lastListing.Equal(s.attemptStart); s.cancelAttempt != nil && !listing {
		s.cancelAttempt(errRelist)
	}
	if s.nextListing == nil {
		s.nextListing = make(chan struct{})
	}
	return s.nextListing
}

// CatchUp returns once the watch shows all that happened before a time. A watch
// cannot tell how far it lags, so that takes a listing, which all callers share.
func (w *Watch) CatchUp(ctx context.Context, since time.Time) error {
	for next := w.store.requestListing(since); next != nil; next = w.store.requestListing(since) {
		select {
		case <-next:
		case <-ctx.Done():
			return fmt.Errorf("read %s: %w", w.store.query, ctx.Err())
		}
	}
	return nil
}

// ListedSince reports whether [Watch.CatchUp] would return at once.
func (w *Watch) ListedSince(since time.Time) bool {
	w.store.mu.RLock()
	defer w.store.mu.RUnlock()
	return w.store.lastListing.After(since)
}

// Changed returns when the watch last reported a change.
func (w *Watch) Changed() time.Time {
	w.store.mu.RLock()
	defer w.store.mu.RUnlock()
	return w.store.lastChange
}

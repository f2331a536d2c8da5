package leader

import (
	"context"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// lock wraps a Lease for the election, so that each write extends the term,
// and none is sent after its end.
func (t *term) lock(lease resourcelock.Interface) resourcelock.Interface { return lock{lease, t} }

type lock struct {
	resourcelock.Interface
	term *term
}

func (l lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

type sendFunc = func(context.Context, resourcelock.LeaderElectionRecord) error

func (l lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send sendFunc) error {
	if err := l.term.check(); err != nil {
		return err
	}
	if record.HolderIdentity != l.Identity() {
		l.term.end(errReleased) // This comes before the write, since a successor may start at once.
		return send(ctx, record)
	}
	sent := time.Now()
	if err := send(ctx, record); err != nil {
		return err
	}
	return l.term.extend(sent)
}

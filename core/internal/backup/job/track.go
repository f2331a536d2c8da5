package job

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/backup/panics"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
)

const (
	heartbeat = time.Second
	// shortestStall keeps a tiny timeout from failing calls that are merely under way.
	shortestStall = 5 * time.Second
	// steadyBeats is how long data must move to count as progress. Less may only have filled a buffer.
	steadyBeats = 3
)

// Bound returns a context in which no provider call goes without progress for longer than the timeout.
func (j *Job) Bound(ctx context.Context) context.Context {
	return effect.WithWatch(ctx, effect.Watch{
		Timeout:  max(j.Timeout, shortestStall),
		Moved:    func() { j.moved.Store(true) },
		TimedOut: func(after time.Duration) { j.stalledFor.Store(int64(after)) },
	})
}

// Track runs a long step. Meanwhile it saves what progress edits, and ends the
// step with [ErrInterrupted] if the object is deleted or paused. progress must
// not go back when a step is repeated.
func (j *Job) Track(ctx context.Context, progress func(), step func(context.Context) error) error {
	stepCtx, cancel := context.WithCancelCause(j.Bound(ctx))
	var beating sync.WaitGroup
	var beatErr error
	beating.Go(func() {
		beatErr = panics.Catch(func() error { return j.beat(ctx, stepCtx.Done(), progress) })
		cancel(beatErr)
	})
	// A panic here would leave the heartbeat running.
	err := panics.Catch(func() error { return step(stepCtx) })
	cancel(nil)
	beating.Wait()
	switch {
	case errors.Is(beatErr, panics.ErrPanic):
		return beatErr
	case err != nil && errors.Is(context.Cause(stepCtx), ErrInterrupted):
		return ErrInterrupted
	}
	return err
}

// beat saves progress at each heartbeat, until done is closed or the job is interrupted.
func (j *Job) beat(ctx context.Context, done <-chan struct{}, progress func()) error {
	movingBeats := 0
	for tick := time.Tick(heartbeat); ; {
		select {
		case <-done:
			return nil
		case <-tick:
		}
		if j.interrupted(ctx) {
			return ErrInterrupted
		}
		moved := j.moved.Swap(false)
		if moved {
			movingBeats++
		}
		// If this fails, the next write carries it.
		_ = j.Save(ctx, func() { j.onHeartbeat(progress, moved && movingBeats >= steadyBeats) })
	}
}

// onHeartbeat pauses the timeout while data moves. It resets the timeout only when a
// step gets further than before, or one that always fails at the same place would never end.
func (j *Job) onHeartbeat(progress func(), moving bool) {
	before := j.clone()
	progress()
	switch since := j.run.RetryingSince; {
	case since == nil || !moving:
	case equality.Semantic.DeepEqual(before, j.object):
		j.run.RetryingSince = &metav1.Time{Time: since.Add(heartbeat)}
	default:
		j.run.RetryingSince = nil
		j.setProblem(Progressing(j.run.Stage))
	}
}

func (j *Job) interrupted(ctx context.Context) bool {
	j.mu.Lock()
	latest := j.clone()
	j.mu.Unlock()
	err := j.base.Served.Get(ctx, client.ObjectKeyFromObject(latest), latest)
	return apierrors.IsNotFound(err) || latest.GetUID() != j.object.GetUID() ||
		latest.GetDeletionTimestamp() != nil || apply.Paused(latest)
}

// Upload is Track for a step that writes a file. count is a field of status, in
// which the try is numbered before it begins, so that no crash gives two tries one number.
func (j *Job) Upload(
	ctx context.Context, count *int32, progress func(), step func(ctx context.Context, try int32) error,
) error {
	if err := j.Save(ctx, func() { *count++ }); err != nil {
		return err
	}
	try := *count
	err := j.Track(ctx, progress, func(ctx context.Context) error { return step(ctx, try) })
	if failure, refused := refusal(err); refused && failure.Full {
		_ = j.Save(ctx, func() { *count-- }) // Nothing of this try is under way, so its number is free.
	}
	return err
}

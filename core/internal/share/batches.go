package share

import (
	"context"
	"fmt"
	"time"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

const (
	batchSize  = 16
	firstRetry = 250 * time.Millisecond
	// pendingRetry is the longest wait before asking about work that is under way.
	pendingRetry = 10 * time.Second
)

// send asks the backend about the orders of a shard that are due.
func (v *orders) send(ctx context.Context, part shard) (time.Duration, error) {
	connection, err := v.monitor.Get(ctx, part.backend)
	if err != nil {
		return 0, err // the next check queues the shard again
	}
	ctx, batch, next := v.take(ctx, part, connection.ID)
	if len(batch) == 0 {
		return next, nil
	}
	results, err := ensure(ctx, connection, batch)
	v.mu.Lock()
	defer v.mu.Unlock()
	for i, o := range batch {
		if v.sending[o.share.Name]--; v.sending[o.share.Name] == 0 {
			delete(v.sending, o.share.Name)
			v.onCallsDone(o.share.Name)
		}
		switch {
		case v.byKey[o.key] != o || ctx.Err() != nil:
		case err != nil:
			v.settle(o, plan.OrderResult{Err: err})
		default:
			v.announce(o, results[i])
			v.settle(o, v.resultOf(o, results[i]))
		}
	}
	v.loop.Add(part)
	return 0, nil
}

func (v *orders) resultOf(o *order, result provider.VolumeResult) plan.OrderResult {
	switch {
	case result.Err != nil:
		return plan.OrderResult{Err: result.Err, SoftDeleted: result.SoftDeleted}
	case result.Pending != "":
		return plan.OrderResult{Err: status.Waitingf(v1alpha1.ReasonProgressing, "%s", result.Pending)}
	}
	made := plan.OrderResult{
		ID: result.ID, Context: result.Context, CapacityBytes: result.CapacityBytes, Err: v.reserve(o),
	}
	switch failure := result.ResizeErr; {
	case failure == nil:
	case failure.Code == provider.CodeInUse:
		made.ResizeErr = status.Waitingf(v1alpha1.ReasonProgressing, "%v", failure)
	default:
		made.ResizeErr = failure
	}
	return made
}

// take removes a batch from a shard, adds its Shares to ctx, and says how soon the rest
// is due. It drops an order that was placed while the Backend led elsewhere: whether
// its volume is made here is for the planner and the brake to say.
func (v *orders) take(
	ctx context.Context, part shard, backendID string,
) (_ context.Context, batch []*order, next time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := time.Now()
	for o, at := range v.due[part] {
		if wait := at.Sub(now); wait > 0 {
			if next == 0 || wait < next {
				next = wait
			}
			continue
		}
		if delete(v.due[part], o); o.key.BackendID != backendID {
			continue
		}
		v.sending[o.share.Name]++
		o.Volume.ReplaceDeleted = o.replace
		if ctx, batch = effect.OnBehalfOf(ctx, o.share), append(batch, o); len(batch) == batchSize {
			break
		}
	}
	if len(v.due[part]) == 0 {
		delete(v.due, part)
	}
	return ctx, batch, next
}

func ensure(ctx context.Context, connection backends.Connection, batch []*order) ([]provider.VolumeResult, error) {
	volumes, err := connection.Provider.Volumes()
	if err != nil {
		return nil, err
	}
	request := provider.EnsureVolumesRequest{Backend: connection.Backend}
	for _, o := range batch {
		request.Volumes = append(request.Volumes, o.Volume)
	}
	response, err := volumes.EnsureVolumes(ctx, request)
	return response.Results, err
}

// reserve gives a per-tenant volume to the first tenant only, whatever the provider says.
func (v *orders) reserve(o *order) error {
	if o.key.tenant == "" {
		return nil
	}
	if holder := v.holderOf(o.key.VolumeID); holder != "" && holder != o.key.tenant {
		return plan.ErrHeldBy(holder)
	}
	v.holders.Add(o.key.VolumeID, o)
	return nil
}

// announce logs a volume that was made. If the answer that said so was lost, a new id shows it.
func (v *orders) announce(o *order, result provider.VolumeResult) {
	created := result.Created || result.Err == nil && result.ID != "" && o.Volume.ID != "" && result.ID != o.Volume.ID
	if created || result.Err == nil && result.ID != "" {
		o.Volume.ID = result.ID
	}
	switch {
	case !created:
	case o.Expected:
		v.events.Warningf(o.share, "VolumeRecreated", "volume %s was missing from Backend %s and is made again, "+
			"empty; its data must come from a backup", o.key.Volume, o.key.backend)
	default:
		v.log.Info("volume made", "share", o.share.Name, "backend", o.key.backend, "volume", o.key.Volume)
	}
	o.Expected = o.Expected || result.Err == nil && result.Pending == ""
}

// settle records an answer, and wakes the order's users if it has changed.
func (v *orders) settle(o *order, made plan.OrderResult) {
	failure := &made.Err
	if made.Err == nil {
		failure = &made.ResizeErr
	}
	if problem := status.Explain(*failure); problem == nil {
		o.failures, o.replace = 0, false
	} else {
		backoff := min(firstRetry<<min(o.failures, 10), status.SlowRetry)
		if problem.Reason == v1alpha1.ReasonProgressing {
			backoff = min(backoff, pendingRetry)
		}
		o.failures++
		v.schedule(o, max(problem.RetryAfter, backoff))
		// The shard does the retrying, so the grants only wait.
		*failure = status.Waitingf(problem.Reason, "volume %s on Backend %s: %s",
			o.key.Volume, o.key.backend, problem.Message)
	}
	if fmt.Sprint(o.made) == fmt.Sprint(made) {
		return
	}
	o.made = made
	for user := range o.users {
		v.onAnswer(user)
	}
}

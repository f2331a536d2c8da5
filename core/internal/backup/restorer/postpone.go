package restorer

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

// foreignWebhookTimeout is how long to wait for a webhook whose server is not part of the restore.
const foreignWebhookTimeout = 20 * time.Second

// task is one object's work. It may be repeated.
type task struct {
	object, operation string
	run               func(context.Context) error
	// err is why it was postponed.
	err error
}

// errNotServedYet is for a kind whose API service is being restored.
var errNotServedYet = objectError{errors.New("its API service does not answer")}

// unanswered reports whether the API server lacked an answer from a webhook or an API service.
// A refusal by one has a status below 500.
func unanswered(err error) bool {
	var refusal apierrors.APIStatus
	return errors.Is(err, errNotServedYet) ||
		errors.As(err, &refusal) && refusal.Status().Code >= http.StatusInternalServerError && !portTaken(err)
}

// ignoreUnanswered lets a wait go on through such a failure.
func ignoreUnanswered(err error) error {
	if unanswered(err) {
		return nil
	}
	return err
}

// try runs a task. It puts off one that needs a server which this restore may be bringing back.
func (r *Restorer) try(ctx context.Context, t task) error {
	t.err = t.run(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	// What was put off may be this object's namespace or account.
	dependent := len(r.postponed) > 0 && (apierrors.IsNotFound(t.err) || apierrors.IsForbidden(t.err))
	if r.DryRun == nil && (unanswered(t.err) || dependent) {
		r.postponed = append(r.postponed, t)
		return nil
	}
	return r.recordFailure(t.object, t.operation, t.err)
}

// finishPostponed repeats those tasks until none has succeeded for the timeout.
func (r *Restorer) finishPostponed(ctx context.Context) error {
	const object = "a webhook or API service"
	defer r.setBlocker(object, "")
	limit := min(r.timeout, foreignWebhookTimeout)
	if slices.ContainsFunc(r.plan.steps, func(s step) bool {
		return rewrite.Intercepts(s.resource) || s.resource.ID == kube.CRDs || s.resource.ID == kube.Services ||
			slices.ContainsFunc(kube.Workloads, func(w *kube.Resource) bool { return w.ID == s.resource.ID })
	}) {
		limit = r.timeout
	}
	for len(r.postponed) > 0 {
		before := len(r.postponed)
		r.setBlocker(object, r.postponed[0].object+": "+r.postponed[0].err.Error())
		err := kube.Poll(ctx, limit, func() (bool, error) {
			err := r.retryPostponed(ctx)
			return len(r.postponed) < before, err
		})
		if errors.Is(err, kube.ErrTimeout) {
			r.giveUpPostponed(limit)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *Restorer) retryPostponed(ctx context.Context) error {
	tasks := r.postponed
	if slices.ContainsFunc(tasks, func(t task) bool { return errors.Is(t.err, errNotServedYet) }) {
		var err error
		if r.discovery, err = r.Cluster.Discover(); err != nil {
			return err
		}
	}
	r.postponed = nil
	// Those that others may depend on go first.
	for _, first := range []bool{true, false} {
		round := slices.DeleteFunc(slices.Clone(tasks), func(t task) bool { return unanswered(t.err) != first })
		if err := parallel(ctx, parallelRequests, round, r.try); err != nil {
			return err
		}
	}
	return nil
}

func (r *Restorer) giveUpPostponed(after time.Duration) {
	for _, t := range r.postponed {
		r.Problems.Errorf(t.object, t.operation, "gave up after %s: %v", after, t.err)
	}
	r.postponed = nil
}

// Package backend reports each Backend's health, and keeps one that Shares use
// from being deleted.
package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

const (
	name           = "backend"
	indexByBackend = "spec.backend"
)

// Controller describes the controller.
func Controller() hub.Controller {
	return hub.Controller{Name: name, Workers: 4, Rules: rules, Setup: setup}
}

func rules(_ hub.Settings, rules *hub.Rules) {
	group := v1alpha1.GroupVersion.Group
	backends.Rules(rules)
	rules.Allow(group, "backends", "patch")
	rules.Allow(group, "backends/status", "update")
	rules.Watch(group, "shares")
}

type reconciler struct {
	served       client.Reader
	engine       *apply.Engine
	reportStatus hub.ReportFunc
	monitor      *backends.Monitor
	events       *hub.Events
}

func setup(h *hub.Hub) error {
	monitor, err := backends.For(h)
	if err != nil {
		return err
	}
	r := &reconciler{served: h.Served, engine: h.Engine, reportStatus: h.Report, monitor: monitor, events: h.Events}
	loop, err := hub.NewLoop(h, name, h.Workers[name], r.reconcile)
	if err != nil {
		return err
	}
	monitor.Subscribe(loop.Add)
	return errors.Join(
		h.Served.IndexField(context.Background(), &v1alpha1.Share{}, indexByBackend, backendOf),
		loop.Watch(h.Served, &v1alpha1.Backend{}, hub.ByName),
		loop.Watch(h.Served, &v1alpha1.Share{}, backendOf, predicate.GenerationChangedPredicate{}),
	)
}

func backendOf(object client.Object) []string {
	if share, ok := object.(*v1alpha1.Share); ok {
		return []string{share.Spec.Backend}
	}
	return nil
}

func (r *reconciler) reconcile(ctx context.Context, name string) (time.Duration, error) {
	backend := &v1alpha1.Backend{}
	found, err := r.engine.ReadCached(ctx, r.served, client.ObjectKey{Name: name}, backend)
	ctx = effect.OnBehalfOf(ctx, backend)
	switch {
	case err != nil || !found:
		return 0, err
	case apply.Paused(backend):
		return 0, r.report(ctx, backend, "", status.Paused(apply.Describe(backend)))
	case backend.DeletionTimestamp != nil:
		return 0, r.finalize(ctx, backend)
	}
	if err := r.engine.AddFinalizer(ctx, backend, v1alpha1.Finalizer); err != nil {
		return 0, err
	}
	connection, err := r.monitor.Outcome(backend)
	if errors.Is(err, backends.ErrUnchecked) {
		return 0, nil
	}
	if err == nil {
		err = cmp.Or(connection.RepositoryFault, connection.Unmountable())
	}
	return 0, r.report(ctx, backend, connection.ID, status.Explain(err))
}

func (r *reconciler) finalize(ctx context.Context, backend *v1alpha1.Backend) error {
	var shares v1alpha1.ShareList
	if err := r.served.List(ctx, &shares, client.MatchingFields{indexByBackend: backend.Name}); err != nil {
		return fmt.Errorf("list Shares: %w", err)
	}
	if len(shares.Items) == 0 {
		for _, deletion := range backend.Status.PendingDeletions {
			r.events.Warningf(backend, "VolumeKept",
				"the data of Share %s is kept, since its Backend is deleted before the deletionDelay ends",
				deletion.Share)
		}
		return r.engine.RemoveFinalizer(ctx, backend, v1alpha1.Finalizer)
	}
	users := make([]string, len(shares.Items))
	for i, share := range shares.Items {
		users[i] = share.Name
	}
	slices.Sort(users)
	return r.report(ctx, backend, "", status.Waitingf(v1alpha1.ReasonDeleting,
		"Backend %s is in use, and keeps serving until these Shares are deleted or moved: %s", backend.Name,
		status.FirstFew(users, 10)))
}

func (r *reconciler) report(ctx context.Context, backend *v1alpha1.Backend, id string, problem *status.Problem) error {
	return r.reportStatus(ctx, backend, &backend.Status.CommonStatus, problem, "the backend answers", func() {
		if id != "" {
			backend.Status.ID = id
		}
	})
}

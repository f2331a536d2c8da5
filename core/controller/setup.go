// Package controller adds Orlop's controllers to any controller-runtime manager.
//
// [Setup] adds them. [NeededCRDs], [Rules], [AdmissionPolicy] and [TenantRoles] give
// what the cluster needs first. All take the same [Options], so that they follow the choice
// of providers and controllers.
//
// With a different [Options.Instance] each, any number of Orlops can
// share a cluster, a process or a manager.
package controller

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/metric"
)

// Setup adds the chosen controllers and a readiness check to mgr. They run while
// mgr leads. They have caches, clients and a scheme of their own, made from mgr's
// config, so nothing of the caller's changes.
//
// The cluster must have the [NeededCRDs] already. Call Setup once for each instance.
func Setup(mgr manager.Manager, options Options) error {
	return SetupContext(context.Background(), mgr, options)
}

// SetupContext is [Setup] that stops waiting for the providers' first answers when
// ctx ends. The controllers outlive ctx: they end with mgr.
func SetupContext(ctx context.Context, mgr manager.Manager, options Options) error {
	if options.Logger == nil {
		options.Logger = slog.New(logr.ToSlogHandler(mgr.GetLogger()))
	}
	if options.Metrics == nil {
		options.Metrics = metrics.Registry
	}
	instance := prometheus.Labels{"orlop_instance": apply.Instance(options.Instance).Name()}
	registry := prometheus.WrapRegistererWith(instance, options.Metrics)
	gate, gateErr := effect.NewGate(options.Observe, options.Logger, registry)
	calls, callsErr := metric.NewCalls(options.Metrics)
	if err := cmp.Or(gateErr, callsErr); err != nil {
		return err
	}
	environment := catalog.Environment{Serving: true, Calls: effect.CallOptions{Gate: gate, Metrics: calls}}
	settings, chosen, err := options.resolve(ctx, environment)
	if err != nil {
		return err
	}
	h, err := hub.New(mgr, settings, registry)
	if err != nil {
		return err
	}
	for _, c := range chosen {
		err := c.Setup(h)
		if meta.IsNoMatchError(err) {
			return fmt.Errorf("controller %s needs Orlop's CRDs; install them with "+
				"`orlop manifests --crds | kubectl apply --server-side -f -`: %w", c.Name, err)
		}
		if err != nil {
			return fmt.Errorf("set up controller %s: %w", c.Name, err)
		}
	}
	return nil
}

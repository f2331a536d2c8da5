package render

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// queueDefaultCheck queues the listing that creates a kind's default source, if it has one.
func (r *reconciler) queueDefaultCheck(entry *catalog.Entry, kind provider.Kind) {
	if source := entry.DefaultSource(kind); source != nil {
		r.loop.Add(apply.Owner{Kind: rendering.GVK(kind).GroupKind(), Namespace: source.GetNamespace()})
	}
}

// createDefault makes a kind's default source, if that belongs in namespace and no
// source of the kind is served. From then on it is a source like any other.
func (r *reconciler) createDefault(
	ctx context.Context, entry *catalog.Entry, kind provider.Kind, namespace string,
) error {
	source := changes.DefaultSource(entry, kind, r.instance)
	if source == nil || source.GetNamespace() != namespace {
		return nil
	}
	for _, scope := range scopes(entry, kind) {
		if found, err := r.listSources(ctx, entry, kind, scope); err != nil || len(found) > 0 {
			return err
		}
	}
	if r.gate.Observing() {
		r.setPendingDefault(kind, effect.Change{
			Action: string(apply.Create), Kind: kind.Kind, Namespace: namespace, Name: source.GetName(),
			Reason: changes.DefaultSourceReason,
		})
		return nil
	}
	return client.IgnoreAlreadyExists(r.engine.CreateUnmarked(effect.OnBehalfOf(ctx, source), source))
}

// setPendingDefault sets what an observing instance would do because the kind has no source.
func (r *reconciler) setPendingDefault(kind provider.Kind, changes ...effect.Change) {
	r.gate.Pending("the default "+rendering.GVK(kind).GroupKind().String(), changes)
}

package preview

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// A provider's settings may ask for objects that no file holds: a default source, and reports.

// defaultSources returns the source that the controller would create because there is none, if any.
func (s *session) defaultSources(
	ctx context.Context, entry *catalog.Entry, kind provider.Kind,
) ([]*unstructured.Unstructured, error) {
	made := changes.DefaultSource(entry, kind, s.instance)
	if made == nil {
		return nil, nil
	}
	// A paused source counts too.
	served := func(source *unstructured.Unstructured) bool {
		return s.instance.Served().Matches(labelsOf(source)) &&
			(s.offline() || kind.ClusterScoped || slices.Contains(entry.Namespaces, source.GetNamespace()))
	}
	all, err := s.owners(ctx, rendering.GVK(kind), entry.Namespaces)
	if err != nil || s.unread[kind.Kind] != nil || slices.ContainsFunc(all, served) {
		return nil, err
	}
	ref := rendering.RefOf(made)
	if s.whole || len(s.world.terminating[ref.Kind]) > 0 {
		s.record(rendering.Ref{}, Create, nil, made).reason = changes.DefaultSourceReason
	}
	return []*unstructured.Unstructured{made}, nil
}

// isDefaultSource reports whether Orlop made a source, and no apply has claimed it since.
func isDefaultSource(entry *catalog.Entry, kind provider.Kind, source *unstructured.Unstructured) bool {
	made := entry.DefaultSource(kind)
	return made != nil && rendering.RefOf(made) == rendering.RefOf(source) && !wasApplied(source)
}

// previewReports covers the objects in which a provider reports, but not their status.
func (v sourceView) previewReports(ctx context.Context) error {
	kinds := v.source.Provider.Reports
	if len(kinds) == 0 {
		return nil
	}
	var objects []rendering.Object
	if !v.source.Deleting() {
		renderer, err := v.source.Renderer(v.options.ImageMirrors)
		if err != nil {
			return err
		}
		if objects, err = renderer.Report(ctx, v.source.Object, kinds, v); err != nil {
			return err
		}
	}
	plan := v.source.PlanReports(ctx, objects, v)
	errs := plan.Unlisted
	for _, step := range plan.Steps {
		errs = append(errs, v.simulate(ctx, v.source, step, false))
	}
	return errors.Join(errs...)
}

package preview

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/internal/source/servingcert"
	"github.com/orlop-storage/orlop/core/provider"
)

// sourceKinds yields each kind of source, with its provider.
func (s *session) sourceKinds() iter.Seq2[*catalog.Entry, provider.SourceKind] {
	return func(yield func(*catalog.Entry, provider.SourceKind) bool) {
		for _, entry := range s.providers.Described() {
			for _, kind := range entry.Sources {
				if entry.Can(provider.ServesDrivers) && !yield(entry, kind) {
					return
				}
			}
		}
	}
}

func (s *session) previewSources(ctx context.Context) error {
	tenancy := changes.NewTenancy(reader{s}, s.instance)
	for entry, kind := range s.sourceKinds() {
		sources, err := s.findSources(ctx, entry, kind.Kind)
		if err != nil {
			return err
		}
		made, err := s.defaultSources(ctx, entry, kind.Kind)
		if err != nil {
			return err
		}
		for _, object := range append(sources, made...) {
			s.previewSource(ctx, tenancy, changes.Source{
				Object: object, Kind: kind, Provider: entry, Instance: s.instance,
				AllowRollouts: s.options.AllowRollouts,
			})
		}
	}
	return nil
}

// findSources returns the sources that are served, and points out those that are not.
// The pruned ones come first, since they free names.
func (s *session) findSources(
	ctx context.Context, entry *catalog.Entry, kind provider.Kind,
) ([]*unstructured.Unstructured, error) {
	all, err := s.owners(ctx, rendering.GVK(kind), entry.Namespaces)
	pruned := sorted(s.world.terminating[rendering.GVK(kind).GroupKind()])
	return slices.DeleteFunc(append(pruned, all...), func(source *unstructured.Unstructured) bool {
		if !s.serves(source) {
			return true
		}
		if s.offline() || kind.ClusterScoped || slices.Contains(entry.Namespaces, source.GetNamespace()) {
			return false
		}
		ref := rendering.RefOf(source)
		if s.inFiles(ref) || s.whole {
			s.warnf(ref, "a host with these flags and settings does not watch its namespace; see --watch-namespaces")
		}
		return !s.inFiles(ref)
	}), err
}

func (s *session) previewSource(ctx context.Context, tenancy *changes.Tenancy, source changes.Source) {
	ref := rendering.RefOf(source.Object)
	s.world.touched = s.inFiles(ref)
	view := sourceView{session: s, source: source}
	result, err := view.render(ctx)
	if !s.concerned() {
		return
	}
	if err != nil {
		s.fail(ref, err)
		return
	}
	for _, warning := range result.Warnings {
		s.warnf(ref, "%s", warning.Message)
	}
	for _, problem := range result.Problems {
		s.fail(ref, errors.New(problem.Message))
	}
	if serve, hold := source.DeletionHeld(ctx, result, view); hold != nil {
		s.warnf(ref, "its deletion waits: %v", hold)
		if source.Serving = serve; serve {
			s.previewSource(ctx, tenancy, source)
		}
		return
	}
	plan := source.Plan(ctx, result.Objects, view)
	withdrawal, err := source.Withdrawal(ctx, plan, tenancy)
	s.fail(ref, errors.Join(append(plan.Unlisted, err)...))
	removalHeld := s.limits.Holds(source.Object, len(withdrawal.Losses), withdrawal.Total)
	if removalHeld {
		source.HoldWithdrawal(&plan, withdrawal)
	}
	for step, waits := range changes.InOrder(plan.Steps) {
		if step.Err == nil && waits {
			s.warnf(ref,
				"%s stays until the source's workloads are up to date, since their pods may use it", step.Ref())
			continue
		}
		step.Err = s.simulate(ctx, source, *step, removalHeld)
		s.fail(ref, step.Err)
	}
	s.fail(ref, view.previewReports(ctx))
}

// sourceView is the world as one source's provider and plan see it.
type sourceView struct {
	*session
	source changes.Source
}

func (v sourceView) render(ctx context.Context) (rendering.Result, error) {
	renderer, err := v.source.Renderer(v.options.ImageMirrors)
	if err != nil {
		return rendering.Result{}, err
	}
	return renderer.Render(ctx, v.source.ToRender(), v)
}

// Read implements [rendering.World].
func (v sourceView) Read(ctx context.Context, need provider.Need) (provider.Input, error) {
	query := inputs.QueryFor(need)
	query.Form = provider.FormWhole
	found, err := v.world.list(ctx, query)
	if err != nil {
		return provider.Input{}, err
	}
	return rendering.Answer(need, found)
}

// Certificate implements [rendering.World]. It makes no key.
func (v sourceView) Certificate(
	ctx context.Context, namespace string, need provider.CertificateNeed,
) (*unstructured.Unstructured, error) {
	live, err := first(v.world.existing(ctx, inputs.Query{
		Kind: rendering.GVK(rendering.Secrets), Namespace: namespace, Name: need.SecretName,
	}))
	material := rendering.MaterialOf(live)
	if material.RenewAt(need.DNSNames).Before(time.Now()) {
		material = servingcert.Placeholder()
	}
	return rendering.CertificateSecret(namespace, need.SecretName, material), err
}

// Live implements [changes.Cluster].
func (v sourceView) Live(ctx context.Context, object rendering.Object) (*unstructured.Unstructured, error) {
	query := inputs.Query{
		Kind: rendering.GVK(object.Kind), Namespace: object.Desired.GetNamespace(), Name: object.Desired.GetName(),
	}
	if changes.IsLink(object) {
		return first(v.world.list(ctx, query))
	}
	return first(v.world.existing(ctx, query))
}

// Owned implements [changes.Cluster].
func (v sourceView) Owned(ctx context.Context, kind provider.Kind) ([]*unstructured.Unstructured, error) {
	query := inputs.Query{
		Kind:     rendering.GVK(kind),
		Selector: fmt.Sprintf("%s,%s=%s", v.instance.Managed(), v1alpha1.LabelOwner, v.source.Owner().Hash()),
	}
	if !kind.ClusterScoped {
		query.Namespace = v.source.Object.GetNamespace()
	}
	owned, err := v.world.existing(ctx, query)
	// The right to list Secrets would show a pipeline every credential in the namespace.
	if query.Kind == rendering.GVK(rendering.Secrets) && apierrors.IsForbidden(err) {
		v.warnf(rendering.RefOf(v.source.Object), "Secrets may not be listed, so the removal of one is not shown")
		return nil, nil
	}
	return owned, err
}

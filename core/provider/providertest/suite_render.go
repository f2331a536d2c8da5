package providertest

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

func renderSuite() suite {
	return suite{string(provider.ServesDrivers), []check{
		{"sources render within the declared kinds", checkRender},
		{"Render is deterministic", checkRenderIsPure},
		{"a source can be deleted", checkRenderDeleting},
		{"a missing input is no internal error", checkRenderAlone},
		{"a source that cannot be decoded is Invalid", checkRenderGarbage},
	}}
}

// sources returns the objects of the provider's source kinds.
func (t *checkRun) sources() []*unstructured.Unstructured {
	sources := slices.DeleteFunc(t.cluster(), func(object *unstructured.Unstructured) bool {
		return !slices.ContainsFunc(t.description.Sources, func(source provider.SourceKind) bool {
			return isOfKind(object, source.Kind)
		})
	})
	t.require(len(sources) > 0, "the fixture has no object of a source kind")
	return sources
}

// guardedRenderer calls Render with the check's deadline and panic recovery, and records its output.
type guardedRenderer struct{ t *checkRun }

func (g guardedRenderer) Render(ctx context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	resp, err := call(ctx, g.t, as[provider.DriverRenderer](g.t).Render, req)
	g.t.recordOutput(resp.Problems, resp.Warnings, resp.HoldDeletion, string(resp.Status))
	return resp, err
}

// tryRender renders with the host's own engine, which checks every answer.
func (t *checkRun) tryRender(source *unstructured.Unstructured, world cluster) (rendering.Result, error) {
	description := t.description
	description.Writes = slices.Concat(description.Writes, t.configuredWrites)
	engine := rendering.Renderer{
		Provider: guardedRenderer{t}, Description: description, OperatorNamespace: t.operatorNamespace,
	}
	return engine.Render(t.ctx, source, world)
}

func (t *checkRun) render(source *unstructured.Unstructured, world cluster) rendering.Result {
	result, err := t.tryRender(source, world)
	t.require(err == nil, "rendering %s failed with code %s: %v", rendering.RefOf(source), provider.CodeOf(err), err)
	return result
}

func checkRender(t *checkRun) {
	objects := 0
	for _, source := range t.sources() {
		objects += len(t.render(source, t.cluster()).Objects)
	}
	t.require(objects > 0, "the fixture's sources render no object at all")
}

func checkRenderIsPure(t *checkRun) {
	world := t.cluster()
	for _, source := range t.sources() {
		t.requireSame("Render of "+rendering.RefOf(source).String(), func() any { return t.render(source, world) })
	}
}

func checkRenderDeleting(t *checkRun) {
	for _, source := range t.sources() {
		source.SetDeletionTimestamp(&metav1.Time{Time: time.Now()})
		t.render(source, t.cluster())
	}
}

func checkRenderAlone(t *checkRun) {
	for _, source := range t.sources() {
		_, err := t.tryRender(source, cluster{source})
		t.require(provider.CodeOf(err) != provider.CodeInternal,
			"without its inputs, %s must render or fail with a code such as NotFound, but gave Internal: %v",
			rendering.RefOf(source), err)
	}
}

func checkRenderGarbage(t *checkRun) {
	_, err := guardedRenderer{t}.Render(t.ctx, provider.RenderRequest{
		Source: provider.Object(`{"apiVersion": 1, "kind": [], "metadata": "none"}`),
	})
	t.requireCode("Render of a source whose fields have the wrong types", err, provider.CodeInvalid)
}

package changes

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

var (
	widgetKind    = provider.Kind{APIVersion: "test.invalid/v1", Kind: "Widget", Resource: "widgets"}
	configMapKind = provider.Kind{APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps"}
	daemonSetKind = provider.Kind{APIVersion: "apps/v1", Kind: "DaemonSet", Resource: "daemonsets"}
)

// world is a source, and the objects that exist.
type world struct {
	t *testing.T
	Source
	live []*unstructured.Unstructured
}

func newWorld(t *testing.T) *world {
	kind := provider.SourceKind{Kind: widgetKind}
	entry := &catalog.Entry{Build: "first", Description: provider.Description{
		Sources: []provider.SourceKind{kind}, Writes: []provider.Kind{configMapKind, daemonSetKind},
	}}
	source := nameOnly(widgetKind, "ns", "widget").Desired
	source.SetUID("widget")
	return &world{t: t, Source: Source{Object: source, Kind: kind, Provider: entry}}
}

func (w *world) Live(_ context.Context, object rendering.Object) (*unstructured.Unstructured, error) {
	for _, live := range w.live {
		if rendering.RefOf(live) == object.Ref() {
			return live, nil
		}
	}
	return nil, nil
}

func (w *world) Owned(_ context.Context, kind provider.Kind) (owned []*unstructured.Unstructured, _ error) {
	for _, live := range w.live {
		if live.GetKind() == kind.Kind && w.Instance.Owns(w.Owner(), live) {
			owned = append(owned, live)
		}
	}
	return owned, nil
}

// object returns a rendered object, tied to the source as package rendering does it.
func (w *world) object(kind provider.Kind, name string, how provider.Rendered) rendering.Object {
	object := nameOnly(kind, "ns", name)
	if object.Rendered = how; how.Ownership == provider.OwnershipController {
		object.Desired.SetOwnerReferences([]metav1.OwnerReference{rendering.OwnerReference(w.Object, how.Ownership)})
	}
	return object
}

func (w *world) configMap(value string, how provider.Rendered) rendering.Object {
	object := w.object(configMapKind, "config", how)
	object.Desired.Object["data"] = map[string]any{"key": value}
	return object
}

func (w *world) daemonSet(image string) rendering.Object {
	object := w.object(daemonSetKind, "pods", provider.Rendered{Adopt: true})
	setImage(w.t, object.Desired, image)
	return object
}

func setImage(t *testing.T, workload *unstructured.Unstructured, image string) {
	containers := []any{map[string]any{"name": "main", "image": image}}
	require.NoError(t,
		unstructured.SetNestedSlice(workload.Object, containers, "spec", "template", "spec", "containers"))
}

// create makes objects as the controller would, and returns the first.
func (w *world) create(objects ...rendering.Object) *unstructured.Unstructured {
	for _, object := range objects {
		step := w.step(w.t.Context(), object, w)
		require.Equal(w.t, apply.Create, step.Action)
		made := step.Merged
		if step.Apply != nil {
			var err error
			made, err = w.Instance.Mark(*step.Apply)
			require.NoError(w.t, err)
		}
		w.live = append(w.live, made)
	}
	return w.live[len(w.live)-len(objects)]
}

// createForeign makes an object without marks or owners.
func (w *world) createForeign(object rendering.Object) *unstructured.Unstructured {
	made := object.Desired.DeepCopy()
	made.SetOwnerReferences(nil)
	w.live = append(w.live, made)
	return made
}

func markDeleted(object *unstructured.Unstructured, finalizers ...string) {
	object.SetDeletionTimestamp(new(metav1.Unix(1, 0)))
	object.SetFinalizers(finalizers)
}

func pause(object *unstructured.Unstructured) {
	object.SetAnnotations(map[string]string{v1alpha1.AnnotationPaused: "true"})
}

// steps spells each step of the plan that does something, or cannot.
func (w *world) steps(objects ...rendering.Object) (steps []string) {
	for _, step := range w.Plan(w.t.Context(), objects, w).Steps {
		switch name := step.Desired.GetName(); {
		case step.Err != nil:
			steps = append(steps, fmt.Sprint(name, ": ", status.Explain(step.Err).Reason))
		case step.Held:
			steps = append(steps, fmt.Sprint("hold ", step.Action, " ", name))
		case step.Action != apply.None:
			steps = append(steps, fmt.Sprint(step.Action, " ", name))
		}
	}
	return steps
}

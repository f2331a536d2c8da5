// Package cephtest renders sources against objects in memory, for the provider's tests.
package cephtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

// Sources live in Namespace, and the operator's settings in OperatorNamespace.
const (
	Namespace         = "storage"
	OperatorNamespace = "admin"
)

// World answers the provider's needs from objects in memory.
type World struct {
	t        testing.TB
	provider *ceph.Provider
	objects  []stored
}

type stored struct {
	object.Header
	json provider.Object
}

// NewWorld returns a world with objects, given as YAML or JSON.
func NewWorld(t testing.TB, documents ...string) *World {
	w := &World{t: t, provider: ceph.New()}
	return w.Configure(nil).Put(documents...)
}

// Configure gives the provider its settings.
func (w *World) Configure(settings map[string]string) *World {
	_, err := w.provider.Configure(w.t.Context(), provider.ConfigureRequest{
		Namespace: OperatorNamespace, Settings: settings,
	})
	require.NoError(w.t, err)
	return w
}

// Put adds or replaces objects, given as YAML or JSON.
func (w *World) Put(documents ...string) *World {
	for _, document := range documents {
		obj := parse(w.t, document)
		w.objects = append(slices.DeleteFunc(w.objects, func(other stored) bool {
			return other.Kind == obj.Kind && other.Namespace == obj.Namespace && other.Name == obj.Name
		}), obj)
	}
	slices.SortFunc(w.objects, func(a, b stored) int { return cmp.Compare(a.Name, b.Name) })
	return w
}

func parse(t testing.TB, document string) stored {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(document))
	require.NoError(t, err)
	obj := stored{json: data}
	require.NoError(t, obj.json.Decode(&obj.Header))
	return obj
}

// Try renders a source, answering its needs, and returns the provider's error.
func (w *World) Try(source string, deleting bool) (Result, error) {
	req := provider.RenderRequest{Source: parse(w.t, source).json, Deleting: deleting}
	for range 8 {
		response, err := w.provider.Render(w.t.Context(), req)
		if err != nil || len(response.Needs) <= len(req.Inputs) {
			return Result{T: w.t, RenderResponse: response}, err
		}
		req.Inputs = nil
		for _, need := range response.Needs {
			req.Inputs = append(req.Inputs, w.answer(need))
		}
	}
	return Result{}, fmt.Errorf("needs do not settle")
}

func (w *World) answer(need provider.Need) provider.Input {
	input := provider.Input{Need: need}
	for _, obj := range w.objects {
		if obj.Kind == need.Kind.Kind && obj.Namespace == need.Namespace && (need.Name == "" || need.Name == obj.Name) {
			input.Objects = append(input.Objects, obj.json)
			input.Count++
		}
	}
	return input
}

// Render renders a source, which must succeed.
func (w *World) Render(source string) Result {
	w.t.Helper()
	r, err := w.Try(source, false)
	require.NoError(w.t, err)
	return r
}

// RenderDeletion is [World.Render] for a source that is being deleted.
func (w *World) RenderDeletion(source string) Result {
	w.t.Helper()
	r, err := w.Try(source, true)
	require.NoError(w.t, err)
	return r
}

// Source writes an object of csi.ceph.io. spec holds flow-style YAML fields.
func Source(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: csi.ceph.io/v1, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}",
		kind, Namespace, name, spec)
}

// ConfigMap writes one. data holds flow-style YAML fields.
func ConfigMap(namespace, name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {%s}}",
		namespace, name, data)
}

// WithMeta adds fields to the metadata of a document that a helper here wrote.
func WithMeta(document, fields string) string {
	return strings.Replace(document, "metadata: {", "metadata: {"+fields+", ", 1)
}

// ToJSON encodes v.
func ToJSON(t testing.TB, v any) string {
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

// Result is the provider's last response.
type Result struct {
	provider.RenderResponse
	T testing.TB
}

// names lists "Kind name" for the objects that match.
func (r Result) names(matches func(provider.Rendered) bool) []string {
	var names []string
	for _, rendered := range r.Objects {
		if obj := parse(r.T, string(rendered.Object)); matches(rendered) {
			names = append(names, obj.Kind+" "+obj.Name)
		}
	}
	return names
}

// Present lists the objects that are to exist, as "Kind name".
func (r Result) Present() []string {
	return r.names(func(o provider.Rendered) bool { return !o.Absent && !o.Keep })
}

// Absent lists those that must not.
func (r Result) Absent() []string { return r.names(func(o provider.Rendered) bool { return o.Absent }) }

// Kept lists those that stay as they are.
func (r Result) Kept() []string { return r.names(func(o provider.Rendered) bool { return o.Keep }) }

// Find returns an object, which must be there.
func (r Result) Find(kind, name string) provider.Rendered {
	r.T.Helper()
	i := slices.Index(r.names(func(provider.Rendered) bool { return true }), kind+" "+name)
	require.NotEqual(r.T, -1, i, "no %s %s among %v", kind, name, r.Present())
	return r.Objects[i]
}

// Decoded returns the object of [Result.Find] as a T.
func Decoded[T any](r Result, kind, name string) T {
	r.T.Helper()
	var obj T
	require.NoError(r.T, r.Find(kind, name).Object.Decode(&obj))
	return obj
}

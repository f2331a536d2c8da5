package apply

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"

	"github.com/orlop-storage/orlop/core/internal/kube/builtin"
)

// The schemas take a while to parse, and most runs never predict.
var builtInSchemas = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(builtin.Scheme())
})

// Predict returns what [Engine.Apply] would make of live, before the server's
// defaults. It merges with the server's own code, so it needs no dry run.
func (i Instance) Predict(desired Desired, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	marked, err := i.Mark(desired)
	if err != nil {
		return nil, err
	}
	kind, scheme := marked.GroupVersionKind(), builtin.Scheme()
	if !scheme.Recognizes(kind) {
		return overlay(marked, live), nil
	}
	base := live.DeepCopy()
	for _, change := range exactListsPatch(desired, base.Object, live) {
		if err := unstructured.SetNestedField(base.Object, change.Value,
			strings.Split(change.Path, "/")[1:]...); err != nil {
			return nil, err
		}
	}
	entries, err := i.handOver(desired, live)
	if err != nil {
		return nil, err
	}
	base.SetManagedFields(entries)
	typed, err := scheme.ConvertToVersion(base, kind.GroupVersion())
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", Describe(live), err)
	}
	merger, err := managedfields.NewDefaultFieldManager(builtInSchemas(), scheme, scheme, scheme, kind,
		kind.GroupVersion(), "", nil)
	if err != nil {
		return nil, err
	}
	merged, err := merger.Apply(typed, marked, i.FieldManager(), true)
	if err != nil {
		return nil, fmt.Errorf("%s would be refused: %w", Describe(marked), err)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(merged)
	predicted := &unstructured.Unstructured{Object: content}
	predicted.SetGroupVersionKind(kind)
	return predicted, err
}

// overlay stands in for a merge where there is no schema.
func overlay(marked, live *unstructured.Unstructured) *unstructured.Unstructured {
	merged := live.DeepCopy()
	content := maps.Clone(marked.Object)
	delete(content, "metadata")
	maps.Copy(merged.Object, content)
	merged.SetLabels(labels.Merge(live.GetLabels(), marked.GetLabels()))
	merged.SetAnnotations(labels.Merge(live.GetAnnotations(), marked.GetAnnotations()))
	for _, reference := range marked.GetOwnerReferences() {
		if !hasOwner(live, &reference) {
			merged.SetOwnerReferences(append(slices.Clip(merged.GetOwnerReferences()), reference))
		}
	}
	return merged
}

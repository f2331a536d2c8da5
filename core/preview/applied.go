package preview

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/orlop-storage/orlop/core/internal/kube/apply"
)

// applied returns what applying a file's object would make of live, which may be nil.
// A field that the file lacks goes if it was applied before, and otherwise stays.
func applied(file, live *unstructured.Unstructured) *unstructured.Unstructured {
	file = withoutServerFields(file)
	if live == nil {
		return file
	}
	merged, content := live.DeepCopy(), statedBy(file)
	for path := range lastApplied(live, content).All() {
		if fields := fieldNames(path); isStatable(fields) {
			removeField(merged.Object, fields)
		}
	}
	mergeInto(merged.Object, content)
	if !reflect.DeepEqual(merged.Object["spec"], live.Object["spec"]) {
		merged.SetGeneration(live.GetGeneration() + 1)
	}
	return merged
}

// statedBy returns the fields that a file sets: all but status and, of the metadata, only labels and annotations.
func statedBy(object *unstructured.Unstructured) map[string]any {
	content, metadata := maps.Clone(object.Object), map[string]any{}
	for _, field := range []string{"labels", "annotations"} {
		if values, _, _ := unstructured.NestedMap(object.Object, "metadata", field); len(values) > 0 {
			metadata[field] = values
		}
	}
	content["metadata"] = metadata
	delete(content, "apiVersion")
	delete(content, "status")
	return content
}

func isStatable(fields []string) bool {
	switch {
	case len(fields) == 0 || slices.Contains([]string{"apiVersion", "kind", "status"}, fields[0]):
		return false
	case fields[0] == "metadata":
		return len(fields) == 3 && (fields[1] == "labels" || fields[1] == "annotations")
	default:
		return true
	}
}

// lastApplied returns the fields of live that came from the file's last version.
// kubectl records that version. After a server-side apply they are those that only
// the file's manager owns, which is taken to be the one with most of its fields.
func lastApplied(live *unstructured.Unstructured, content map[string]any) *fieldpath.Set {
	var last map[string]any
	if json.Unmarshal([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last) == nil {
		return fieldpath.SetFromValue(value.NewValueInterface(last))
	}
	stated, most := fieldpath.SetFromValue(value.NewValueInterface(content)), 0
	own, others := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range live.GetManagedFields() {
		fields := fieldpath.NewSet()
		if entry.FieldsV1 == nil || fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
			continue
		}
		switch shared := fields.Intersection(stated).Size(); {
		case !isApplier(entry) || shared < most:
			others = others.Union(fields)
		case shared == most:
			own = own.Union(fields)
		default:
			own, others, most = fields, others.Union(own), shared
		}
	}
	return own.Leaves().Difference(others)
}

// isApplier counts Helm, which merges as kubectl does, and leaves Orlop out.
func isApplier(entry metav1.ManagedFieldsEntry) bool {
	applies := entry.Operation == metav1.ManagedFieldsOperationApply || entry.Manager == "helm"
	return applies && entry.Subresource == "" && entry.Manager != apply.DefaultName &&
		!strings.HasPrefix(entry.Manager, apply.DefaultName+"-")
}

// wasApplied reports whether an object has ever come from a file.
func wasApplied(object metav1.Object) bool {
	return object.GetAnnotations()[corev1.LastAppliedConfigAnnotation] != "" ||
		slices.ContainsFunc(object.GetManagedFields(), isApplier)
}

// fieldNames ends at the first list, since lists are taken whole.
func fieldNames(path fieldpath.Path) (names []string) {
	for _, element := range path {
		if element.FieldName == nil {
			break
		}
		names = append(names, *element.FieldName)
	}
	return names
}

// removeField also removes the maps that it leaves empty.
func removeField(content map[string]any, fields []string) {
	if inner, isMap := content[fields[0]].(map[string]any); isMap && len(fields) > 1 {
		if removeField(inner, fields[1:]); len(inner) > 0 {
			return
		}
	}
	delete(content, fields[0])
}

func mergeInto(target, patch map[string]any) {
	for key, stated := range patch {
		inner, patchIsMap := stated.(map[string]any)
		existing, targetIsMap := target[key].(map[string]any)
		switch {
		case stated == nil:
			delete(target, key)
		case patchIsMap && targetIsMap:
			mergeInto(existing, inner)
		default:
			target[key] = runtime.DeepCopyJSONValue(stated)
		}
	}
}

// unstated lists the fields of merged's spec that its file lacks.
func unstated(file, merged *unstructured.Unstructured) (paths []string) {
	spec := func(object *unstructured.Unstructured) *fieldpath.Set {
		return fieldpath.SetFromValue(value.NewValueInterface(map[string]any{"spec": object.Object["spec"]}))
	}
	for path := range spec(merged).Difference(spec(file)).All() {
		paths = append(paths, strings.Join(fieldNames(path), "."))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// withNameLabel gives a namespace the label that an API server does, and selectors use.
func withNameLabel(object *unstructured.Unstructured) {
	if object.GetAPIVersion() == "v1" && object.GetKind() == "Namespace" {
		// It fails only where labels are no map, which admission has refused.
		_ = unstructured.SetNestedField(object.Object, object.GetName(), "metadata", "labels", corev1.LabelMetadataName)
	}
}

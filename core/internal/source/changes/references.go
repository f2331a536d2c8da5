package changes

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Owner references are read in place, since a shared object has one for each source
// and GetOwnerReferences would copy them all.

func referencesOf(object *unstructured.Unstructured) []any {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "ownerReferences")
	references, _ := field.([]any)
	return references
}

func setReferences(object *unstructured.Unstructured, references []any) {
	if metadata, ok := object.Object["metadata"].(map[string]any); ok {
		metadata["ownerReferences"] = references
	}
}

func fieldOf(reference any, name string) string {
	fields, _ := reference.(map[string]any)
	value, _ := fields[name].(string)
	return value
}

// matcher returns a test for references to the source. A source that a preview has
// read from a file has no UID, and is matched by name.
func (s Source) matcher() func(reference any) bool {
	uid, kind, name := string(s.Object.GetUID()), s.Object.GetKind(), s.Object.GetName()
	return func(reference any) bool {
		return fieldOf(reference, "uid") == uid &&
			(uid != "" || fieldOf(reference, "kind") == kind && fieldOf(reference, "name") == name)
	}
}

func (s Source) isOwnerOf(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(referencesOf(object), s.matcher())
}

// AddReference makes the source one of object's owners.
func (s Source) AddReference(object *unstructured.Unstructured) {
	if !s.isOwnerOf(object) {
		setReferences(object, append(slices.Clip(referencesOf(object)), map[string]any{
			"apiVersion": s.Object.GetAPIVersion(), "kind": s.Object.GetKind(),
			"name": s.Object.GetName(), "uid": string(s.Object.GetUID()),
		}))
	}
}

func (s Source) dropReference(object *unstructured.Unstructured) {
	if s.isOwnerOf(object) {
		setReferences(object, slices.DeleteFunc(slices.Clone(referencesOf(object)), s.matcher()))
	}
}

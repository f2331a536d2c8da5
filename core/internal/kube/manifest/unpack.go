package manifest

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// errNoManifest marks a file that is well-formed, and is something else.
var errNoManifest = errors.New("not a Kubernetes object: it has no apiVersion and no kind")

// unpacker collects the objects of one file.
type unpacker struct {
	file     string
	contents Contents
	// foreign is the line of the first value that is nothing like an object.
	foreign int
}

func (u *unpacker) add(value any, at place) error {
	if items, ok := value.([]any); ok {
		return u.addAll(items, at)
	}
	fields, isMap := value.(map[string]any)
	object := &unstructured.Unstructured{Object: fields}
	switch {
	case value == nil, isMap && len(fields) == 0:
		return nil
	case isEncrypted(fields):
		u.contents.EncryptedFiles = []string{u.file}
		u.contents.Notes = []string{u.file + ": skipped what is encrypted with SOPS"}
		u.contents.Encrypted = append(u.contents.Encrypted, encryptedObjects(u.file, fields)...)
		return nil
	case !resemblesObject(fields), isKustomization(object):
		if u.foreign == 0 {
			u.foreign = at.line()
		}
		return nil
	case strings.HasSuffix(object.GetKind(), "List") && object.GetName() == "":
		return u.addList(object, at)
	case object.IsList() && object.GetName() == "":
		return errorAt(lineOf(at, "kind"), "kind is %.64q, but an object with items must be a List", object.GetKind())
	}
	if leastJSONSize(fields) > MaxObjectSize {
		return errorAt(at.line(), "the object is larger than the %d MiB that an API server takes", MaxObjectSize>>20)
	}
	if err := checkIdentity(object, at); err != nil {
		return err
	}
	u.contents.Documents = append(u.contents.Documents, Document{Object: object, File: u.file, at: at})
	return nil
}

// resemblesObject is generous, so that a damaged manifest is an error and is not
// skipped. A Helm chart's Chart.yaml has only an apiVersion.
func resemblesObject(fields map[string]any) bool {
	return fields["kind"] != nil || fields["metadata"] != nil && (fields["apiVersion"] != nil || fields["spec"] != nil)
}

// isKustomization allows for the apiVersion that kustomize lets people leave out.
func isKustomization(object *unstructured.Unstructured) bool {
	version := object.GetAPIVersion()
	return strings.HasPrefix(version, "kustomize.config.k8s.io/") ||
		version == "" && object.GetKind() == "Kustomization"
}

func (u *unpacker) addList(list *unstructured.Unstructured, at place) error {
	items, ok := list.Object["items"].([]any)
	if !ok && list.Object["items"] != nil {
		return errorAt(lineOf(at, "items"), "items must be a list")
	}
	// The API server leaves the kind out of a typed list's items.
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && list.GetKind() != "List" {
			fields["apiVersion"], fields["kind"] = list.GetAPIVersion(), strings.TrimSuffix(list.GetKind(), "List")
		}
	}
	if member, _ := descend(at, "items."); member != nil {
		at = member
	}
	return u.addAll(items, at)
}

func (u *unpacker) addAll(items []any, at place) error {
	places := make([]place, 0, len(items))
	for _, member := range at.members {
		places = append(places, member)
	}
	for i, item := range items {
		itemAt := at // The items of an alias have no place of their own.
		if len(places) == len(items) {
			itemAt = places[i]
		}
		if err := u.add(item, itemAt); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) result() (Contents, error) {
	switch {
	case u.foreign == 0:
		return u.contents, nil
	case len(u.contents.Documents) == 0 && len(u.contents.EncryptedFiles) == 0:
		return Contents{}, errorAt(u.foreign, "%w", errNoManifest)
	default:
		// Among manifests it is a fault, even in a folder.
		return Contents{}, errorAt(u.foreign, "%s", errNoManifest.Error())
	}
}

func checkIdentity(object *unstructured.Unstructured, at place) error {
	for _, path := range []string{"apiVersion", "kind", "metadata.name"} {
		value, _, err := unstructured.NestedString(object.Object, strings.Split(path, ".")...)
		if err != nil {
			return errorAt(lineOf(at, path), "%s must be a string; put it in quotes", path)
		}
		if value == "" {
			return errorAt(lineOf(at, path), "%s is missing", path)
		}
	}
	if _, err := schema.ParseGroupVersion(object.GetAPIVersion()); err != nil {
		return errorAt(lineOf(at, "apiVersion"), "apiVersion %.253q is not GROUP/VERSION", object.GetAPIVersion())
	}
	return nil
}

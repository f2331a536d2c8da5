package apply

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// parsedFields spares most of the parsing, since objects of one shape have the same managedFields.
var parsedFields = lru.New(32)

// fieldsOf returns the fields of an entry of managedFields, which must not be changed. An entry
// that cannot be read has none.
func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	if entry.FieldsV1 == nil {
		return fieldpath.NewSet()
	}
	encoded := string(entry.FieldsV1.GetRawBytes())
	if fields, found := parsedFields.Get(encoded); found {
		return fields.(*fieldpath.Set)
	}
	fields := fieldpath.NewSet()
	if fields.FromJSON(strings.NewReader(encoded)) != nil {
		return fieldpath.NewSet()
	}
	parsedFields.Add(encoded, fields)
	return fields
}

func pathOf(fields ...string) fieldpath.Path {
	path := make(fieldpath.Path, len(fields))
	for i, field := range fields {
		path[i] = fieldpath.FieldNameElement(field)
	}
	return path
}

// FieldSetBy reports whether one of the managers owns the field at path.
func FieldSetBy(object metav1.Object, managers []string, path ...string) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return slices.Contains(managers, entry.Manager) && fieldsOf(entry).Has(pathOf(path...))
	})
}

// WrittenOnlyBy reports whether nobody but the managers has set any of object's
// content, metadata and status aside.
func WrittenOnlyBy(object metav1.Object, managers []string) bool {
	aside := fieldpath.NewSet(pathOf("metadata"), pathOf("status"))
	return !slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return !slices.Contains(managers, entry.Manager) && !fieldsOf(entry).RecursiveDifference(aside).Empty()
	})
}

// ownership says which parts of a value we own, and which others do. A nil set
// owns nothing of the value, and an empty one owns it whole.
type ownership struct{ ours, theirs *fieldpath.Set }

func ownsWhole(set *fieldpath.Set) bool { return set != nil && set.Empty() }
func ownsParts(set *fieldpath.Set) bool { return set != nil && !set.Empty() }

func ownersOf(entries []metav1.ManagedFieldsEntry, manager string) ownership {
	owners := ownership{ours: fieldpath.NewSet(), theirs: fieldpath.NewSet()}
	for _, entry := range entries {
		switch {
		case entry.Subresource == "status":
		case entry.Manager == manager:
			owners.ours = owners.ours.Union(fieldsOf(entry))
		default:
			owners.theirs = owners.theirs.Union(fieldsOf(entry))
		}
	}
	return owners
}

func (o ownership) field(name string) ownership { return o.part(fieldpath.FieldNameElement(name)) }

func (o ownership) part(element fieldpath.PathElement) ownership {
	below := func(set *fieldpath.Set) *fieldpath.Set {
		if set == nil {
			return nil
		}
		parts, hasParts := set.Children.Get(element)
		if !hasParts && set.Members.Has(element) {
			return fieldpath.NewSet()
		}
		return parts
	}
	return ownership{ours: below(o.ours), theirs: below(o.theirs)}
}

// item returns the merge key of a list's item, and its owners. The key is nil
// for an item that nobody owns, and for the values of a set.
func (o ownership) item(item any) (value.FieldList, ownership) {
	for _, set := range []*fieldpath.Set{o.ours, o.theirs} {
		if set == nil {
			continue
		}
		for _, element := range slices.AppendSeq(slices.Collect(set.Children.All()), set.Members.All()) {
			if element.Key != nil && hasKey(item, *element.Key) {
				return *element.Key, o.part(element)
			}
		}
	}
	return nil, ownership{}
}

// hasKey allows for key fields that the server defaults, such as a port's protocol.
func hasKey(item any, key value.FieldList) bool {
	fields, _ := item.(map[string]any)
	matched := len(key) == 0
	for _, field := range key {
		if have, set := fields[field.Name]; set {
			if !value.Equals(value.NewValueInterface(have), field.Value) {
				return false
			}
			matched = true
		}
	}
	return matched
}

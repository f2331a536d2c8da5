package apply

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/internal/quantity"
)

// Drift is found without a request or a schema. A field that is still ours in
// managedFields holds what we sent, however the server has respelt, defaulted
// or mutated it. A field that is not must hold an equal value. managedFields
// also show which lists are merged by key, so that others may add to them.

func drifted(desired, live map[string]any, entries []metav1.ManagedFieldsEntry, manager string) bool {
	owners := ownersOf(entries, manager)
	for field, want := range desired {
		if field != "apiVersion" && field != "kind" && !matches(want, live[field], owners.field(field)) {
			return true
		}
	}
	return false
}

// matches reports whether the live value is still what was asked for.
func matches(want, live any, owners ownership) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		return mapMatches(want, fields, owners)
	case []any:
		items, _ := live.([]any)
		return listMatches(want, items, owners)
	default:
		return owners.ours != nil || scalarEqual(want, live)
	}
}

func mapMatches(want, live map[string]any, owners ownership) bool {
	// A map that has lost all its keys looks wholly owned too, hence the length.
	if ownsWhole(owners.ours) && !ownsParts(owners.theirs) && len(live) > 0 {
		return true
	}
	if owners.ours == nil && ownsWhole(owners.theirs) && len(live) > len(want) {
		return false // an atomic map, such as a selector, has gained a key
	}
	for field, value := range want {
		if !matches(value, live[field], owners.field(field)) {
			return false
		}
	}
	return true
}

func listMatches(want, live []any, owners ownership) bool {
	if ownsWhole(owners.ours) && !ownsParts(owners.theirs) && len(live) > 0 {
		return true
	}
	if !ownsParts(owners.ours) && !ownsParts(owners.theirs) {
		return slices.EqualFunc(want, live, func(w, l any) bool { return matches(w, l, ownership{}) })
	}
	for _, item := range want {
		key, itemOwners := owners.item(item)
		found := slices.ContainsFunc(live, func(candidate any) bool {
			return hasKey(candidate, key) && matches(item, candidate, itemOwners)
		})
		if !found {
			return false
		}
	}
	return true
}

func scalarEqual(want, live any) bool {
	if want == nil {
		return true
	}
	if live == nil {
		return reflect.ValueOf(want).IsZero() // the server does not store most zero values
	}
	if reflect.DeepEqual(asFloat(want), asFloat(live)) {
		return true
	}
	if quantity.Check(asString(want)) != nil || quantity.Check(asString(live)) != nil {
		return false
	}
	a, aErr := resource.ParseQuantity(asString(want))
	b, bErr := resource.ParseQuantity(asString(live))
	return aErr == nil && bErr == nil && a.Cmp(b) == 0 && b.String() == live
}

func asFloat(value any) any {
	if integer, ok := value.(int64); ok {
		return float64(integer)
	}
	return value
}

func asString(value any) string {
	text, _ := value.(string)
	return text
}

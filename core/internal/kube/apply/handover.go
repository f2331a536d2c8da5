package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// replacement is an operation of a JSON patch.
type replacement struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func replace(value any, path ...string) replacement {
	return replacement{Op: "replace", Path: "/" + strings.Join(path, "/"), Value: value}
}

// takeFields prepares live for an apply, which removes only what is ours.
func (e *Engine) takeFields(ctx context.Context, desired Desired, marked, live client.Object) error {
	var patch []replacement
	if mayRemoveFields(desired, marked, live) {
		entries, err := e.handOver(desired, live)
		if err != nil {
			return err
		}
		if !reflect.DeepEqual(entries, live.GetManagedFields()) {
			patch = append(patch, replace(entries, "metadata", "managedFields"))
		}
	}
	if len(desired.ExactLists) > 0 {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
		if err != nil {
			return err
		}
		patch = append(patch, exactListsPatch(desired, content, live)...)
	}
	if len(patch) == 0 {
		return nil
	}
	data, err := json.Marshal(append(patch, replace(live.GetResourceVersion(), "metadata", "resourceVersion")))
	if err != nil {
		return err
	}
	return e.client.Patch(ctx, clone(live), client.RawPatch(types.JSONPatchType, data))
}

// mayRemoveFields is false for a plain repair, which sends the same fields as the last
// write. That needs no hand-over, and so takes one request.
func mayRemoveFields(desired Desired, marked, live client.Object) bool {
	marks := live.GetLabels()
	return marks[v1alpha1.LabelHash] != marked.GetLabels()[v1alpha1.LabelHash] ||
		marks[v1alpha1.LabelRolloutHeld] != "" || hasFormerManager(desired, live)
}

func hasFormerManager(desired Desired, live client.Object) bool {
	return len(desired.FormerManagers) > 0 &&
		slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Subresource == "" && slices.Contains(desired.FormerManagers, entry.Manager)
		})
}

// handOver returns live's managedFields, with the fields that we own from a create
// and those of a predecessor, moved to our apply manager.
func (i Instance) handOver(desired Desired, live client.Object) ([]metav1.ManagedFieldsEntry, error) {
	upgraded := &metav1.PartialObjectMetadata{
		ObjectMeta: metav1.ObjectMeta{ManagedFields: clone(live).GetManagedFields()},
	}
	managers := sets.New(desired.FormerManagers...).Insert(i.FieldManager())
	if live.GetLabels()[v1alpha1.LabelRolloutHeld] != "" {
		managers.Insert(i.PatchManager()) // So that the apply removes the marks of the hold.
	}
	if err := csaupgrade.UpgradeManagedFields(upgraded, managers, i.FieldManager()); err != nil {
		return nil, fmt.Errorf("read managedFields: %w", err)
	}
	if !hasFormerManager(desired, live) || !annotationsRaiseGeneration(desired.Object) {
		return upgraded.ManagedFields, nil
	}
	// A predecessor's annotations are left to nobody, so that they stay.
	annotations := fieldpath.NewSet(pathOf("metadata", "annotations"))
	for n, entry := range upgraded.ManagedFields {
		if entry.Manager != i.FieldManager() {
			continue
		}
		encoded, err := fieldsOf(entry).RecursiveDifference(annotations).ToJSON()
		if err != nil {
			return nil, err
		}
		upgraded.ManagedFields[n].FieldsV1 = metav1.NewFieldsV1(string(encoded))
	}
	return upgraded.ManagedFields, nil
}

func annotationsRaiseGeneration(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Deployment" && object.GroupVersionKind().Group == "apps"
}

// exactListsPatch drops from each exact list the entries that are not desired.
func exactListsPatch(desired Desired, content map[string]any, live client.Object) []replacement {
	var patch []replacement
	for _, dotted := range desired.ExactLists {
		path, owners := strings.Split(dotted, "."), ownersOf(live.GetManagedFields(), "")
		for _, field := range path {
			owners = owners.field(field)
		}
		wanted, _, _ := unstructured.NestedSlice(desired.Object.Object, path...)
		present, _, _ := unstructured.NestedSlice(content, path...)
		kept := slices.DeleteFunc(slices.Clone(present), func(item any) bool {
			key, _ := owners.item(item)
			return !slices.ContainsFunc(wanted, func(want any) bool {
				return hasKey(want, key) && (key != nil || matches(want, item, ownership{}))
			})
		})
		if len(kept) == len(present) {
			continue
		}
		if len(kept) == 0 {
			kept = wanted // The server may refuse an empty list.
		}
		patch = append(patch, replace(kept, path...))
	}
	return patch
}

// carryMetadata gives a recreated object the labels and annotations that others
// had put on the old one. They are patched in, or an apply would drop them.
func (e *Engine) carryMetadata(ctx context.Context, old client.Object, made *unstructured.Unstructured) error {
	theirs := ownersOf(old.GetManagedFields(), e.FieldManager()).theirs
	merge := func(field string, before, now map[string]string) map[string]string {
		before = maps.Clone(before)
		maps.DeleteFunc(before, func(key, _ string) bool {
			return !theirs.Has(pathOf("metadata", field, key)) || isMark(key)
		})
		return labels.Merge(before, now)
	}
	base := made.DeepCopy()
	made.SetLabels(merge("labels", old.GetLabels(), base.GetLabels()))
	made.SetAnnotations(merge("annotations", old.GetAnnotations(), base.GetAnnotations()))
	if maps.Equal(made.GetLabels(), base.GetLabels()) && maps.Equal(made.GetAnnotations(), base.GetAnnotations()) {
		return nil
	}
	return e.client.Patch(ctx, made, client.MergeFrom(base), client.FieldOwner(e.PatchManager()))
}

// Package apply makes the cluster's objects what they should be, with as few
// requests as can be. [Instance.Diff] decides, and is pure. [Engine] writes.
package apply

import (
	"encoding/json"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// Desired is an object as it should be, without marks.
type Desired struct {
	Object *unstructured.Unstructured
	Owner  Owner
	// Adopt allows taking over an object that has no marks, unless it has a
	// controller that Object does not name.
	Adopt bool
	// Proven says that the live object is the owner's, whatever its marks say.
	Proven bool
	// FormerManagers hand their fields to Orlop at the first write.
	FormerManagers []string
	// Recreate allows deleting the object when an immutable field must change.
	Recreate bool
	// ExactLists are dotted paths of keyed lists in which others' entries go.
	ExactLists []string

	// typed is Object in its Go type, if it was made from that. A create then converts nothing.
	typed client.Object
}

// DesiredFrom takes an object of a built-in kind, with its kind set. Neither that nor
// the result's Object may be changed afterwards.
func DesiredFrom(typed client.Object, owner Owner) Desired {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	utilruntime.Must(err) // Only a type can be at fault, and these are Kubernetes' own.
	delete(content, "status")
	return Desired{Object: &unstructured.Unstructured{Object: content}, Owner: owner, typed: typed}
}

// Action is what it takes to make an object as desired.
type Action string

// The actions.
const (
	None   Action = "unchanged"
	Create Action = "create"
	// Update follows a change of the desired state.
	Update Action = "update"
	// Repair undoes someone else's change.
	Repair Action = "repair"
	Adopt  Action = "adopt"
)

// Mark returns a copy of the desired object with the instance's marks.
func (i Instance) Mark(desired Desired) (*unstructured.Unstructured, error) {
	marked, err := i.markShallow(desired)
	if err != nil {
		return nil, err
	}
	return marked.DeepCopy(), nil
}

// markShallow copies only the metadata's top level. The rest is shared with the desired object.
func (i Instance) markShallow(desired Desired) (*unstructured.Unstructured, error) {
	marked := &unstructured.Unstructured{Object: maps.Clone(desired.Object.Object)}
	if metadata, ok := marked.Object["metadata"].(map[string]any); ok {
		marked.Object["metadata"] = maps.Clone(metadata)
	}
	marks := labels.Merge(marked.GetLabels(),
		labels.Set{v1alpha1.LabelManagedBy: i.Name(), v1alpha1.LabelOwner: desired.Owner.Hash()})
	if i != "" {
		marks[v1alpha1.LabelInstance] = string(i)
	}
	marked.SetLabels(marks)
	if !annotationsRaiseGeneration(marked) {
		owner := labels.Set{v1alpha1.AnnotationOwner: desired.Owner.String()}
		marked.SetAnnotations(labels.Merge(marked.GetAnnotations(), owner))
	}
	encoded, err := json.Marshal(marked.Object)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", Describe(marked), err)
	}
	return marked, unstructured.SetNestedField(marked.Object, Hash(encoded), "metadata", "labels", v1alpha1.LabelHash)
}

// Diff says what live needs, and returns the object to send, which shares its content with
// the desired one. Pass nil for an absent object. The error is a [status.Problem] if live
// may not be written.
func (i Instance) Diff(desired Desired, live client.Object) (Action, *unstructured.Unstructured, error) {
	marked, err := i.markShallow(desired)
	if err != nil || live == nil {
		return Create, marked, err
	}
	action, err := i.action(desired, marked, live)
	if err == nil && action != None && Paused(live) {
		err = status.Paused(Describe(marked))
	}
	return action, marked, err
}

func (i Instance) action(desired Desired, marked *unstructured.Unstructured, live client.Object) (Action, error) {
	if !i.Owns(desired.Owner, live) {
		// Someone who strips the labels does not make the object someone else's.
		if owner, _ := OwnerOf(live); desired.Proven || owner == desired.Owner && !i.foreign(live) {
			return Repair, nil
		}
		return Adopt, i.CheckAdoption(desired, live)
	}
	if live.GetLabels()[v1alpha1.LabelHash] != marked.GetLabels()[v1alpha1.LabelHash] {
		return Update, nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
	if err != nil {
		return None, fmt.Errorf("read %s: %w", Describe(marked), err)
	}
	if drifted(marked.Object, content, live.GetManagedFields(), i.FieldManager()) ||
		exactListsPatch(desired, content, live) != nil {
		return Repair, nil
	}
	return None, nil
}

func (i Instance) foreign(live client.Object) bool {
	manager := live.GetLabels()[v1alpha1.LabelManagedBy]
	return manager != "" && manager != i.Name()
}

// CheckAdoption says why live, which lacks the owner's marks, may not be taken over.
func (i Instance) CheckAdoption(desired Desired, live client.Object) error {
	conflict := func(format string, args ...any) error {
		return status.Failedf(v1alpha1.ReasonConflict, "%s %s", Describe(desired.Object), fmt.Sprintf(format, args...))
	}
	if i.foreign(live) {
		return conflict("belongs to Orlop instance %q; choose another name", live.GetLabels()[v1alpha1.LabelManagedBy])
	}
	if owner, marked := OwnerOf(live); marked {
		return conflict("belongs to %s; choose another name, or delete or release that owner", owner)
	}
	if holder := metav1.GetControllerOfNoCopy(live); holder != nil && !hasOwner(desired.Object, holder) {
		return conflict("is controlled by %s %s; choose another name, or remove that owner reference",
			holder.Kind, holder.Name)
	}
	if owner := live.GetLabels()[v1alpha1.LabelOwner]; owner != "" && owner != desired.Owner.Hash() {
		return conflict("belongs to another of Orlop's owners; choose another name, or delete or release that owner")
	}
	if !desired.Adopt {
		return conflict("exists and is not Orlop's; choose another name, or remove it")
	}
	return nil
}

func hasOwner(object metav1.Object, holder *metav1.OwnerReference) bool {
	for _, reference := range object.GetOwnerReferences() {
		if reference.UID == holder.UID {
			return true
		}
	}
	return false
}

// Describe names an object for people.
func Describe(object client.Object) string {
	name := object.GetName()
	if namespace := object.GetNamespace(); namespace != "" {
		name = namespace + "/" + name
	}
	return kindOf(object) + " " + name
}

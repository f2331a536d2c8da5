package changes

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// A link is a shared or a linked object. It has several owners, so it cannot carry one
// source's labels. To find its links again, the source lists them in an annotation
// before it writes to them.

// IsLink reports whether object is shared or linked.
func IsLink(object rendering.Object) bool {
	return object.Ownership == provider.OwnershipShared || object.Ownership == provider.OwnershipLinked
}

func linkName(object rendering.Object) string {
	ref := object.Ref()
	return strings.Join([]string{string(object.Ownership), ref.Kind.String(), ref.Namespace, ref.Name}, "/")
}

// Links returns the value of the links annotation for steps. A link stays
// listed until the source's owner reference is off it.
func Links(steps []Step) string {
	var names []string
	for _, step := range steps {
		if IsLink(step.Object) && (!step.Leaving || step.Action != apply.None || step.Err != nil) {
			names = append(names, linkName(step.Object))
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// droppedLinks returns, as absent, the recorded links that are not among objects.
func (s Source) droppedLinks(objects []rendering.Object) []rendering.Object {
	var dropped []rendering.Object
	for name := range strings.FieldsSeq(s.Object.GetAnnotations()[v1alpha1.AnnotationLinks]) {
		link, ok := s.parseLink(name)
		isLink := func(object rendering.Object) bool { return object.Ref() == link.Ref() }
		if ok && !slices.ContainsFunc(objects, isLink) {
			dropped = append(dropped, link)
		}
	}
	return dropped
}

func (s Source) parseLink(name string) (rendering.Object, bool) {
	parts := strings.Split(name, "/")
	if len(parts) != 4 || parts[3] == "" || s.Object.GetNamespace() != "" && parts[2] != s.Object.GetNamespace() {
		return rendering.Object{}, false
	}
	kind, known := rendering.Find(rendering.Readable(s.Provider.Description), schema.ParseGroupKind(parts[1]))
	link := nameOnly(kind, parts[2], parts[3])
	link.Ownership, link.Absent = provider.Ownership(parts[0]), true
	link.WithRollout = true // Held pods may still use it.
	return link, known && IsLink(link)
}

// Link returns the step for a shared or linked object. live may be nil.
func (s Source) Link(object rendering.Object, live *unstructured.Unstructured) Step {
	step := Step{Object: object, Live: live, Action: apply.None, Leaving: object.Absent || s.Deleting()}
	shared := object.Ownership == provider.OwnershipShared
	if live == nil {
		if object.Stated() && !step.Leaving {
			step.Action = apply.Create
			step.Merged = &unstructured.Unstructured{Object: mergeFields(nil, object.Desired.Object)}
			s.AddReference(step.Merged)
		}
		return step
	}
	// Someone else's object gets no owner reference, or it would be garbage collected with the source.
	foreign := shared && !s.sharedBySources(live)
	if foreign && object.Stated() && !object.Adopt {
		if !step.Leaving {
			step.Err = status.Waitingf(v1alpha1.ReasonConflict,
				"%s exists and is not Orlop's; choose another name, or remove it", object.Ref())
		}
		return step
	}
	step.Merged = withOwnMetadata(live)
	if object.Stated() {
		step.Merged.Object = mergeFields(step.Merged.Object, object.Desired.Object)
	}
	if step.Leaving {
		s.dropReference(step.Merged)
	} else if !foreign && !object.Keep {
		s.AddReference(step.Merged)
	}
	switch {
	case shared && step.Leaving && !object.Release && s.wasLastOwner(live):
		step.Action, step.Err = Prune, unlessPaused(live)
	case !reflect.DeepEqual(step.Merged.Object, live.Object):
		step.Action, step.Err = Merge, unlessPaused(live)
	}
	return step
}

func (s Source) sharedBySources(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(referencesOf(live), func(reference any) bool {
		owner := schema.FromAPIVersionAndKind(fieldOf(reference, "apiVersion"), "")
		return rendering.IsSourceGroup(s.Provider.Description, owner.Group)
	})
}

func (s Source) wasLastOwner(live *unstructured.Unstructured) bool {
	managers := []string{s.Instance.FieldManager(), s.Instance.PatchManager()}
	for _, kind := range s.Provider.Sources {
		managers = append(managers, kind.FormerManagers...)
	}
	return len(referencesOf(live)) == 1 && s.isOwnerOf(live) && apply.WrittenOnlyBy(live, managers) &&
		!slices.Contains(s.Object.GetFinalizers(), metav1.FinalizerOrphanDependents)
}

// BecomesOwner reports whether a link's step makes the source an owner of a live object.
func (s Source) BecomesOwner(step Step) bool {
	return step.Action == Merge && !s.isOwnerOf(step.Live) && s.isOwnerOf(step.Merged)
}

// withOwnMetadata returns a shallow copy of object, in which fields of metadata can be replaced.
func withOwnMetadata(object *unstructured.Unstructured) *unstructured.Unstructured {
	content := maps.Clone(object.Object)
	metadata, _ := content["metadata"].(map[string]any)
	content["metadata"] = maps.Clone(metadata)
	return &unstructured.Unstructured{Object: content}
}

// mergeFields returns target with a JSON merge patch applied, and leaves target as it is.
// It adds no empty map, which a server would not store.
func mergeFields(target, patch map[string]any) map[string]any {
	target = maps.Clone(target)
	if target == nil {
		target = map[string]any{}
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(target, key)
		case map[string]any:
			existing, _ := target[key].(map[string]any)
			if merged := mergeFields(existing, value); len(merged) > 0 || existing != nil {
				target[key] = merged
			}
		default:
			target[key] = runtime.DeepCopyJSONValue(value)
		}
	}
	return target
}

package preview

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/internal/source/workload"
)

// Change is what would happen to one object.
type Change struct {
	Action Action
	// Kind is also "Volume", for one at Backend, or "Host", for one named ARRAY/HOST.
	Kind, Namespace, Name string
	Backend               string
	Reason                string
	// Object and Owner, the source or Share behind it, are like "Secret shop/tls".
	// Owner is empty for a change that the files themselves make.
	Object, Owner string
	// Held says that it waits for an approval, and AfterPods that it waits for pods to stop.
	Held, AfterPods bool
	// Diff is the hunks of a unified diff of the object as YAML. It leaves out
	// Orlop's marks, and masks the values of Secrets. For a host on an array it is
	// a few lines in the same form. A pod or a volume has none.
	Diff    string
	Effects []Effect
}

// Action is a kind of [Change].
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	// Adopt takes over an existing object, which keeps its UID.
	Adopt Action = "adopt"
	// Replace deletes an object and makes it again.
	Replace Action = "replace"
	Delete  Action = "delete"
	// Release lets go of an object, and leaves it as it is.
	Release Action = "release"
)

// Effect is something about a change that deserves a look before it is made.
type Effect struct {
	Kind   EffectKind
	Detail string
}

// EffectKind is a kind of [Effect].
type EffectKind string

// The kinds of effect.
const (
	Restarts  EffectKind = "restarts pods"
	Withdraws EffectKind = "withdraws access"
	Grants    EffectKind = "grants new access"
	Overlaps  EffectKind = "shares a volume with another tenant"
	Held      EffectKind = "would be held"
	// Moves is for a claim that keeps its name, and not its data.
	Moves       EffectKind = "leads to other data"
	DeletesData EffectKind = "deletes data"
)

// write is the sum of the planned writes to one object. before and after are nil where it is absent.
type write struct {
	// owner is zero if applying the files makes the write, and not a controller.
	ref, owner      rendering.Ref
	action          Action
	reason          string
	held, afterPods bool
	before, after   *unstructured.Unstructured
	effects         []Effect
}

// record plans a write. One that follows another to the same object extends it.
func (s *session) record(owner rendering.Ref, action Action, before, after *unstructured.Unstructured) *write {
	ref := rendering.RefOf(either(after, before))
	w, repeated := s.writes.get(ref)
	switch {
	case !repeated:
		w = &write{ref: ref, owner: owner, action: action, before: before, after: after}
		s.writes.put(ref, w)
	// Shares are reported by name, so the one that frees a name may come after the one that takes it.
	case w.action == Create && action == Delete && before.GetResourceVersion() != "":
		w.action, w.before = Replace, before
	// Likewise, the one that releases an object or hands it over may come after the one that gets it.
	case w.action == Adopt && action == Release, action == Update && reflect.DeepEqual(w.before, after):
		w.before = before
	case after == nil:
		w.action, w.after = Delete, nil
	case w.action == Delete:
		w.owner, w.action, w.after = owner, Replace, after
	case w.action == Release, w.action == Update && action == Replace:
		w.owner, w.action, w.after = owner, action, after
	default:
		w.after = after
	}
	return w
}

func (w *write) affect(kind EffectKind, detail string) {
	if effect := (Effect{kind, detail}); !slices.Contains(w.effects, effect) {
		w.effects, w.held = append(w.effects, effect), w.held || kind == Held
	}
}

func (w *write) byFiles() bool { return w.owner == rendering.Ref{} }

func (w *write) change() (Change, error) {
	ref := w.ref
	before, after := w.comparable(w.before), w.comparable(w.after)
	if ref.Kind == rendering.GVK(rendering.Secrets).GroupKind() {
		mask(before, after)
	}
	var texts [2]string
	for i, content := range []map[string]any{before, after} {
		if content == nil {
			continue
		}
		text, err := yaml.Marshal(content)
		if err != nil {
			return Change{}, fmt.Errorf("encode %s: %w", ref, err)
		}
		texts[i] = string(text)
	}
	diff := udiff.Unified("", "", texts[0], texts[1])
	if start := strings.Index(diff, "@@"); start > 0 {
		diff = diff[start:]
	}
	change := Change{
		Action: w.action, Kind: ref.Kind.Kind, Namespace: ref.Namespace, Name: ref.Name, Reason: w.reason,
		Object: ref.String(), Held: w.held, AfterPods: w.afterPods, Diff: diff, Effects: w.effects,
	}
	if !w.byFiles() {
		change.Owner = w.owner.String()
	}
	return change, nil
}

// comparable removes the fields that would only be noise in a diff.
func (w *write) comparable(object *unstructured.Unstructured) map[string]any {
	if object == nil {
		return nil
	}
	object = withoutServerFields(object)
	if !w.byFiles() { // A file may set a mark that asks for something, such as a release.
		apply.Unmark(object)
	}
	for _, annotation := range []string{corev1.LastAppliedConfigAnnotation, appsv1.DeprecatedTemplateGeneration} {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", annotation)
	}
	for _, field := range []string{"labels", "annotations"} {
		if values, _, _ := unstructured.NestedMap(object.Object, "metadata", field); len(values) == 0 {
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
	}
	if w.before != nil && w.after != nil {
		workload.Default(object)
		keepAllocations(object, w.before)
	}
	return object.Object
}

// keepAllocations copies the addresses that the API server chose for a Service, since an apply
// does not remove them.
func keepAllocations(object, live *unstructured.Unstructured) {
	spec, _ := object.Object["spec"].(map[string]any)
	for _, field := range []string{"clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"} {
		if value, has, _ := unstructured.NestedFieldCopy(live.Object, "spec", field); has && spec != nil &&
			spec[field] == nil && object.GetKind() == "Service" {
			spec[field] = value
		}
	}
}

// mask hides two Secrets' values, and shows only whether they differ.
func mask(before, after map[string]any) {
	for _, field := range []string{"data", "stringData"} {
		old, _ := before[field].(map[string]any)
		now, _ := after[field].(map[string]any)
		changed := map[string]bool{}
		for key := range old {
			changed[key] = now[key] != nil && !reflect.DeepEqual(old[key], now[key])
			old[key] = "(masked)"
		}
		for key := range now {
			if now[key] = "(masked)"; changed[key] {
				now[key] = "(masked, changed)"
			}
		}
	}
}

// withoutServerFields returns a copy of object as a person would write it.
func withoutServerFields(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	rendering.DropServerFields(object)
	unstructured.RemoveNestedField(object.Object, "spec", "template", "metadata", "creationTimestamp")
	references, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "ownerReferences")
	items, _ := references.([]any)
	for _, item := range items {
		// An owner that is not in a cluster yet has none.
		if reference, ok := item.(map[string]any); ok && reference["uid"] == "" {
			delete(reference, "uid")
		}
	}
	return object
}

func either(a, b *unstructured.Unstructured) *unstructured.Unstructured {
	if a != nil {
		return a
	}
	return b
}

func runsPods(object *unstructured.Unstructured) bool { return len(workload.Images(object)) > 0 }

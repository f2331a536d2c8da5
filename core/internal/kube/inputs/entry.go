package inputs

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"weak"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/orlop-storage/orlop/core/provider"
)

// Entry is one version of a watched object. Reading its name, version or labels
// never decodes it.
type Entry struct {
	name types.NamespacedName
	// object is set unless the query is [Query.Compact].
	object *unstructured.Unstructured

	// The rest is for a compact query.
	query *Query
	json  []byte
	mu    sync.Mutex
	// decoded is reused until the garbage collector takes it.
	decoded weak.Pointer[unstructured.Unstructured]
}

// newEntry takes an item of a listing or a watch event.
func newEntry(query *Query, item any) (*Entry, error) {
	var content map[string]any
	var err error
	switch raw, isRaw := item.(*rawObject); {
	case isRaw && query.Compact:
		return &Entry{name: raw.key(), query: query, json: raw.json}, nil
	case isRaw:
		err = json.Unmarshal(raw.json, &content)
	default:
		content, err = runtime.DefaultUnstructuredConverter.ToUnstructured(item)
	}
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", query, err)
	}
	object := query.trim(content)
	return &Entry{
		name: types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}, object: object,
	}, nil
}

// Name returns the object's namespace and name.
func (e *Entry) Name() types.NamespacedName { return e.name }

// Label returns the value of one of the object's labels. A nil entry has none.
func (e *Entry) Label(key string) string {
	switch {
	case e == nil:
		return ""
	case e.object != nil:
		return e.object.GetLabels()[key]
	default:
		return strings.Clone(gjson.GetBytes(e.json, "metadata.labels."+gjson.Escape(key)).Str)
	}
}

// Object returns the object, which is shared and must not be changed. A nil entry has none.
func (e *Entry) Object() (*unstructured.Unstructured, error) {
	if e == nil {
		return nil, nil
	}
	if e.object != nil {
		return e.object, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if object := e.decoded.Value(); object != nil {
		return object, nil
	}
	var content map[string]any
	if err := json.Unmarshal(e.json, &content); err != nil {
		return nil, fmt.Errorf("decode %s %s: %w", e.query.Kind.Kind, e.name.Name, err)
	}
	object := e.query.trim(content)
	e.decoded = weak.Make(object)
	return object, nil
}

// equal reports whether a reader would see no difference.
func (e *Entry) equal(other *Entry) bool {
	if e.object != nil {
		return reflect.DeepEqual(e.object.Object, other.object.Object)
	}
	// The JSON itself differs between a listing and a watch.
	const version = "metadata.[uid,resourceVersion]"
	return gjson.GetBytes(e.json, version).Raw == gjson.GetBytes(other.json, version).Raw
}

// trim returns the object with only the parts that the query asks for.
func (q *Query) trim(content map[string]any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: content}
	switch {
	case q.Form == provider.FormCount || q.Fields != "":
		namespace, name := object.GetNamespace(), object.GetName()
		object.Object = nil
		object.SetNamespace(namespace)
		object.SetName(name)
		for field := range strings.FieldsSeq(q.Fields) {
			path := strings.Split(field, ".")
			if value, found, _ := unstructured.NestedFieldNoCopy(content, path...); found {
				_ = unstructured.SetNestedField(object.Object, value, path...) // Its parents are maps or absent.
			}
		}
	case q.Form == provider.FormMetadata:
		object.SetResourceVersion("") // It changes with the parts that were not asked for.
	}
	object.SetGroupVersionKind(q.Kind)
	if !q.ManagedFields {
		object.SetManagedFields(nil)
	}
	// kubectl's annotation repeats the whole object, a Secret's data included.
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return object
}

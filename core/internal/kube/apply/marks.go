package apply

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// Instance is the name of an Orlop instance. The default one's is empty.
type Instance string

// DefaultName stands for the default instance where a name is needed.
const DefaultName = "orlop"

// Name is the value of the managed-by label.
func (i Instance) Name() string {
	if i == "" {
		return DefaultName
	}
	return string(i)
}

// FieldManager is the name under which the instance writes.
func (i Instance) FieldManager() string {
	if i == "" {
		return DefaultName
	}
	return DefaultName + "-" + string(i)
}

// PatchManager is the name under which the instance makes the edits that are no
// part of a desired state, such as finalizers, which an apply must not remove.
func (i Instance) PatchManager() string { return i.FieldManager() + ".patch" }

// Managed selects the objects that the instance has made or adopted.
func (i Instance) Managed() labels.Selector {
	return labels.SelectorFromSet(labels.Set{v1alpha1.LabelManagedBy: i.Name()})
}

// Served selects the owners, such as Shares, that the instance is to serve.
func (i Instance) Served() labels.Selector {
	if i != "" {
		return labels.SelectorFromSet(labels.Set{v1alpha1.LabelInstance: string(i)})
	}
	// The key is a constant and valid.
	unassigned, _ := labels.NewRequirement(v1alpha1.LabelInstance, selection.DoesNotExist, nil)
	return labels.NewSelector().Add(*unassigned)
}

// Owns reports whether object carries the marks of this instance and owner.
func (i Instance) Owns(owner Owner, object metav1.Object) bool {
	marks := object.GetLabels()
	return marks[v1alpha1.LabelManagedBy] == i.Name() && marks[v1alpha1.LabelOwner] == owner.Hash()
}

// JustCreated reports whether nobody has written object since the instance's create.
func (i Instance) JustCreated(object metav1.Object) bool {
	entries := object.GetManagedFields()
	return len(entries) == 1 && entries[0].Manager == i.FieldManager() &&
		entries[0].Operation == metav1.ManagedFieldsOperationUpdate
}

// Owner is what an object is managed for. It is a name and not a UID, so that
// marks can be worked out offline and hold after a cluster is restored.
type Owner struct {
	Kind      schema.GroupKind
	Namespace string
	Name      string
}

func (o Owner) String() string {
	if o.Namespace == "" {
		return o.Kind.String() + "/" + o.Name
	}
	return o.Kind.String() + "/" + o.Namespace + "/" + o.Name
}

// Hash is the value of the owner label.
func (o Owner) Hash() string { return Hash([]byte(o.String())) }

// OwnerOf returns the owner that object's marks name.
func OwnerOf(object metav1.Object) (Owner, bool) {
	switch parts := strings.Split(object.GetAnnotations()[v1alpha1.AnnotationOwner], "/"); len(parts) {
	case 2:
		return Owner{Kind: schema.ParseGroupKind(parts[0]), Name: parts[1]}, true
	case 3:
		return Owner{Kind: schema.ParseGroupKind(parts[0]), Namespace: parts[1], Name: parts[2]}, true
	default:
		return Owner{}, false
	}
}

// Hash returns a digest of data that fits in a label.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// Paused reports whether a person has told Orlop to leave object alone.
func Paused(object metav1.Object) bool {
	value, set := object.GetAnnotations()[v1alpha1.AnnotationPaused]
	return set && !strings.EqualFold(strings.TrimSpace(value), "false")
}

// Unmark takes off object all that Orlop has put in its labels and annotations,
// and leaves what people put there.
func Unmark(object metav1.Object) {
	strip := func(marks map[string]string) map[string]string {
		for key := range marks {
			if isMark(key) {
				delete(marks, key)
			}
		}
		return marks
	}
	object.SetLabels(strip(object.GetLabels()))
	object.SetAnnotations(strip(object.GetAnnotations()))
}

func isMark(key string) bool {
	return strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") && key != v1alpha1.AnnotationPaused &&
		key != v1alpha1.LabelInstance
}

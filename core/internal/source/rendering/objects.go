package rendering

import (
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/builtin"
	"github.com/orlop-storage/orlop/core/internal/quantity"
	"github.com/orlop-storage/orlop/core/internal/source/workload"
	"github.com/orlop-storage/orlop/core/provider"
)

// Object is a rendered object that has passed the checks.
type Object struct {
	// Rendered says how to manage it. Its Object is nil: see Desired.
	provider.Rendered
	Kind    provider.Kind
	Desired *unstructured.Unstructured
	// Status is that of a report.
	Status map[string]any
}

// Ref identifies the object.
func (o Object) Ref() Ref { return RefOf(o.Desired) }

// Stated reports whether Desired has content, and is not only a name.
func (o Object) Stated() bool { return !o.Keep && !o.Absent && o.Ownership != provider.OwnershipLinked }

// Ref identifies an object, whatever version it is read in.
type Ref struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// RefOf identifies object.
func RefOf(object *unstructured.Unstructured) Ref {
	return Ref{Kind: object.GroupVersionKind().GroupKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (r Ref) String() string { return r.Kind.Kind + " " + path.Join(r.Namespace, r.Name) }

// OwnerReference returns the reference to source that the ownership calls for.
func OwnerReference(source *unstructured.Unstructured, ownership provider.Ownership) metav1.OwnerReference {
	reference := *metav1.NewControllerRef(source, source.GroupVersionKind())
	if ownership != provider.OwnershipController {
		reference.Controller, reference.BlockOwnerDeletion = nil, nil
	}
	return reference
}

// check refuses the whole answer if any part is out of bounds, since what is
// missing from an answer gets pruned.
func (s *renderSession) check(response provider.RenderResponse) (Result, error) {
	result := Result{
		Problems: response.Problems, Warnings: response.Warnings,
		HoldDeletion: response.HoldDeletion, ServeWhileHeld: response.ServeWhileHeld,
	}
	if len(response.Status) > 0 {
		if err := json.Unmarshal(response.Status, &result.Status); err != nil {
			return Result{}, s.providerBug("returned a status that is not a JSON object")
		}
	}
	if s.secret != nil {
		result.Objects = append(result.Objects, SecretObject(s.source, s.secret))
	}
	for _, rendered := range response.Objects {
		object, err := s.checkObject(rendered)
		if err != nil {
			return Result{}, err
		}
		result.Objects = append(result.Objects, object)
	}
	seen := make(map[Ref]bool, len(result.Objects))
	for _, object := range result.Objects {
		if seen[object.Ref()] {
			return Result{}, s.providerBug("returned %s twice", object.Ref())
		}
		seen[object.Ref()] = true
	}
	return result, nil
}

func (s *renderSession) checkObject(rendered provider.Rendered) (Object, error) {
	encoded, desired := rendered.Object, &unstructured.Unstructured{}
	if json.Unmarshal(encoded, &desired.Object) != nil || desired.GetAPIVersion() == "" || desired.GetName() == "" {
		return Object{}, s.providerBug("returned an object without an apiVersion, a kind and a name")
	}
	allowed := s.Description.Writes
	if rendered.Ownership == provider.OwnershipLinked {
		allowed = slices.Concat(allowed, Linkable(s.Description))
	}
	kind, declared := Find(allowed, desired.GroupVersionKind().GroupKind())
	if !declared {
		return Object{}, s.providerBug("returned the kind %s, which it did not declare",
			desired.GroupVersionKind().GroupKind())
	}
	if desired.GetAPIVersion() != kind.APIVersion && rendered.Ownership != provider.OwnershipLinked {
		return Object{}, s.providerBug("returned %s in %s, but declared %s", kind.Kind, desired.GetAPIVersion(),
			kind.APIVersion)
	}
	rendered.Object = nil
	object := Object{Rendered: rendered, Kind: kind, Desired: desired}
	if err := s.setNamespace(object); err != nil {
		return Object{}, err
	}
	if err := quantity.CheckJSON(encoded, goTypeOf(desired)); err != nil {
		return Object{}, provider.Errorf(provider.CodeInvalid, "%s: %v", object.Ref(), err)
	}
	if err := s.setOwnership(&object); err != nil {
		return Object{}, err
	}
	if s.request.Reporting {
		object.Status, _ = desired.Object["status"].(map[string]any)
	}
	DropServerFields(desired)
	workload.RewriteImages(desired, s.Mirrors.Rewrite)
	return object, nil
}

// goTypeOf returns a blank of the type that core may decode object into, or nil.
func goTypeOf(object *unstructured.Unstructured) any {
	if object.GroupVersionKind() == v1alpha1.GroupVersion.WithKind("Share") {
		return &v1alpha1.Share{}
	}
	blank, _ := builtin.Scheme().New(object.GroupVersionKind())
	return blank
}

// setNamespace defaults an object's namespace to the source's, and refuses one that it may not have.
func (s *renderSession) setNamespace(object Object) error {
	own, namespace := s.source.GetNamespace(), object.Desired.GetNamespace()
	switch {
	case object.Kind.ClusterScoped && namespace != "":
		return s.providerBug("gave a namespace to the cluster-scoped %s", object.Ref())
	case object.Kind.ClusterScoped:
	case namespace == "" && own == "":
		return s.providerBug("gave no namespace to %s", object.Ref())
	case namespace == "":
		object.Desired.SetNamespace(own)
	case own != "" && namespace != own:
		return s.providerBug("returned %s, outside its source's namespace", object.Ref())
	}
	return nil
}

var ownerships = []provider.Ownership{
	provider.OwnershipController, provider.OwnershipPlain, provider.OwnershipShared, provider.OwnershipMarked,
	provider.OwnershipLinked,
}

// setOwnership settles the ownership, and adds the owner reference that goes with it.
func (s *renderSession) setOwnership(object *Object) error {
	if !slices.Contains(ownerships, object.Ownership) {
		return s.providerBug("gave %s the unknown ownership %q", object.Ref(), object.Ownership)
	}
	// The garbage collector cannot follow a reference from a cluster-scoped object
	// into a namespace, and would delete a Share without asking the brake.
	if object.Kind.Group() == v1alpha1.GroupVersion.Group ||
		object.Kind.ClusterScoped && s.source.GetNamespace() != "" {
		if object.Ownership == provider.OwnershipLinked {
			return s.providerBug("linked %s, which cannot have this source as an owner", object.Ref())
		}
		object.Ownership = provider.OwnershipMarked
	}
	if object.Ownership == provider.OwnershipController || object.Ownership == provider.OwnershipPlain {
		object.Desired.SetOwnerReferences(append(object.Desired.GetOwnerReferences(),
			OwnerReference(s.source, object.Ownership)))
	}
	return nil
}

// DropServerFields removes what comes along when a provider starts from a live
// object or a plain API struct.
func DropServerFields(object *unstructured.Unstructured) {
	delete(object.Object, "status")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields",
	} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
}

// Package rewrite turns an archived object into one that a cluster will accept,
// under the names that a restore asks for. It is pure.
package rewrite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// Rules are one restore's choices. The zero value only strips.
type Rules struct {
	Namespaces map[string]string
	Prefix     string
	// Classes and Backends map names in the backup to the cluster's.
	Classes, Backends map[string]string
	// Restored reports whether the restore includes an object. A reference to one
	// that it does not include gets no prefix. It is needed only with a Prefix.
	Restored func(kube.Key) bool
	// ClaimNames has the names of StatefulSets' claims, whose prefix goes in twice.
	ClaimNames map[kube.Key]string

	KeepNodePorts, KeepClusterIPs bool
}

// fixedNames are kinds whose names mean something outside the object.
var fixedNames = []string{kube.CRDs, kube.APIServices, kube.PriorityClasses, "csidrivers.storage.k8s.io"}

// Namespace returns the namespace to restore into.
func (r Rules) Namespace(old string) string { return cmp.Or(r.Namespaces[old], old) }

// Backend returns the Backend that stands for one in the backup.
func (r Rules) Backend(old string) string { return cmp.Or(r.Backends[old], old) }

// Class returns the storage class that stands for one in the backup.
func (r Rules) Class(old string) string {
	return r.Target(kube.Key{Resource: kube.StorageClasses, Name: old}).Name
}

// Copies reports whether a namespace's objects get other identities than they had.
func (r Rules) Copies(namespace string) bool {
	return r.Prefix != "" || r.Namespace(namespace) != namespace
}

// Target returns the identity that an archived object gets.
func (r Rules) Target(key kube.Key) kube.Key {
	target := kube.Key{Resource: key.Resource, Namespace: r.Namespace(key.Namespace), Name: key.Name}
	switch {
	case key.Resource == kube.Namespaces:
		target.Name = r.Namespace(key.Name)
	case key.Resource == kube.StorageClasses && r.Classes[key.Name] != "":
		target.Name = r.Classes[key.Name]
	case key.Resource == kube.Backends:
		target.Name = r.Backend(key.Name)
	case r.Prefix == "" || !r.Restored(key) || slices.Contains(fixedNames, key.Resource) ||
		Own(&kube.Resource{ID: key.Resource}):
	case key.Resource == kube.ServiceAccounts && key.Name == "default":
	default:
		target.Name = cmp.Or(r.ClaimNames[key], r.Prefix+key.Name)
	}
	return target
}

// Apply returns the object to create.
func (r Rules) Apply(o kube.Object) (Fields, error) {
	f, err := decode(o.JSON, r.looksInside(o))
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", o, err)
	}
	target := r.Target(o.Key())
	strip(f, o)
	f.Set(target.Name, "metadata", "name")
	if o.Resource.Namespaced {
		f.Set(target.Namespace, "metadata", "namespace")
	}
	if rule := kindRules[o.Resource.ID]; rule != nil {
		rule(r, f, o)
	}
	if r.renames() {
		for _, ref := range kube.References(o) {
			f.edit(ref.Path, func(name string) string { return r.Target(ref.Target(o, name)).Name })
		}
	}
	if len(r.Namespaces) > 0 {
		r.mapNamespaces(f, o.Resource.ID)
	}
	return f, nil
}

func (r Rules) renames() bool { return r.Prefix != "" || len(r.Classes) > 0 }

// looksInside reports whether any rule reads or edits more of an object than its metadata.
func (r Rules) looksInside(o kube.Object) bool {
	if len(r.Namespaces) > 0 && IsRelease(o) {
		return true
	}
	if o.Resource.ID == kube.Secrets {
		return o.Text("type") == tokenType
	}
	return kindRules[o.Resource.ID] != nil || r.renames() && len(kube.References(o)) > 0 ||
		len(r.Namespaces) > 0 && namesNamespaces(o.Resource.ID)
}

func strip(f Fields, o kube.Object) {
	delete(f, "status")
	f.drop("metadata", "uid", "resourceVersion", "generation", "generateName", "selfLink", "creationTimestamp",
		"deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "ownerReferences")
	f.drop("metadata.annotations", v1alpha1.AnnotationRestoreName, v1alpha1.AnnotationRestoreUID)
	f.DropLabels(v1alpha1.LabelRestore)
	if Own(o.Resource) {
		// What Orlop rendered is restored only where its source is not.
		f.DropLabels(v1alpha1.LabelManagedBy, v1alpha1.LabelOwner, v1alpha1.LabelHash, v1alpha1.LabelTie)
		f.drop("metadata.annotations", v1alpha1.AnnotationOwner, v1alpha1.AnnotationKeepClaims)
		// An approval was for another cluster's state.
		f.drop("metadata.annotations", v1alpha1.AnnotationHeld, v1alpha1.AnnotationApproved,
			v1alpha1.AnnotationAdmitted)
	}
	for _, field := range []string{"annotations", "labels"} {
		f.each("metadata", func(metadata Fields) {
			if values, _ := metadata[field].(map[string]any); len(values) == 0 {
				delete(metadata, field)
			}
		})
	}
}

// PrependInit puts containers before a pod's own init containers. Those of the
// same names, left by an earlier restore, go.
func PrependInit(pod Fields, containers []json.RawMessage) error {
	var added []any
	for _, raw := range containers {
		var container map[string]any
		if err := utiljson.Unmarshal(raw, &container); err != nil {
			return err
		}
		pod.remove("spec", "initContainers", func(own Fields) bool {
			return own.text("name") == Fields(container).text("name")
		})
		added = append(added, container)
	}
	if len(added) > 0 {
		pod.each("spec", func(spec Fields) {
			own, _ := spec["initContainers"].([]any)
			spec["initContainers"] = append(added, own...)
		})
	}
	return nil
}

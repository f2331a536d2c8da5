// Package convert turns Kahu's and Velero's objects into Orlop's.
package convert

import (
	"cmp"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/manifest"
)

const (
	kahu   = "kahu.io"
	velero = "velero.io"
)

// Converted is what came of one document.
type Converted struct {
	From manifest.Document
	// Object is nil if there is no counterpart, or there are Faults.
	Object           client.Object
	Warnings, Faults []error
}

// converter has what one document's result needs of the others.
type converter struct {
	// namespace is where Secrets are expected.
	namespace       string
	defaultLocation string
}

// All converts documents. Backends expect their Secrets in namespace.
func All(documents []manifest.Document, namespace string) []*Converted {
	c := converter{namespace: namespace, defaultLocation: "default"}
	for _, document := range documents {
		isDefault, _, _ := unstructured.NestedBool(document.Object.Object, "spec", "default")
		if isDefault && document.Object.GetKind() == "BackupStorageLocation" {
			c.defaultLocation = document.Object.GetName()
		}
	}
	all := make([]*Converted, len(documents))
	for i, document := range documents {
		all[i] = c.convert(document)
	}
	c.addRepositories(all)
	return all
}

func (c converter) convert(document manifest.Document) *Converted {
	result, old := &Converted{From: document}, document.Object
	root := newFields(result)
	var object client.Object
	var kind string
	switch spec := root.child("spec"); old.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Group: velero, Kind: "BackupStorageLocation"}:
		kind, object = "Backend", c.veleroLocation(spec)
	case schema.GroupKind{Group: velero, Kind: "Schedule"}:
		kind, object = "Schedule", c.veleroSchedule(spec)
	case schema.GroupKind{Group: velero, Kind: "Backup"}:
		if schedule := old.GetLabels()["velero.io/schedule-name"]; schedule != "" {
			root.warnf("", "left out, since Schedule %s made it", schedule)
			return result
		}
		kind, object = "Backup", &v1alpha1.Backup{Spec: c.veleroBackup(spec)}
		spec.drop("ttl", "only a Schedule's backups expire")
	case schema.GroupKind{Group: velero, Kind: "Restore"}:
		kind, object = "Restore", veleroRestore(spec)
	case schema.GroupKind{Group: kahu, Kind: "BackupLocation"}:
		kind, object = "Backend", kahuLocation(spec)
	case schema.GroupKind{Group: kahu, Kind: "Backup"}:
		kind, object = "Backup", kahuBackup(spec)
	case schema.GroupKind{Group: kahu, Kind: "Restore"}:
		kind, object = "Restore", kahuRestore(spec)
	default:
		root.warnf("", "left out, since the kind has no counterpart%s", kindHints[old.GetKind()])
	}
	if object == nil {
		return result
	}
	if status, _ := old.Object["status"].(map[string]any); len(status) > 0 && (kind == "Backup" || kind == "Restore") {
		root.warnf("status", "it has run already, and applying the result runs it anew")
	}
	root.ignore("apiVersion", "kind", "metadata", "status")
	root.warnOfRest()
	if len(result.Faults) == 0 {
		object.GetObjectKind().SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		copyMetadata(object, old)
		result.Object = object
	}
	return result
}

var kindHints = map[string]string{
	"VolumeSnapshotLocation": "; Orlop takes CSI snapshots, by VolumeSnapshotClass",
	"Provider":               "; each BackupLocation becomes a Backend",
}

func copyMetadata(to, from metav1.Object) {
	// These are the old tool's own, or those of what deployed the object.
	stale := func(key, _ string) bool {
		domain, _, _ := strings.Cut(key, "/")
		return domain == kahu || domain == "kubectl.kubernetes.io" || domain == "meta.helm.sh" ||
			domain == velero && !strings.HasPrefix(key, "velero.io/csi-volumesnapshot-class_")
	}
	labels, annotations := from.GetLabels(), from.GetAnnotations()
	maps.DeleteFunc(labels, stale)
	maps.DeleteFunc(annotations, stale)
	to.SetName(from.GetName())
	to.SetGenerateName(from.GetGenerateName())
	to.SetLabels(labels)
	to.SetAnnotations(annotations)
}

// addRepositories gives one to each store that data is to be moved into.
func (c converter) addRepositories(all []*Converted) {
	stores := map[string]*Converted{}
	for _, result := range all {
		if backend, ok := result.Object.(*v1alpha1.Backend); ok {
			stores[backend.Name] = result
		}
	}
	for _, result := range all {
		var spec v1alpha1.BackupSpec
		switch object := result.Object.(type) {
		case *v1alpha1.Backup:
			spec = object.Spec
		case *v1alpha1.Schedule:
			spec = object.Spec.Template
		}
		if !spec.MoveSnapshotData {
			continue
		}
		store := cmp.Or(stores[spec.Backend], result)
		if backend, ok := store.Object.(*v1alpha1.Backend); !ok {
			result.warnf("", "it moves volumes' data, so Backend %s needs a repository", spec.Backend)
		} else if backend.Spec.Repository == nil {
			key := v1alpha1.SecretReference{Namespace: c.namespace, Name: backend.Name + "-key"}
			backend.Spec.Repository = &v1alpha1.Repository{KeySecretRef: key}
			store.warnf("", "it gets a repository for volumes' data; create Secret %s/%s, with the output of "+
				"age-keygen under the key identity", key.Namespace, key.Name)
		}
	}
}

func (c *Converted) warnf(field, format string, args ...any) {
	c.Warnings = append(c.Warnings, c.errorf(field, format, args...))
}

func (c *Converted) errorf(field, format string, args ...any) error {
	if field == "" {
		return c.From.Errorf(field, format, args...)
	}
	return c.From.Errorf(field, "%s: "+format, append([]any{field}, args...)...)
}

// Package csiconfig renders ceph-csi-config, the ConfigMap that tells the
// drivers of a namespace about Ceph clusters, and the kinds that feed it.
//
// Each profile renders the records of all profiles, and each mapping the
// entries of all mappings, so that they cannot undo each other's writes.
package csiconfig

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

// Name is the ConfigMap's name.
const Name = "ceph-csi-config"

// AddEmpty adds the ConfigMap without data, for a source whose pods mount it.
func AddEmpty(answer *object.Answer, namespace string) { add(answer, namespace, nil, nil) }

func add(answer *object.Answer, namespace string, data, annotations map[string]string) {
	header := object.Named(object.ConfigMap, namespace, Name)
	header.Annotations = annotations
	answer.Add(corev1.ConfigMap{TypeMeta: header.TypeMeta, ObjectMeta: header.ObjectMeta, Data: data},
		provider.Rendered{Ownership: provider.OwnershipShared, Adopt: true})
}

func readLive(in *object.Inputs, namespace string) (live corev1.ConfigMap, exists bool) {
	if found := object.Get[corev1.ConfigMap](in, object.ConfigMap, namespace, Name); found != nil {
		return *found, true
	}
	return live, false
}

// withSource returns list with the source in place of its listed copy, which
// may be older or missing.
func withSource[T any, P interface {
	*T
	metav1.Object
}](list []T, source P, deleting bool) []T {
	if deleting && source.GetDeletionTimestamp() == nil {
		source.SetDeletionTimestamp(&metav1.Time{})
	}
	i, listed := slices.BinarySearchFunc(list, source.GetName(), func(item T, name string) int {
		return strings.Compare(P(&item).GetName(), name)
	})
	if listed {
		return slices.Replace(list, i, i+1, *source)
	}
	return slices.Insert(list, i, *source)
}

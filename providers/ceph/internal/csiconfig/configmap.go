// Package csiconfig renders ceph-csi-config, the ConfigMap that tells the
// drivers of a namespace about Ceph clusters, and the kinds that feed it.
//
// Each profile renders the records of all profiles, and each mapping the
// entries of all mappings, so that they cannot undo each other's writes.
package csiconfig

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

// Name is the ConfigMap's name.
const Name = "ceph-csi-config"

const (
	recordsKey  = "config.json"
	mappingsKey = "cluster-mapping.json"
	// profilesAnnotation lists the records that came from profiles. All others
	// were written by hand, and are kept.
	profilesAnnotation = "orlop.dev/ceph-profiles"
)

// configMap is a namespace's ConfigMap, as one source finds it.
type configMap struct {
	namespace string
	live      corev1.ConfigMap
	exists    bool
	// deleting says that the source is being deleted.
	deleting bool
}

func readConfigMap(in *object.Inputs, namespace string, deleting bool) configMap {
	c := configMap{namespace: namespace, deleting: deleting}
	if live := object.Get[corev1.ConfigMap](in, object.ConfigMap, namespace, Name); live != nil {
		c.live, c.exists = *live, true
	}
	return c
}

// AddEmpty adds the ConfigMap without data, for a source whose pods mount it.
func AddEmpty(in *object.Inputs, answer *object.Answer, namespace string, deleting bool) {
	config := configMap{namespace: namespace}
	if deleting { // Only then does its content matter, and it grows with every Driver.
		config = readConfigMap(in, namespace, deleting)
	}
	config.add(answer, nil, nil)
}

func (c configMap) add(answer *object.Answer, data, annotations map[string]string) {
	if c.deleting && !c.exists {
		return
	}
	header := object.Named(object.ConfigMap, c.namespace, Name)
	header.Annotations = annotations
	answer.Add(corev1.ConfigMap{TypeMeta: header.TypeMeta, ObjectMeta: header.ObjectMeta, Data: data},
		provider.Rendered{
			Ownership: provider.OwnershipShared, Adopt: true, Release: c.deleting && c.holdsHandWritten(),
		})
}

func (c configMap) liveRecords() (records []json.RawMessage, err error) {
	if text := c.live.Data[recordsKey]; strings.TrimSpace(text) != "" {
		err = json.Unmarshal([]byte(text), &records)
	}
	return records, err
}

// formerProfiles returns the profiles that the live records were made from.
// ceph-csi-operator names them only as owners.
func (c configMap) formerProfiles() sets.Set[string] {
	if listed, ours := c.live.Annotations[profilesAnnotation]; ours {
		return sets.New(strings.Split(listed, ",")...).Delete("")
	}
	names := sets.New[string]()
	for _, ref := range c.live.OwnerReferences {
		if ref.Kind == api.ProfileKind.Kind && strings.HasPrefix(ref.APIVersion, api.Group+"/") {
			names.Insert(ref.Name)
		}
	}
	return names
}

// holdsHandWritten reports whether deleting the ConfigMap could lose someone's record.
func (c configMap) holdsHandWritten() bool {
	records, err := c.liveRecords()
	ours := c.formerProfiles()
	return err != nil || slices.ContainsFunc(records, func(raw json.RawMessage) bool {
		return !ours.Has(clusterID(raw))
	})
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

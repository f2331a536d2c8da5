package share

import (
	"hash/maphash"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// mostShared bounds each pool. A full one starts again, and common values soon return.
const mostShared = 1024

// compactor has cached PVs and PVCs share what they have in common, which is
// about half of their memory. Nothing changes an object in a cache.
type compactor struct {
	mu      sync.Mutex
	strings pool[string, string]
	fields  pool[string, *metav1.FieldsV1]
	amounts pool[string, corev1.ResourceList]
	// maps is keyed by a hash of each map's content.
	maps pool[uint64, map[string]string]
}

type pool[K comparable, V any] map[K]V

// intern returns the value that was first given for key.
func (p pool[K, V]) intern(key K, value V) V {
	if first, known := p[key]; known {
		return first
	}
	if len(p) == mostShared {
		clear(p)
	}
	p[key] = value
	return value
}

func newCompactor() *compactor {
	return &compactor{
		strings: pool[string, string]{}, fields: pool[string, *metav1.FieldsV1]{},
		amounts: pool[string, corev1.ResourceList]{}, maps: pool[uint64, map[string]string]{},
	}
}

func (c *compactor) transform(object any) (any, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch object := object.(type) {
	case *corev1.PersistentVolume:
		c.metadata(&object.ObjectMeta)
		object.Spec.Capacity = c.storage(object.Spec.Capacity)
		for i, option := range object.Spec.MountOptions {
			object.Spec.MountOptions[i] = c.text(option)
		}
		if csi := object.Spec.CSI; csi != nil {
			csi.Driver, csi.VolumeAttributes = c.text(csi.Driver), c.texts(csi.VolumeAttributes)
		}
	case *corev1.PersistentVolumeClaim:
		c.metadata(&object.ObjectMeta)
		object.Spec.Resources.Requests = c.storage(object.Spec.Resources.Requests)
		object.Status.Capacity = c.storage(object.Status.Capacity)
	}
	return object, nil
}

// internMap returns an equal map, which must not be changed.
func (c *compactor) internMap(values map[string]string) map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.texts(values)
}

func (c *compactor) metadata(object *metav1.ObjectMeta) {
	object.Labels, object.Annotations = c.texts(object.Labels), c.texts(object.Annotations)
	for i := range object.ManagedFields {
		if entry := &object.ManagedFields[i]; entry.FieldsV1 != nil {
			entry.FieldsV1 = c.fields.intern(string(entry.FieldsV1.GetRawBytes()), entry.FieldsV1)
		}
	}
}

func (c *compactor) text(value string) string { return c.strings.intern(value, value) }

func (c *compactor) texts(values map[string]string) map[string]string {
	if len(values) == 0 {
		return values
	}
	var hash uint64
	for key, value := range values {
		hash += maphash.Comparable(seed, [2]string{key, value})
	}
	if first, known := c.maps[hash]; known && maps.Equal(first, values) {
		return first
	}
	shared := make(map[string]string, len(values))
	for key, value := range values {
		shared[c.text(key)] = c.text(value)
	}
	c.maps.intern(hash, shared)
	return shared
}

func (c *compactor) storage(amounts corev1.ResourceList) corev1.ResourceList {
	amount, found := amounts[corev1.ResourceStorage]
	if !found || len(amounts) != 1 {
		return amounts
	}
	return c.amounts.intern(amount.String(), amounts)
}

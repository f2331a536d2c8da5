package share

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func volume(i int) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Labels:        map[string]string{"tenant": fmt.Sprint(i)},
			Annotations:   map[string]string{"share": fmt.Sprint(i % 2), fmt.Sprint(i % 2): "share"},
			ManagedFields: []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(fmt.Sprintf(`{"f:%d":{}}`, i%2))}},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:     corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(fmt.Sprint(1+i%3, "Gi"))},
			MountOptions: []string{"ro", fmt.Sprint("uid=", i)},
		},
	}
}

func TestCompactingSharesAndChangesNothing(t *testing.T) {
	c := newCompactor()
	volumes := make([]*corev1.PersistentVolume, 3*mostShared)
	for i := range volumes {
		volumes[i] = volume(i)
		_, err := c.transform(volumes[i])
		require.NoError(t, err)
	}
	for i := range volumes {
		require.Equal(t, volume(i), volumes[i])
	}
	assert.Same(t, volumes[0].ManagedFields[0].FieldsV1, volumes[2].ManagedFields[0].FieldsV1)
	assert.Equal(t, fmt.Sprintf("%p", volumes[0].Annotations), fmt.Sprintf("%p", volumes[2].Annotations))
	assert.LessOrEqual(t, len(c.strings), mostShared)
}

package apply

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func volumeAt(version string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "data", ResourceVersion: version}}
}

func TestNoCacheIsTrustedAfterAWriteWhoseAnswerWasLost(t *testing.T) {
	for failure, unsure := range map[error]bool{
		io.ErrUnexpectedEOF:                      true,
		apierrors.NewTimeoutError("too slow", 0): true,
		apierrors.NewForbidden(schema.GroupResource{}, "data", errors.New("no right")): false,
	} {
		writes, volume := newRecentWrites(), volumeAt("7")
		writes.noteFailure(volume, failure)
		assert.Equal(t, unsure, writes.cacheLags(idOf(volume), volume, false), failure)
		assert.Equal(t, unsure, writes.cacheLags(idOf(volume), nil, true), failure)
	}
}

func TestADeletedObjectDoesNotComeBackFromALaggingCache(t *testing.T) {
	writes, id := newRecentWrites(), idOf(volumeAt(""))
	writes.noteDeletion(volumeAt("7"))
	assert.False(t, writes.cacheLags(id, nil, true))
	assert.True(t, writes.cacheLags(id, volumeAt("7"), false))
	assert.False(t, writes.cacheLags(id, volumeAt("8"), false))
}

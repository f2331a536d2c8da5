package apply

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

// catchingUp is a cache that gets an object just after it has failed to find it.
type catchingUp struct {
	client.Reader
	then func()
}

func (c catchingUp) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	defer c.then()
	return apierrors.NewNotFound(schema.GroupResource{}, "data")
}

func TestAnObjectThatACacheGetsDuringAReadIsNotAbsent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "data"}}`)
	}))
	defer server.Close()
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("PersistentVolume"), meta.RESTScopeRoot)
	direct, err := client.New(&rest.Config{Host: server.URL}, client.Options{Mapper: mapper})
	require.NoError(t, err)
	engine, made := NewEngine("", direct), volumeAt("7")
	engine.writes.note(made)

	cache := catchingUp{then: func() { engine.NoteCached(made) }}
	found, err := engine.ReadCached(t.Context(), cache, client.ObjectKeyFromObject(made), &corev1.PersistentVolume{})
	require.NoError(t, err)
	assert.True(t, found)
	assert.Empty(t, engine.writes.writes)
}

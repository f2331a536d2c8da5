package paging_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/kube/paging"
)

var podKind = corev1.SchemeGroupVersion.WithKind("Pod")

// servePods serves pods named 0 and on, in pages. The page that starts at expired is gone.
func servePods(t *testing.T, count, expired int) (client.Reader, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		query := r.URL.Query()
		first, _ := strconv.Atoi(query.Get("continue"))
		limit, _ := strconv.Atoi(query.Get("limit"))
		if first == expired {
			w.WriteHeader(http.StatusGone)
			return
		}
		page := corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
		for n := first; n < min(first+limit, count); n++ {
			asked := map[string]string{"selector": query.Get("labelSelector")}
			page.Items = append(page.Items, corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(n), Annotations: asked},
			})
		}
		if first+limit < count {
			page.Continue = strconv.Itoa(first + limit)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(page)
	}))
	t.Cleanup(server.Close)
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(podKind, meta.RESTScopeNamespace)
	reader, err := client.New(&rest.Config{Host: server.URL, QPS: -1}, client.Options{Mapper: mapper})
	require.NoError(t, err)
	return reader, &requests
}

func TestEveryObjectIsVisitedOnceAndMayBeKept(t *testing.T) {
	untyped := &unstructured.UnstructuredList{}
	untyped.SetGroupVersionKind(podKind)
	for _, list := range []client.ObjectList{&corev1.PodList{}, untyped} {
		reader, requests := servePods(t, 1001, -1)
		var kept []client.Object
		require.NoError(t, paging.Each(t.Context(), reader, list, func(pod client.Object) error {
			kept = append(kept, pod)
			return nil
		}, client.MatchingLabels{"a": "b"}))

		require.Len(t, kept, 1001)
		for n, pod := range kept {
			require.Equal(t, strconv.Itoa(n), pod.GetName())
			require.Equal(t, "a=b", pod.GetAnnotations()["selector"])
		}
		assert.EqualValues(t, 3, requests.Load())
	}
}

func TestAnErrorEndsTheListing(t *testing.T) {
	reader, requests := servePods(t, 100, 30)
	err := paging.Each(t.Context(), reader, &corev1.PodList{}, func(client.Object) error { return nil },
		client.Limit(10))
	assert.True(t, apierrors.IsGone(err), "a list that is cut short is not a whole one: %v", err)

	requests.Store(0)
	err = paging.Each(t.Context(), reader, &corev1.PodList{}, func(client.Object) error {
		return assert.AnError
	}, client.Limit(1))
	assert.Equal(t, assert.AnError, err)
	assert.LessOrEqual(t, requests.Load(), int32(2))
}

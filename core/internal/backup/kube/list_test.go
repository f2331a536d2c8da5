package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func TestListSizesPagesInBytesAndOutlastsItsToken(t *testing.T) {
	const count, size = 60, 512 << 10
	var limits []int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		token := r.URL.Query().Get("continue")
		if token == "25" {
			w.WriteHeader(http.StatusGone)
			fmt.Fprint(w,
				`{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410,`+
					`"metadata":{"continue":"025"}}`)
			return
		}
		from, _ := strconv.Atoi(token)
		limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
		limits = append(limits, limit)
		var items []string
		for i := from; i < min(count, from+limit); i++ {
			items = append(items, fmt.Sprintf(`{"data":"%s\"]}","metadata":{"name":"%d"}}`,
				strings.Repeat("x", size), i))
		}
		next := ""
		if from+limit < count {
			next = strconv.Itoa(from + limit)
		}
		// A custom resource's list has its metadata last.
		fmt.Fprintf(w, `{"items":[%s],"metadata":{"continue":%q}}`+"\n", strings.Join(items, ","), next)
	}))
	defer server.Close()
	cluster, err := Connect(&rest.Config{Host: server.URL})
	require.NoError(t, err)

	seen := 0
	require.NoError(t, cluster.List(t.Context(), Pod, Query{}, func(o Object) error {
		assert.Equal(t, strconv.Itoa(seen), o.Name)
		seen++
		return nil
	}))
	assert.Equal(t, count, seen)
	assert.Equal(t, []int{25, 7, 7, 7, 7, 7}, limits)
}

func TestAPageThatIsCutShortIsAnError(t *testing.T) {
	for _, whole := range []string{
		`{"metadata":{},"items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}]}`,
		`{"items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}],"metadata":{"continue":"c"}}`,
	} {
		require.NoError(t, splitPage(Pod, whole).err)
		assert.Len(t, splitPage(Pod, whole).items, 2)
		for i := range len(whole) {
			assert.Error(t, splitPage(Pod, whole[:i]).err, whole[:i])
		}
	}
}

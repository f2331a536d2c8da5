package inputs

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/watch"
)

func TestAListIsSplitIntoItsItems(t *testing.T) {
	const item = `{"spec": {"metadata": {"name": "inner"}}, "metadata": {"namespace": "ns", "name": "a"}}`
	for items, count := range map[string]int{"null": 0, "[]": 0, "[" + item + "," + item + "]": 2} {
		split, err := splitList(`{"items": ` + items + `, "metadata": {"resourceVersion": "7", "continue": "more"}}`)
		require.NoError(t, err)
		list := split.(*internalversion.List)
		assert.Equal(t, "7", list.ResourceVersion)
		assert.Equal(t, "more", list.Continue)
		require.Len(t, list.Items, count)
		for _, got := range list.Items {
			assert.Equal(t, "ns/a", got.(*rawObject).key().String())
			assert.JSONEq(t, item, string(got.(*rawObject).json))
		}
	}
}

func TestWhatIsNoWholeListIsNotTakenForAnEmptyOne(t *testing.T) {
	for _, body := range []string{"", "{}", "<html>", `{"items": [{}`, `{"items": {}}`, `{"kind": "Status"}`} {
		_, err := splitList(body)
		assert.ErrorContains(t, err, "not a list", body)
	}
}

func TestWatchEventsAreDecoded(t *testing.T) {
	decoder := newEventDecoder(io.NopCloser(strings.NewReader(`
		{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "8"}}}
		{"type": "ERROR", "object": {"status": "Failure", "reason": "Expired", "code": 410}}
		{"type": "OTHER"}
		{"type": "ADDED", "object": {"meta`)))
	defer decoder.Close()

	kind, object, err := decoder.Decode()
	require.NoError(t, err)
	assert.Equal(t, watch.Bookmark, kind)
	assert.Equal(t, "8", object.(*rawObject).ResourceVersion)

	kind, object, err = decoder.Decode()
	require.NoError(t, err)
	assert.Equal(t, watch.Error, kind)
	assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject(object)))

	_, _, err = decoder.Decode()
	require.ErrorContains(t, err, `unknown type "OTHER"`)
	_, _, err = decoder.Decode()
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

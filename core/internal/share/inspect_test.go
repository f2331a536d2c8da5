package share

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

func shareOn(backend, name string) *v1alpha1.Share {
	return &v1alpha1.Share{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: v1alpha1.ShareSpec{Backend: backend},
	}
}

func TestSharesGetOneInspectionThatBeganAfterTheyAsked(t *testing.T) {
	var scheduled, woken []string
	var made int
	var failure error
	meanwhile := func() {}
	i := newInspector(func(context.Context, string) (inspection, error) {
		made++
		meanwhile()
		return inspection{edits: made}, failure
	}, func(share string) { woken = append(woken, share) })
	i.schedule = func(backend string) { scheduled = append(scheduled, backend) }
	waits := func(share *v1alpha1.Share) {
		_, err := i.take(share)
		require.ErrorIs(t, err, plan.ErrNotKnown, share.Name)
	}
	gets := func(share *v1alpha1.Share, number int) {
		found, err := i.take(share)
		require.NoError(t, err, share.Name)
		assert.Equal(t, number, found.edits, share.Name)
	}
	run := func() {
		_, err := i.run(t.Context(), "here")
		require.NoError(t, err)
	}
	a, b, late, other := shareOn("here", "a"), shareOn("here", "b"), shareOn("here", "late"), shareOn("there", "other")

	waits(a)
	waits(b)
	waits(other)
	assert.Equal(t, []string{"here", "here", "there"}, scheduled)
	meanwhile = func() { waits(late) }
	run()
	assert.ElementsMatch(t, []string{"a", "b"}, woken)
	gets(a, 1)
	gets(b, 1)
	waits(other)

	meanwhile = func() {}
	waits(a) // A second try reads again.
	run()
	gets(a, 2)
	gets(late, 2)
	run()
	assert.Equal(t, 2, made, "nobody waited for a third")

	failure = errors.New("the backend is down")
	waits(b)
	run()
	_, err := i.take(b)
	require.ErrorIs(t, err, failure)

	failure = nil
	waits(a)
	waits(b)
	run()
	for _, request := range i.requests {
		request.ended = request.ended.Add(-maxInspectionAge)
	}
	waits(a)
	run()
	gets(b, 5) // It need not go to the back of the queue to ask again.
}

package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// regranted returns a world whose tenant has had a pair, has lost it, and is granted one
// again. After a restart, only the Share's status tells of the first.
func regranted(t *testing.T, before, after string, restarted bool) *array {
	a := newArray(t, writer+", parameters: {"+before+"}")
	volume, _ := a.pair()
	known := plan.Known{}.With(a.share, volume)
	clear(a.facts.Volumes)
	clear(a.facts.Claims)
	if a.edit(writer + ", parameters: {" + after + "}"); restarted {
		a.share.Share.Status.Volumes = known.MergeInto(nil)
	} else {
		a.facts.Known = known
	}
	return a
}

func TestAVolumeKeepsItsFormatWhileItHasNoPV(t *testing.T) {
	const raw, refusal = "raw: true", "Invalid"
	for name, c := range map[string]struct {
		before, after string
		change        func(*array)
		reason        string
	}{
		"raw to ext4":     {raw, "", func(*array) {}, refusal},
		"ext4 to raw":     {"", raw, func(*array) {}, refusal},
		"ext4 to xfs":     {"", "fsType: xfs", func(*array) {}, refusal},
		"foreseen":        {raw, "", func(a *array) { a.made = plan.OrderResult{Err: plan.ErrNotKnown} }, refusal},
		"the same":        {raw, raw, func(*array) {}, v1alpha1.ReasonBinding},
		"made anew":       {raw, "", func(a *array) { a.made.ID = "id2" }, v1alpha1.ReasonBinding},
		"another backend": {raw, "", func(a *array) { a.share.BackendID = "two" }, v1alpha1.ReasonBinding},
	} {
		for _, restarted := range []bool{false, true} {
			a := regranted(t, c.before, c.after, restarted)
			c.change(a)
			assert.Equal(t, c.reason, reasonOf(a.settle().End), name)
			volume, _ := a.pair()
			assert.Equal(t, c.reason == refusal, volume == nil, name)
		}
	}
}

func TestAnOrderHasTheIDOfAVolumeThatHasNoPV(t *testing.T) {
	for _, restarted := range []bool{false, true} {
		a := regranted(t, "", "class: fast", restarted)
		order := a.plan().Order
		assert.Equal(t, "id1", order.Volume.ID)
		assert.True(t, order.Expected, "making it again is news")
		assert.Equal(t, map[string]string{"main": "id1"}, a.facts.Known.IDs(a.share))

		a.share.BackendID = "two"
		assert.Empty(t, a.plan().Order.Volume.ID)
		assert.Empty(t, a.facts.Known.IDs(a.share))
	}
}

func TestStatusListsOnlyBlockVolumesAndOnlySoMany(t *testing.T) {
	w := newWorld(t, writer)
	shared, _ := w.pair()
	assert.Empty(t, plan.Known{}.With(w.share, shared))

	a := newArray(t, writer)
	volume, _ := a.pair()
	known := plan.Known{}.With(a.share, volume)
	want := v1alpha1.KnownVolume{Name: "main", BackendID: "one", ID: "id1", FSType: "ext4"}
	outdated := v1alpha1.KnownVolume{Name: "main", BackendID: "one", ID: "id0", Block: true}
	require.Equal(t, []v1alpha1.KnownVolume{want}, known.MergeInto([]v1alpha1.KnownVolume{outdated}))

	var full []v1alpha1.KnownVolume
	for i := range 2000 {
		full = append(full, v1alpha1.KnownVolume{Name: fmt.Sprint("v", i)})
	}
	assert.Equal(t, full, known.MergeInto(full))
}

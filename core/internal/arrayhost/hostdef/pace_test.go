package hostdef

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

func TestAFullLaneHandsOnTurnsAndHoldsUpNoOther(t *testing.T) {
	var woken []string
	l := newLanes(func(key hostKey) { woken = append(woken, key.Node) })
	on := func(node, array string) hostKey { return hostKey{nodeKey{Node: node}, array} }
	for i := range laneWidth {
		require.True(t, l.enter(on(strconv.Itoa(i), "slow"), false))
	}
	assert.False(t, l.enter(on("routine", "slow"), false))
	l.leave(on("routine", "slow"))
	assert.False(t, l.enter(on("new", "slow"), true))
	assert.True(t, l.enter(on("new", "fast"), false))
	assert.Empty(t, woken)

	l.leave(on("0", "slow"))
	l.leave(on("new", "slow")) // it found nothing to do
	assert.Equal(t, []string{"new", "routine"}, woken)
}

func TestOnlyNewInputsCutAWaitShort(t *testing.T) {
	s := newSchedule()
	assert.Equal(t, time.Hour, s.done(hostKey{}, "a", time.Second, &status.Problem{RetryAfter: time.Hour}))
	wait, _ := s.until(hostKey{}, "a")
	assert.Greater(t, wait, time.Minute)
	wait, changed := s.until(hostKey{}, "b")
	assert.Zero(t, wait)
	assert.True(t, changed)
}

func TestABurstOfDeparturesIsWeighedAsOne(t *testing.T) {
	var d departureBurst
	var losses []brake.Loss
	now := time.Now()
	syncDeparted := func() time.Duration {
		now = now.Add(time.Second)
		losses = append(losses, brake.Loss{UID: types.UID(strconv.Itoa(len(losses)))})
		return d.waitForRest(losses, now)
	}
	assert.Zero(t, d.waitForRest(nil, now))
	assert.Equal(t, burstGap, syncDeparted())
	assert.Equal(t, burstGap, syncDeparted())
	assert.Zero(t, d.waitForRest(losses, now.Add(burstGap)))

	for range longestBurst / time.Second {
		require.NotZero(t, syncDeparted())
	}
	assert.Zero(t, syncDeparted(), "a trickle must not put off the decision for ever")
}

package job

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABusyLaneHoldsUpOnlyItsOwnJobs(t *testing.T) {
	limiter, woken := NewLimiter(2), []string(nil)
	limiter.Wake = func(name string) { woken = append(woken, name) }
	require.NoError(t, limiter.Take("a", "hung"))
	require.NoError(t, limiter.Take("b", "hung"))
	for _, name := range []string{"c", "d", "e", "c"} {
		require.ErrorIs(t, limiter.Take(name, "hung"), ErrQueued)
	}
	require.NoError(t, limiter.Take("x", "sound"))
	require.ErrorIs(t, limiter.Take("y", "sound"), ErrQueued)

	limiter.leave("x")
	assert.Equal(t, []string{"y"}, woken)
	require.NoError(t, limiter.Take("y", "sound"))
	limiter.leave("y")

	limiter.leave("c") // It was deleted while it waited.
	limiter.leave("a")
	assert.Equal(t, []string{"y", "d"}, woken)
	limiter.leave("d") // It was deleted once its turn had come.
	assert.Equal(t, []string{"y", "d", "e"}, woken)
}

package heap

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyASmallHeapGetsMoreRoom(t *testing.T) {
	for mebibytes, percent := range map[uint64]int{0: 400, 4: 400, 8: 200, 16: 100, 1000: 100} {
		assert.Equal(t, percent, gcPercent(mebibytes<<20), "%d MiB", mebibytes)
	}
}

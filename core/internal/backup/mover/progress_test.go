package mover

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnOlderJobShowsItsBytesLessOften(t *testing.T) {
	began := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	var pace progressPace
	assert.True(t, pace.due(Progress{}, began.Add(-time.Hour)), "its pod waits")
	var shown []int
	for second := 0; second <= 160; second += 2 {
		progress := Progress{Started: true}
		if progress.BytesDone = int64(second); second >= 130 {
			progress.Blocker = "the store is full"
		}
		if pace.due(progress, began.Add(time.Duration(second)*time.Second)) {
			shown = append(shown, second)
		}
	}
	assert.Equal(t, []int{0, 2, 4, 6, 10, 16, 24, 36, 54, 82, 112, 130, 160}, shown)
}

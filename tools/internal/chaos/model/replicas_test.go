package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARunThatEndsElsewhereIsFound(t *testing.T) {
	clean := map[string]string{"a": "1"}
	assert.NoError(t, Compare(clean, clean))
	for _, faulty := range []map[string]string{{}, {"a": "2"}, {"a": "1", "b": "1"}} {
		assert.ErrorIs(t, Compare(faulty, clean), ErrDiffers)
	}
}

func TestWritesThatGoOnAreFound(t *testing.T) {
	m := newFixture(t)
	for _, write := range []func(){func() { m.Wrote("one", "PUT") }, func() { m.WroteToBackend("mkhost") }} {
		m.Checked()
		write()
		m.Checked()
		assert.ErrorContains(t, m.Quiet(2), "writes go on")
	}
	m.Checked()
	assert.NoError(t, m.Quiet(2))
}

func TestEachLeakIsFound(t *testing.T) {
	assert.NoError(t, Leaks(Footprint{Goroutines: spareGoroutines}, Footprint{}))
	for _, used := range []Footprint{
		{Plugins: 1}, {Strays: 1}, {Files: 1},
		{Descriptors: spareDescriptors + 1}, {Goroutines: spareGoroutines + 1}, {HeapKiB: spareHeapKiB + 1},
	} {
		assert.ErrorIs(t, Leaks(used, Footprint{}), ErrLeak, "%+v", used)
	}
}

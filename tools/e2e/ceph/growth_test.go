package ceph_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Work that grows with the square of their number shows as five times the count for each.
func TestEachDriverCostsTheSameAmongMore(t *testing.T) {
	s := newSite(t)
	s.host.WaitIdle()
	made := 0
	add := func(count int) map[string]float64 {
		mark, before := s.Mark(), s.host.Metrics()
		var manifests strings.Builder
		for range count {
			made++
			manifests.WriteString(manifest("Driver", operator, fmt.Sprint("d", made, ".", rbd), ""))
		}
		for _, driver := range s.Apply(manifests.String()) {
			s.waitServed(driver)
		}
		s.host.WaitIdle()
		after := s.host.Metrics()
		each := func(metric string) float64 { return (after.Sum(metric) - before.Sum(metric)) / float64(count) }
		return map[string]float64{
			"passes": each("orlop_reconciles_total"), "plugin calls": each("orlop_plugin_calls_total"),
			"requests": float64(len(s.host.Requests(mark))) / float64(count),
		}
	}
	few, many := add(4), add(20)
	t.Log(few, many)
	for what, count := range many {
		assert.Positive(t, count, what)
		assert.LessOrEqual(t, count, 2*few[what], "%s for each Driver", what)
	}
}

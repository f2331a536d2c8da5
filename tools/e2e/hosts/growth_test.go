package hosts_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/tools/internal/arraysim"
)

// Work that grows with the square of their number shows as five times the count for each.
func TestEachNodeCostsTheSameAmongMore(t *testing.T) {
	s := newSite(t, "growth", arraysim.Options{})
	s.switchOn("")
	nodes := s.numbered(1 + 4 + 20)
	add := func(from, to int) map[string]float64 {
		mark, before, commands := s.Mark(), s.host.Metrics(), s.array.Stats().Commands
		s.addAttachedNodes(nodes[from:to]...)
		s.waitDefined(to)
		s.host.WaitIdle()
		after, count := s.host.Metrics(), float64(to-from)
		each := func(metric string) float64 { return (after.Sum(metric) - before.Sum(metric)) / count }
		return map[string]float64{
			"passes": each("orlop_reconciles_total"), "plugin calls": each("orlop_plugin_calls_total"),
			"requests":       float64(len(s.host.Requests(mark))) / count,
			"array commands": float64(s.array.Stats().Commands-commands) / count,
		}
	}
	add(0, 1) // It pays for the watches and the login.
	few, many := add(1, 5), add(5, len(nodes))
	t.Log(few, many)
	for what, count := range many {
		assert.Positive(t, count, what)
		assert.LessOrEqual(t, count, 2*few[what], "%s for each node", what)
	}
}

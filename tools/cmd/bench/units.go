package main

import "time"

// unitCosts are the readings of one program at one size. Counts are for each Driver or node.
type unitCosts struct{ took, cpu, passes, calls, requests samples }

// unitCounts adds the counts for each unit of work, whose targets are in most.
func (r *report) unitCounts(unit string, most cost, large, small, released unitCosts) {
	add := func(what, plural string, most float64, large, small, released samples) {
		r.add(what+" for each "+unit, large.median(), most, plural, map[string]samples{
			"at a tenth of the size": small, "the release": released,
		})
	}
	add("Passes", "passes", most.passes, large.passes, small.passes, released.passes)
	add("Plugin calls", "calls", most.calls, large.calls, small.calls, released.calls)
	add("API requests", "requests", most.requests, large.requests, small.requests, released.requests)
}

// cpuOnceIdle waits until the host is idle, and returns the CPU that it and its plugin had used
// by then. That leaves out what they spend on answering WaitIdle, which reads their metrics often.
func (s *site) cpuOnceIdle() (used time.Duration) {
	const interval, low, passes = 250 * time.Millisecond, 3 * time.Millisecond, "orlop_reconciles_total"
	for {
		for used = -time.Hour; s.cpu()-used > low; <-time.After(interval) {
			used = s.cpu()
		}
		before := s.host.Metrics().Sum(passes)
		s.host.WaitIdle()
		if s.host.Metrics().Sum(passes) == before {
			return used
		}
	}
}

// measureUnits adds the cost of work, which returns how long it took, to readings.
func (s *site) measureUnits(readings *unitCosts, units int, work func() time.Duration) {
	var took, cpu time.Duration
	spent := s.cost(func() {
		before := s.cpu()
		took = work()
		cpu = s.cpuOnceIdle() - before
	})
	readings.took.add(took)
	readings.cpu.add(cpu)
	readings.passes = append(readings.passes, spent.passes/float64(units))
	readings.calls = append(readings.calls, spent.calls/float64(units))
	readings.requests = append(readings.requests, spent.requests/float64(units))
}

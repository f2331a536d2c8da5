// Package chaos_test keeps changing Shares, tenants, pods, Drivers and nodes while it injects faults, and has an
// independent model judge all that happens. docs/reliability.md describes it, and `make chaos` runs its full form.
package chaos_test

import (
	"cmp"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
)

var (
	faultCount  = flag.Int("faults", 40, "how many faults to inject")
	seed        = flag.Uint64("seed", 1, "chooses the faults and the changes")
	quietChecks = flag.Int("quiet-checks", 2, "how many periodic checks must go by without a write at the end")
	heapRate    = flag.Int("heap-rate", 512<<10, "the bytes between two samples of the replicas' heap profiles")
)

const (
	// pace is the least time from one fault to the next. Most last longer, and overlap.
	pace = 250 * time.Millisecond
	// faultsPerRound is how often the faults stop, for the cluster to settle.
	faultsPerRound = 200
)

func TestChaos(t *testing.T) {
	t.Parallel()
	began := time.Now()
	s := newSite(t, "faulty", 2)
	s.populate(initialState(randomFor(0)))
	s.settle()

	injected := map[string]int{}
	var settleTimes []time.Duration
	ticker := time.NewTicker(pace)
	defer ticker.Stop()
	for i, fault := range schedule(randomFor(0), *faultCount) {
		<-ticker.C
		leader, random := s.awaitLeader(), randomFor(1+i)
		// One change is under way when the fault comes, and one meets it.
		s.changeSomething(random)
		s.trace.Printf("fault %d: %s", 1+i, fault.name)
		fault.inject(injection{s, random, leader})
		injected[fault.name]++
		leader.faultsSurvived++
		s.changeSomething(random)
		s.useClaims(random)
		if (1+i)%faultsPerRound == 0 || 1+i == *faultCount {
			s.deleteSharesWithoutClaim()
			settleTimes = append(settleTimes, s.settle().Round(time.Second))
			t.Logf("settled after fault %d", 1+i)
		}
	}

	clean := newSite(t, "clean", 1)
	clean.populate(s.desired)
	clean.settle()
	s.awaitQuiet(*quietChecks)
	s.await(func() error { return model.Compare(s.snapshot(), clean.snapshot()) })
	var used, fresh model.Footprint
	s.await(func() (err error) {
		clean.tick()
		if fresh, err = clean.footprint(); err == nil {
			used, err = s.footprint()
		}
		return cmp.Or(err, model.Leaks(used, fresh))
	})
	s.checkLogs()
	require.NoError(t, clean.model.Violations())

	logCounts(t, injected)
	logCounts(t, s.model.Counts())
	t.Logf("seed %d: %d faults, %d changes and %d approvals in %s; %d replicas were started",
		*seed, *faultCount, s.changes, s.approvals, time.Since(began).Round(time.Second), len(s.replicas))
	t.Logf("requests that met a fault: %d to the API server, %d to Azure, %d to the array",
		s.api.Disturbed(), s.azure.Disturbed(), s.arrayFaults.Disturbed())
	t.Logf("time to settle: %s to %s", slices.Min(settleTimes), slices.Max(settleTimes))
	t.Logf("the last leader, after %d faults: %+v", s.awaitLeader().faultsSurvived, used)
	t.Logf("the clean run's leader: %+v", fresh)
}

func logCounts(t *testing.T, counts map[string]int) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%5d x %s", counts[name], name)
	}
}

// randomFor gives each step its own random numbers, so that a change which has to be skipped does not alter all
// later ones.
func randomFor(step int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(step))) }

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func upTo(random *rand.Rand, longest time.Duration) time.Duration {
	return time.Duration(1 + random.Int64N(int64(longest)))
}

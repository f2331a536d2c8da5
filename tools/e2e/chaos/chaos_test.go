// Package chaos_test keeps changing Shares, tenants, Drivers and nodes while it
// injects faults, and has an independent model judge all that happens.
// docs/reliability.md describes it, and `make chaos` runs its full form.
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
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

var (
	faultCount  = flag.Int("faults", 40, "how many faults to inject")
	seed        = flag.Uint64("seed", 1, "chooses the faults and the changes")
	quietChecks = flag.Int("quiet-checks", 2, "how many periodic checks must go by without a write at the end")
)

const (
	// pace is the least time from one fault to the next. Most last longer, and overlap.
	pace = 250 * time.Millisecond
	// faultsPerRound is how often the faults stop, for the cluster to come to rest.
	faultsPerRound = 200
)

func TestChaos(t *testing.T) {
	t.Parallel()
	began := time.Now()
	r := newRig(t, "faulty")
	r.furnish(firstWish(dice(0)))
	r.rest()

	injected := map[string]int{}
	ticker := time.NewTicker(pace)
	defer ticker.Stop()
	for i, fault := range schedule(dice(0), *faultCount) {
		<-ticker.C
		leader, roll := r.awaitLeader(), dice(1+i)
		// One change is under way when the fault strikes, and one meets it.
		r.change(roll)
		t.Logf("%s fault %d: %s", time.Now().Format("15:04:05.000"), 1+i, fault.name)
		fault.inject(strike{r, roll, leader})
		injected[fault.name]++
		leader.survived++
		r.change(roll)
		if (1+i)%faultsPerRound == 0 || 1+i == *faultCount {
			stopped := time.Now()
			r.rest()
			t.Logf("at rest %.0fs after fault %d", time.Since(stopped).Seconds(), 1+i)
		}
	}

	clean := newRig(t, "clean")
	clean.furnish(r.wish)
	clean.rest()
	r.awaitQuiet(*quietChecks)
	r.await(func() error { return model.Compare(r.state(), clean.state()) })
	var worn, fresh model.Footprint
	r.await(func() (err error) {
		clean.tend()
		if fresh, err = clean.footprint(); err == nil {
			worn, err = r.footprint()
		}
		return cmp.Or(err, model.Leaks(worn, fresh))
	})
	r.checkLogs()
	require.NoError(t, clean.model.Violations())

	for _, name := range slices.Sorted(maps.Keys(injected)) {
		t.Logf("%4d x %s", injected[name], name)
	}
	t.Logf("seed %d: %d faults and %d changes in %s; %d replicas were started", *seed, *faultCount, r.changes,
		time.Since(began).Round(time.Second), len(r.replicas))
	t.Logf("requests that met a fault: %d to the API server, %d to Azure, %d to the array", r.api.Disturbed(),
		r.azure.Disturbed(), r.arrayFaults.Disturbed())
	t.Logf("the last leader, after %d faults: %+v", r.awaitLeader().survived, worn)
	t.Logf("the clean run's leader: %+v", fresh)
}

// dice gives each step its own random numbers, so that a change which has to be
// skipped does not alter all later ones.
func dice(step int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(step))) }

func pick[T any](roll *rand.Rand, from ...T) T { return from[roll.IntN(len(from))] }

// await polls check, and meanwhile tends the replicas and heeds the model.
func (r *rig) await(check func() error) {
	r.t.Helper()
	testbed.Must(r.t, r.poll(check))
}

func (r *rig) poll(check func() error) error {
	return testbed.Poll(func() error {
		r.tend()
		return check()
	})
}

// tend does what is due. All that touches the rig runs on the test's goroutine.
func (r *rig) tend() {
	r.t.Helper()
	testbed.Must(r.t, r.model.Violations())
	r.endFaults()
	r.keepReplicas()
}

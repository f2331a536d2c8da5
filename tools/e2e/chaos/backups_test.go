package chaos_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/tools/internal/chaos/proxy"
)

// faults returns those that a backup or a restore can meet. "The store" is that of the latest backup. Azure has the
// volumes too.
func (s *backupSite) faults() []fault {
	killPlugin := func(in injection) func() {
		plugins := in.plugins(in.leader, s.storeProvider)
		return func() { signal(plugins, syscall.SIGKILL) }
	}
	return slices.Concat(leaderFaults, []fault{
		{"the leader is killed as an upload lands", 6, func(in injection) {
			in.leader.deposed = true
			in.atNextWrite(s.storeFaults, in.leader.Kill)
		}},
		{"the plugin is killed as an upload lands", 30, func(in injection) {
			in.atNextWrite(s.storeFaults, killPlugin(in))
		}},
		{"the plugin is frozen for a moment", 15, func(in injection) {
			in.endSoon(freeze(in.plugins(in.leader, s.storeProvider)))
		}},
		{"watches are cut", 15, func(in injection) { s.api.Cut(pick(in.random, watchedForBackups...)) }},
		{"watches lag", 25, func(in injection) { in.endSoon(s.api.Stall(pick(in.random, watchedForBackups...))) }},
		{"the API server is slow", 10, func(in injection) { in.disturb(&s.api.Faults, in.slow()) }},
		{"the API server throttles or fails", 20, func(in injection) { in.disturb(&s.api.Faults, in.failing()) }},
		{"the API server fails after the write", 30, func(in injection) {
			in.disturb(&s.api.Faults, in.failingLate())
		}},
		{"an upload lands late", 15, func(in injection) {
			in.disturb(s.storeFaults, proxy.Fault{Match: isWrite, Effect: proxy.Effect{Delay: upTo(in.random, 8*pace)}})
		}},
		{"the store throttles or fails", 20, func(in injection) { in.disturb(s.storeFaults, in.failing()) }},
		{"the store fails after the write", 30, func(in injection) { in.disturb(s.storeFaults, in.failingLate()) }},
		{"Azure's SAS is revoked and replaced", 10, injection.rotateSAS},
	})
}

var watchedForBackups = []string{"backups", "volumebackups", "restores", "shares", "backends"}

// TestChaosOfBackups keeps a backup and a restore running while tenants write and faults are injected. Whatever ends
// Completed must restore to the bytes that the model had.
func TestChaosOfBackups(t *testing.T) {
	t.Parallel()
	s := newBackupSite(t)

	// A backup takes many requests, so these faults are fewer, and further apart.
	faults, random := s.faults(), randomFor(0)
	for len(faults) < *faultCount/10 {
		faults = append(faults, draw(random, s.faults()))
	}
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	injected := map[string]int{}
	for i, fault := range faults {
		leader, random := s.awaitLeader(), randomFor(1+i)
		s.work(random)
		s.trace.Printf("fault %d: %s", 1+i, fault.name)
		fault.inject(injection{s.site, random, leader})
		injected[fault.name]++
		for range 6 {
			<-time.After(pace)
			s.tick()
			s.work(random)
		}
	}
	s.finish()
	s.checkLogs()
	disturbedInBucket := 0
	if s.bucket != nil {
		s.checkEncrypted()
		disturbedInBucket = s.bucketProxy.Disturbed()
	}

	logCounts(t, injected)
	logCounts(t, s.outcomes)
	t.Logf("seed %d: %d faults", *seed, len(faults))
	t.Logf("requests that met a fault: %d to the API server, %d to Azure, %d to the bucket",
		s.api.Disturbed(), s.azure.Disturbed(), disturbedInBucket)
	assert.Greater(t, s.judged, len(s.stores), "no backup that met a fault was judged")
}

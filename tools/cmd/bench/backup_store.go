package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const (
	seedBackup   = "seed"
	manifestFile = "orlop-backup.json"
)

// The jobs that are measured on a store with many backups.
const (
	firstSync     = "the first sync"
	laterSync     = "a later sync"
	listObjects   = "backup list"
	listManifests = "backup list --backend"
	retention     = "retention"
)

// backupStore compares what each backup costs in a store with what it costs in one with ten times as many.
func (b *bench) backupStore(t testbed.T) {
	type readings struct{ requests, calls, cpu samples }
	sizes := []int{1 + b.size(99), 10 * (1 + b.size(99))}
	at := map[string]*[2]readings{firstSync: {}, laterSync: {}, listObjects: {}, listManifests: {}, retention: {}}
	s := newSeededVault(t)
	for round := range b.rounds {
		for i, count := range sizes {
			for job, spent := range s.storeCosts(fmt.Sprintf("store-%d-%d", round, count), count) {
				r, n := &at[job][i], float64(count)
				r.requests, r.calls = append(r.requests, spent.requests/n), append(r.calls, spent.calls/n)
				r.cpu = append(r.cpu, spent.cpu.Seconds()*1000/n)
			}
		}
	}
	for _, job := range slices.Sorted(maps.Keys(at)) {
		compare := func(what, unit string, most float64, small, large samples) {
			if small.median()+large.median() > 0 {
				b.report.add(fmt.Sprintf("%s for each of ten times the backups: %s", what, job),
					large.median()/max(small.median(), 1/float64(sizes[0]*sizes[1])), most, "x",
					map[string]samples{fmt.Sprint(sizes[0], unit): small, fmt.Sprint(sizes[1], unit): large})
			}
		}
		small, large := at[job][0], at[job][1]
		compare("Requests", ", requests", 1.1, small.requests, large.requests)
		compare("Plugin calls", ", calls", 1.1, small.calls, large.calls)
		compare("CPU", ", ms", 1.2, small.cpu, large.cpu)
	}
}

// newSeededVault returns a site that has made one small backup.
func newSeededVault(t testbed.T) *vault {
	s := newVault(newSite(t, "bucket", false))
	s.fill(seedBackup, 1)
	s.MustOrlop("backup", "create", seedBackup, "--backend", "vault", "--include-namespaces", seedBackup, "--wait")
	return s
}

// storeCosts measures each job on a new store with a Schedule's backups, and then removes what it has made.
func (s *vault) storeCosts(name string, count int) map[string]cost {
	dir, costs := s.copySeed(name, count), map[string]cost{}
	// The Schedule comes first, as when a cluster is built from its manifests.
	schedule := s.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: %s},
  spec: {schedule: "0 0 29 2 *", template: {backend: %[1]s}}}`, name))[0]
	var backend client.Object
	syncAgain := func() {
		s.Patch(backend, fmt.Sprintf("metadata: {annotations: {sync: at-%d}}", time.Now().UnixNano()))
	}
	costs[firstSync] = s.cost(func() {
		backend = s.addFolderStore(name, dir)
		s.awaitBackups(name, count)
		syncAgain() // It checks the files of those that it has imported.
	})
	costs[laterSync] = s.cost(syncAgain)
	costs[listObjects] = s.listCost(name, count)
	costs[listManifests] = s.listCost(name, count, "--backend", name)
	costs[retention] = s.cost(func() {
		s.Patch(schedule, "spec: {retention: {maxCount: 1}}")
		s.awaitBackups(name, 1)
	})
	left, err := os.ReadDir(filepath.Join(dir, "backups"))
	require.NoError(s.t, err)
	require.Len(s.t, left, 1)
	s.Delete(schedule)
	s.MustOrlop("backup", "delete", left[0].Name())
	s.Delete(backend)
	return costs
}

// copySeed returns a folder with copies of the seed, as a Schedule would have made them each hour.
func (s *vault) copySeed(schedule string, count int) string {
	seed, dir := os.DirFS(filepath.Join(s.dir, "backups", seedBackup)), testbed.TempDir(s.t)
	text, err := os.ReadFile(filepath.Join(s.dir, "backups", seedBackup, manifestFile))
	require.NoError(s.t, err)
	var manifest map[string]any
	require.NoError(s.t, json.Unmarshal(text, &manifest))
	for i := range count {
		made := metav1.NewTime(time.Now().UTC().Add(-time.Duration(i+1) * time.Hour))
		name := schedule + made.Format("-20060102150405")
		manifest["name"], manifest["schedule"] = name, schedule
		manifest["startTimestamp"], manifest["completionTimestamp"] = made, made
		text, err := json.Marshal(manifest)
		require.NoError(s.t, err)
		folder := filepath.Join(dir, "backups", name)
		require.NoError(s.t, os.CopyFS(folder, seed))
		require.NoError(s.t, os.WriteFile(filepath.Join(folder, manifestFile), text, 0o600))
	}
	return dir
}

// awaitBackups waits until a Schedule has count Backups, all Completed.
// It looks seldom, since a list of many takes CPU from what is measured.
func (s *vault) awaitBackups(schedule string, count int) {
	pause, progressed, last := 100*time.Millisecond, time.Now(), ""
	for ; ; pause = min(2*pause, 2*time.Second) {
		var list v1alpha1.BackupList
		own := client.MatchingLabels{v1alpha1.LabelSchedule: schedule}
		require.NoError(s.t, s.Client.List(context.Background(), &list, own, e2e.FromCache()))
		all := len(list.Items)
		completed := len(slices.DeleteFunc(list.Items, func(b v1alpha1.Backup) bool {
			return b.Status.Phase != v1alpha1.PhaseCompleted || b.DeletionTimestamp != nil
		}))
		if all == count && completed == count {
			return
		}
		if now := fmt.Sprintf("%d of %d are Completed", completed, all); now != last {
			progressed, last = time.Now(), now
		}
		require.Less(s.t, time.Since(progressed), testbed.Patience, "no progress: %s", last)
		time.Sleep(pause)
	}
}

// listCost is that of the CLI and its plugin. Their calls are in no metric.
func (s *vault) listCost(schedule string, count int, flags ...string) cost {
	mark, cmd := s.Mark(), s.Command(append([]string{"backup", "list"}, flags...)...)
	result := e2e.Exec(s.t, cmd)
	require.Zero(s.t, result.Code, result.Stderr)
	require.Equal(s.t, count, strings.Count(result.Stdout, "\n"+schedule+"-"))
	requests := slices.DeleteFunc(s.Cluster.Audit(s.t, mark), func(r testbed.Request) bool {
		return r.User == s.host.User() || r.Group != v1alpha1.GroupVersion.Group
	})
	return cost{cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), requests: float64(len(requests))}
}

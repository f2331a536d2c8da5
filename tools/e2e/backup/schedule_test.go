package backup_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestScheduleKeepsTheLastGoodBackupAndOtherClusters(t *testing.T) {
	t.Parallel()
	s := newSite(t, "cron")
	s.apply(note)
	stored := func() []string {
		manifests, err := filepath.Glob(s.file("cron-*", "orlop-backup.json"))
		require.NoError(t, err)
		for i, manifest := range manifests {
			manifests[i] = filepath.Base(filepath.Dir(manifest))
		}
		return manifests
	}

	// An old backup of another cluster's Schedule of the same name.
	const foreign = "cron-20200101000000"
	s.apply("{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: %s, labels: {orlop.dev/schedule: "+
		"cron}}, spec: {backend: cron, includeNamespaces: [cron]}}", foreign)
	old := &v1alpha1.Backup{ObjectMeta: e2e.Named(foreign)}
	s.ends(old, &old.Status.RunStatus, v1alpha1.PhaseCompleted)
	s.write(foreign, "orlop-backup.json",
		bytes.ReplaceAll(s.read(foreign, "orlop-backup.json"), []byte(old.Status.Cluster), []byte("elsewhere")))
	s.Delete(old)
	s.Eventually(func(t testbed.T) {
		// An edit of the Backend has its store read at once.
		s.Patch(&v1alpha1.Backend{ObjectMeta: e2e.Named("cron")},
			"metadata: {annotations: {sync: "+time.Now().Format("t150405")+"}}")
		require.True(t, s.exists(old) && old.Status.Cluster == "elsewhere")
	})

	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: cron},
  spec: {schedule: "@every 2s", retention: {maxCount: 2},
    template: {backend: cron, includeNamespaces: [cron], includeResources: [{kind: ConfigMap}]}}}`)
	schedule := &v1alpha1.Schedule{ObjectMeta: e2e.Named("cron")}
	s.WaitFor(schedule, func() bool { return schedule.Status.LastGoodBackup != "" })
	first := schedule.Status.LastGoodBackup
	assert.Regexp(t, `^cron-\d{14}$`, first)
	s.WaitGone(&v1alpha1.Backup{ObjectMeta: e2e.Named(first)})
	assert.NotContains(t, stored(), first)

	// From now on every backup fails, and every backup is too old.
	s.Patch(schedule, `spec: {retention: {maxAge: 1s}, template: {includeNamespaces: [absent]}}`)
	s.WaitReason(schedule, string(v1alpha1.PhasePartiallyFailed))
	good := schedule.Status.LastGoodBackup
	s.Eventually(func(t testbed.T) { assert.Equal(t, []string{foreign, good}, stored()[:2]) })

	last := &v1alpha1.Backup{ObjectMeta: e2e.Named(good)}
	s.Get(last)
	metrics := s.SharedHost().Metrics()
	assert.EqualValues(t, last.Status.CompletionTimestamp.Unix(),
		metrics.Sum("orlop_schedule_last_success_timestamp_seconds", "name=cron"))
	assert.EqualValues(t, last.Status.StartTimestamp.Unix()+2,
		metrics.Sum("orlop_schedule_due_timestamp_seconds", "name=cron"))

	s.Patch(schedule, "spec: {paused: true}")
	s.WaitReason(schedule, v1alpha1.ReasonPaused)
	s.Eventually(func(t testbed.T) {
		assert.Zero(t, s.SharedHost().Metrics().Sum("orlop_schedule_due_timestamp_seconds", "name=cron"))
	})
	assert.Nil(t, schedule.Status.NextScheduleTime)
	restore := s.restore("cron", "scheduleName: cron, backend: cron, namespaceMapping: {cron: cron-copy}",
		v1alpha1.PhaseCompleted)
	assert.Equal(t, good, restore.Status.BackupName)

	// A backup whose archive has gone is no longer good.
	require.NoError(t, os.Remove(s.file(good, "orlop-backup.json")))
	s.Patch(&v1alpha1.Backend{ObjectMeta: e2e.Named("cron")}, "metadata: {annotations: null}")
	s.WaitReason(&v1alpha1.Backup{ObjectMeta: e2e.Named(good)}, v1alpha1.ReasonArchiveMissing)
}

func TestScheduleInATimeZone(t *testing.T) {
	t.Parallel()
	s := newSite(t, "zone")
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: zone},
    spec: {schedule: "0 3 29 2 *", timeZone: Asia/Kolkatta, template: {backend: zone}}}`)
	schedule := &v1alpha1.Schedule{ObjectMeta: e2e.Named("zone")}
	assert.Contains(t, s.WaitReason(schedule, v1alpha1.ReasonInvalidSpec).Message, "is not a time zone")
	s.Patch(schedule, "spec: {timeZone: Asia/Kolkata}")
	s.WaitReady(schedule)
	assert.True(t, strings.HasSuffix(schedule.Status.NextScheduleTime.UTC().Format(time.RFC3339), "02-28T21:30:00Z"),
		schedule.Status.NextScheduleTime)
}

func TestScheduleWithAMistypedBackendResumes(t *testing.T) {
	s := newSite(t, "typo")
	s.apply(note)
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: typo},
  spec: {schedule: "@every 1s", retention: {keepDaily: 2}, template: {backend: tpyo, includeNamespaces: [typo]}}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Backup,
  metadata: {name: typo-20200101000000, labels: {orlop.dev/schedule: typo}},
  spec: {backend: tpyo}}`)
	schedule := &v1alpha1.Schedule{ObjectMeta: e2e.Named("typo")}
	stranded := &v1alpha1.Backup{ObjectMeta: e2e.Named("typo-20200101000000")}
	assert.Contains(t, s.WaitReason(schedule, v1alpha1.ReasonBackendMissing).Message, "Backend tpyo does not exist")
	s.WaitReason(stranded, v1alpha1.ReasonBackendMissing)

	s.Patch(schedule, "spec: {template: {backend: typo}}")
	s.WaitFor(schedule, func() bool { return schedule.Status.LastGoodBackup != "" })
	s.WaitGone(stranded)
	first := &v1alpha1.Backup{ObjectMeta: e2e.Named(schedule.Status.LastGoodBackup)}
	s.WaitFor(schedule, func() bool { return schedule.Status.LastGoodBackup != first.Name })
	s.Patch(schedule, "spec: {schedule: 0 0 29 2 *, retention: {keepDaily: 1}}")
	s.WaitGone(first)

	// Neither a store that refuses nor one that never answers keeps the backup from being found.
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(hung.Close)
	s.blobBackend(hung.URL + "/" + account)
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: typo-broken},
  spec: {provider: bucket, secretRef: {namespace: typo, name: absent}, config: {url: "file://%s"}}}`, t.TempDir())
	defer s.Delete(&v1alpha1.Backend{ObjectMeta: e2e.Named("typo-blobs")})
	defer s.Delete(&v1alpha1.Backend{ObjectMeta: e2e.Named("typo-broken")})
	restore := s.restore("typo", "scheduleName: typo, namespaceMapping: {typo: typo-copy}", v1alpha1.PhaseCompleted)
	assert.Regexp(t, "Backend typo-blobs: search.*Backend typo-broken: search", problems(restore.Status.RunStatus))
	s.MustOrlop("restore", "create", "--from-schedule", "typo", "--dry-run")
}

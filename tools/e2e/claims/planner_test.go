package claims_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestPlanWhyAccessAndTheLogCoverAnOffer(t *testing.T) {
	t.Parallel()
	s := newSite(t, "plan")
	ml, web := s.team("ml"), s.team("web")
	first := ml.provision("models")
	plan := func(objects ...string) string {
		file := testbed.WriteFile(t, t.TempDir(), "site.yaml", []byte("---\n"+strings.Join(objects, "\n---\n")))
		result := s.Orlop("plan", "--brief", "-f", file)
		require.Equal(t, 1, result.Code, result.Stdout+result.Stderr)
		return result.Stdout
	}
	offerText := func(spec string) string { return ml.object("orlop.dev/v1alpha1", "VolumeOffer", "models", spec) }
	planned := plan(offerText(toWeb), web.object("orlop.dev/v1alpha1", "VolumeRequest", "weights", models))

	offer := ml.offer("models", toWeb)
	web.WaitReady(web.request("weights", models))
	ml.WaitReady(offer)
	for _, change := range []string{
		"create Share " + offer.Status.Share, "create PersistentVolume " + web.volume("weights").Name,
		"create PersistentVolumeClaim plan-web/weights", "update PersistentVolumeClaim plan-ml/models",
	} {
		assert.Contains(t, planned, change)
	}
	assert.Contains(t, plan(offerText("claimName: models, readers: {namespaces: [other]}")),
		"delete PersistentVolumeClaim plan-web/weights")
	assert.Contains(t, s.MustOrlop("why", "plan-web/weights"), "its VolumeRequest weights asks for it")
	assert.Regexp(t, `plan-web +weights +read .*\(claim plan-ml/models\)`,
		s.MustOrlop("access", "--volume", first.Spec.VolumeName))
	assert.Regexp(t, `access granted.*tenant=plan-web claim=weights access=read.*fromClaim=plan-ml/models`,
		s.host.Logs())
}

// vault lasts as long as the Backups in it.
var vault = e2e.Once(testbed.TempDir)

func TestABackupSavesTheDataOnceAndARestoreGivesNoAccessBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, "save")
	ml, web := s.team("ml"), s.team("web")
	ml.provision("models")
	testbed.WriteFile(t, driver(t).ClaimDir(s.Env, ml.name, "models"), "weights", []byte("42"))
	offer, request := ml.offer("models", toWeb), web.request("models", models)
	web.WaitReady(request)

	store := fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: vault},
  spec: {provider: bucket, config: {url: "file://%s"}}}`, vault(t))
	s.Apply(store)
	s.Apply(s.expand(`{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: saved},
  spec: {backend: vault, includeNamespaces: [$-ml, $-web]}}`))
	backup := &v1alpha1.Backup{ObjectMeta: e2e.Named("saved")}
	s.WaitFor(backup, func() bool { return backup.Status.Phase.Final() })
	require.Equal(t, v1alpha1.PhaseCompleted, backup.Status.Phase, "%+v", backup.Status)
	assert.Len(t, driver(t).Snapshots(), 1)
	assert.Contains(t, fmt.Sprint(backup.Status.Problems), "its data is that of claim save-ml/models")
	restore := func(name, spec string) {
		restore := &v1alpha1.Restore{ObjectMeta: e2e.Named(name)}
		s.Apply(s.expand("{apiVersion: orlop.dev/v1alpha1, kind: Restore, metadata: {name: %s}, "+
			"spec: {backupName: saved, %s}}", name, spec))
		s.WaitFor(restore, func() bool { return restore.Status.Phase.Final() })
		require.Equal(t, v1alpha1.PhaseCompleted, restore.Status.Phase, "%+v", restore.Status)
	}

	t.Log("a lost request comes back, and its claim with it")
	web.Delete(request)
	web.WaitGone(web.claim("models"))
	restore("request", "includeNamespaces: [$-web]")
	assert.Equal(t, ml.volume("models").Name, folderOf(web.volume("models")))

	t.Log("a copy has the data, and neither the finalizer nor the offer")
	ml.Get(offer)
	ml.Delete(offer)
	share := &v1alpha1.Share{ObjectMeta: e2e.Named(offer.Status.Share)}
	s.WaitGone(share)
	restore("copy", "namespaceMapping: {$-ml: $-copy}")
	data, err := os.ReadFile(filepath.Join(driver(t).ClaimDir(s.Env, "save-copy", "models"), "weights"))
	require.NoError(t, err)
	assert.Equal(t, "42", string(data))
	copied := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("save-copy", "models")}
	s.Get(copied)
	assert.False(t, isGuarded(copied))
	restore("shares", "includeResources: [{kind: Share}]")
	assert.NotContains(t, s.Kubectl("get", "shares,volumeoffers", "-A").Stdout, "save-")
	web.WaitReason(request, v1alpha1.ReasonNotOffered)

	t.Log("in a new cluster, the site comes back with the offer as it was saved")
	s.Env = e2e.Start(t, e2e.Options{Providers: []string{"nfs-claims", "bucket"}, Host: hostOptions})
	s.SharedHost()
	driver(t).Attach(t, s.Env)
	s.WaitReady(s.Apply(store)[0])
	restore("site", "")
	ml.Env, web.Env = s.Env, s.Env
	web.WaitReady(request)
	assert.Equal(t, ml.volume("models").Name, folderOf(web.volume("models")))
	ml.Delete(offer)
	web.WaitGone(web.claim("models"))
}

// It has the host to itself, since the other tests wait until those that are not parallel have ended.
func TestOffersAcrossARestartAnObserverAndAHostWithoutSelfService(t *testing.T) {
	s := newSite(t, "idle")
	ml, web, etl := s.team("ml"), s.team("web"), s.team("etl")
	ml.provision("models")
	offer := ml.offer("models", toWeb+", writers: {namespaces: [$-etl]}")
	web.WaitReady(web.request("models", models))
	etl.WaitReady(etl.request("models", models))
	ml.WaitReason(ml.request("stranger", models), v1alpha1.ReasonNotOffered)
	ml.WaitFor(offer, func() bool { return offer.Status.UserCount == 2 })
	share := &v1alpha1.Share{ObjectMeta: e2e.Named(offer.Status.Share)}
	s.WaitFor(share, func() bool { return share.Status.Bound == 2 })
	claim := web.bound("models")
	s.host.WaitIdle()

	mark := s.Mark()
	s.host.Restart()
	s.host.WaitIdle()
	assert.Empty(t, slices.DeleteFunc(s.host.Writes(mark), func(r testbed.Request) bool {
		return r.Resource == "pods"
	}))

	t.Log("while no host runs, a plan and an observer say what one would do")
	s.host.Stop()
	ml.offer("models", toWeb)
	second := ml.offer("second", toWeb)
	planned := s.Orlop("plan", "--brief", "--controllers", hostOptions.Controllers).Stdout
	observer := s.StartHost(e2e.HostOptions{Controllers: "backend,share,self-service", Observe: true})
	for _, change := range [][3]string{
		{"update", "Share", share.Name}, {"create", "Share", "offer-idle-ml-second-"},
		{"delete", "PersistentVolume", etl.volume("models").Name},
	} {
		assert.Contains(t, planned, strings.Join(change[:], " "))
		s.Eventually(func(t testbed.T) {
			line := fmt.Sprintf(`"would change" action=%s kind=%s namespace="" name=%s`, change[0],
				change[1], change[2])
			require.Contains(t, observer.Logs(), line)
		})
	}
	observer.WaitIdle()
	observer.Stop()
	assert.Empty(t, observer.Writes(mark))
	ml.Delete(second)

	t.Log("without self-service, claims stay and are an alarm, and the owner can still withdraw them")
	off := s.StartHost(e2e.HostOptions{Controllers: "backend,share"})
	s.WaitReason(share, v1alpha1.ReasonSelfServiceOff)
	assert.Contains(t, s.Orlop("status", "--check").Stdout, share.Name)
	etl.WaitGone(etl.claim("models"))
	off.WaitIdle()
	assert.Equal(t, claim.UID, web.bound("models").UID)
	ml.Delete(offer)
	web.WaitGone(web.claim("models"))
	first := ml.claim("models")
	ml.WaitFor(first, func() bool { return !isGuarded(first) })
	off.Stop()
}

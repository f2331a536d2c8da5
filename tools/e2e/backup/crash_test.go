package backup_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/kubelet"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// trap stops the next step of one name, a blob request or a command, so that a
// test can strike at exactly that moment.
type trap struct {
	mu               sync.Mutex
	prefix, suffix   string
	sprung, released chan struct{}
}

func (p *trap) pass(step string) (trapped bool) {
	p.mu.Lock()
	sprung, released := p.sprung, p.released
	if trapped = sprung != nil && strings.HasPrefix(step, p.prefix) && strings.HasSuffix(step, p.suffix); trapped {
		p.sprung = nil
	}
	p.mu.Unlock()
	if trapped {
		close(sprung)
		<-released
	}
	return trapped
}

// at sets the trap for a pattern with one *, calls start, and calls strike once it has sprung.
func (p *trap) at(t *testing.T, pattern string, start, strike func()) {
	t.Helper()
	sprung, released := make(chan struct{}), make(chan struct{})
	defer close(released)
	p.mu.Lock()
	p.prefix, p.suffix, _ = strings.Cut(pattern, "*")
	p.sprung, p.released = sprung, released
	p.mu.Unlock()
	start()
	select {
	case <-sprung:
		strike()
	case <-time.After(testbed.Patience):
		require.FailNow(t, "never reached", pattern)
	}
}

// gateway stands before Azurite.
type gateway struct {
	trap
	endpoint string
	// refusal, if not zero, is the status of each upload of a tarball.
	refusal atomic.Int32
	detour  atomic.Pointer[detour]
}

func newGateway(t *testing.T) *gateway {
	target, err := url.Parse(storage(t).URL)
	require.NoError(t, err)
	g, proxy := &gateway{}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // Killed clients hang up.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.pass(r.Method + " " + r.URL.Path) {
			panic(http.ErrAbortHandler)
		}
		if code := g.refusal.Load(); code != 0 && r.Method == http.MethodPut &&
			strings.HasSuffix(r.URL.Path, ".tar.gz") {
			w.WriteHeader(int(code))
			return
		}
		if serve := g.detour.Load(); serve != nil {
			(*serve)(w, r, proxy)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	g.endpoint = server.URL + "/" + account
	return g
}

// gatewaySite is a site whose blobs are behind a gateway.
func gatewaySite(t *testing.T, name string) (*site, *gateway) {
	s, g := newSite(t, name), newGateway(t)
	s.blobBackend(g.endpoint)
	// Without its gateway it would be an unreadable store, which a search that finds nothing waits for.
	t.Cleanup(func() {
		s.Patch(&v1alpha1.Backend{ObjectMeta: e2e.Named(name + "-blobs")},
			"spec: {config: {endpoint: "+storage(t).Endpoint(account)+"}}")
	})
	return s, g
}

func TestKilledAtEveryStage(t *testing.T) {
	s, g := gatewaySite(t, "crash")
	blobs, disks, host := map[string]string{"one": "1", "two": "2"}, driver(t), s.SharedHost()
	s.share(blobs)
	s.apply(csiClaim)
	testbed.WriteFile(t, disks.ClaimDir(s.Env, "crash", "data"), "file", []byte("bytes"))
	s.pod("db", "")
	for _, namespace := range []string{"crash", "crash-copy"} {
		node(t).Handle(namespace, func(_ context.Context, exec kubelet.Exec) e2e.Result {
			g.pass(exec.Command[0])
			return e2e.Result{}
		})
	}
	// Each strike sets the next trap before the victim is back.
	run := func(start func(), strikes ...string) {
		for _, strike := range strikes {
			victim, pattern, _ := strings.Cut(strike, " at ")
			t.Log("killing the", strike)
			g.at(t, pattern, start, func() {
				if start = func() {}; victim == "plugin" {
					host.KillPlugin("azure-blob")
				} else {
					host.Kill()
					start = host.Start
				}
			})
		}
		start()
	}

	before := len(disks.Snapshots())
	var backup *v1alpha1.Backup
	run(func() {
		backup = s.startBackup("crash", "crash-blobs", `hook: {resources: [{name: db,
  pre: [{exec: {command: [flush]}}, {exec: {command: [freeze]}}], post: [{exec: {command: [thaw]}}]}]}`)
	}, "host at PUT*owner.json", "host at freeze", "host at GET*/two", "plugin at PUT*data.tar.gz", "host at thaw",
		"host at PUT*crash.tar.gz", "plugin at GET*crash.tar.gz", "host at PUT*orlop-backup.json")
	s.ends(backup, &backup.Status.RunStatus, v1alpha1.PhaseCompleted)
	assert.Equal(t, []string{
		"app: flush", "app: freeze", "app: freeze", "app: thaw", "app: thaw",
	}, commands(node(t), "crash"),
		"only a hook that was cut off runs again")
	assert.Len(t, disks.Snapshots(), before+1)

	var restore *v1alpha1.Restore
	run(func() {
		restore = s.startRestore("crash", `backupName: crash, namespaceMapping: {crash: crash-copy},
  hook: {resources: [{name: db, post: [{exec: {command: [warm]}}, {exec: {command: [announce]}}]}]}`)
	}, "plugin at GET*crash.tar.gz", "host at GET*data.tar.gz", "host at PUT*/two", "plugin at PUT*/two",
		"host at announce")
	s.ends(restore, &restore.Status.RunStatus, v1alpha1.PhaseCompleted)
	assert.Equal(t, restore.Status.Progress.TotalItems, restore.Status.Progress.ItemsRestored)
	assert.Equal(t, []string{"app: warm", "app: announce", "app: announce"}, commands(node(t), "crash-copy"))
	assert.Equal(t, blobs, s.blobs(s.container("crash-copy")))
	assert.Equal(t, "bytes", s.textIn("crash-copy", "data", "file"))
}

func TestRestoreKilledAmongItsObjectsStillLinksOwners(t *testing.T) {
	s := newSite(t, "midway")
	owner := s.Apply(
		"{apiVersion: v1, kind: Service, metadata: {name: owner, namespace: midway}, spec: {ports: [{port: 1}]}}")[0]
	s.apply(`
{apiVersion: v1, kind: Secret,
    metadata: {name: owned, namespace: $NS, ownerReferences: [{apiVersion: v1, kind: Service, name: owner, uid: %s}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: slow, namespace: $NS}, data: {from: backup}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: midway-copy}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: slow, namespace: midway-copy, finalizers: [example.test/hold]}}`,
		owner.GetUID())
	s.backup("midway", "", v1alpha1.PhaseCompleted)
	slow, owned := configMap("midway-copy", "slow"), e2e.Object("v1", "Secret", "midway-copy", "owned")
	s.Delete(slow)

	restore := s.startRestore("midway", "backupName: midway, namespaceMapping: {midway: midway-copy}")
	s.WaitExists(owned)
	s.SharedHost().Kill()
	s.Patch(slow, "metadata: {finalizers: null}")
	s.SharedHost()
	s.ends(restore, &restore.Status.RunStatus, v1alpha1.PhaseCompleted)

	owner = e2e.Object("v1", "Service", "midway-copy", "owner")
	s.Get(owner)
	s.Get(owned)
	s.Get(slow)
	require.Len(t, owned.GetOwnerReferences(), 1)
	assert.Equal(t, owner.GetUID(), owned.GetOwnerReferences()[0].UID)
	assert.Equal(t, "backup", slow.Data["from"], "an object that was being deleted is waited for")
	assert.Empty(t, restore.Status.Problems)
}

func TestDeletingARunningBackupThawsAndLeavesNothing(t *testing.T) {
	s, g := gatewaySite(t, "abort")
	s.share(map[string]string{"blob": "x"})
	s.apply(csiClaim)
	driver(t).ClaimDir(s.Env, "abort", "data")
	s.pod("db", `annotations: {pre.hook.backup.kahu.io/command: freeze, post.hook.backup.kahu.io/command: thaw}`)
	before := driver(t).Snapshots()
	var backup *v1alpha1.Backup
	g.at(t, "GET*/blob", func() { backup = s.startBackup("abort", "abort", "") }, func() {
		s.Eventually(func(t testbed.T) { assert.Len(t, driver(t).Snapshots(), len(before)+1) })
		assert.Contains(t, s.Kubectl("get", "volumebackups", "-o",
			`jsonpath={.items[?(@.spec.source.volume=="abort-files")].metadata.finalizers}`).Stdout,
			v1alpha1.Finalizer, "the folder is cleared only once the copy has stopped")
		s.Delete(backup)
		s.WaitGone(backup)
	})
	assert.Equal(t, []string{"app: freeze", "app: thaw"}, commands(node(t), "abort"))
	s.Eventually(func(t testbed.T) { assert.Equal(t, before, driver(t).Snapshots()) })
	assert.NoFileExists(t, s.file("abort", "owner.json"))
	assert.Empty(t, s.Kubectl("get", "volumebackups", "-l", "orlop.dev/backup=abort", "-o", "name").Stdout)
}

func TestRestartSendsNoWrite(t *testing.T) {
	s := newSite(t, "idle")
	backup := s.backup("idle", "", v1alpha1.PhaseCompleted)
	s.copyTo("idle-copy", "idle", "", v1alpha1.PhaseCompleted)
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: idle},
    spec: {schedule: "0 0 29 2 *", template: {backend: idle}}}`)
	s.WaitReady(&v1alpha1.Schedule{ObjectMeta: e2e.Named("idle")})
	s.WaitFor(backup, func() bool { return len(backup.Finalizers) == 0 })
	host := s.SharedHost()
	host.WaitIdle()
	mark := s.Mark()
	host.Restart()
	host.WaitIdle()
	assert.Empty(t, host.Writes(mark))
}

package embedding_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
	"github.com/orlop-storage/orlop/providers/ceph"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// embedded is an instance in this process, with a manager, a log and a registry of its own.
type embedded struct {
	t        *testing.T
	env      *e2e.Env
	name     string
	memory   *memprovider.Provider
	registry *prometheus.Registry
	logFile  *os.File
	stop     func()
}

// embed starts an instance, and gives it a Backend of its name.
func embed(t *testing.T, name string, memory *memprovider.Provider) *embedded {
	logFile, err := os.Create(filepath.Join(t.TempDir(), name+".log"))
	require.NoError(t, err)
	t.Cleanup(func() { logFile.Close() })
	e := &embedded{
		t: t, env: e2e.Shared(t), name: name, memory: memory, registry: prometheus.NewRegistry(), logFile: logFile,
	}
	e.start()
	e.env.Apply(fmt.Sprintf(`
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: %[1]s, labels: {orlop.dev/instance: %[1]s}}
spec: {provider: memory}`, name))
	return e
}

func newMemory() *memprovider.Provider { return memprovider.New(memprovider.Options{}) }

// newManager returns a manager whose scheme is empty.
func newManager(t *testing.T, env *e2e.Env) manager.Manager {
	mgr, err := manager.New(env.Cluster.Config, manager.Options{
		Scheme: runtime.NewScheme(), Metrics: server.Options{BindAddress: "0"},
	})
	require.NoError(t, err)
	return mgr
}

// run runs a manager until the test ends, or the result is called.
func run(t *testing.T, mgr manager.Manager) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-ended)
	})
	t.Cleanup(stop)
	return stop
}

func (e *embedded) start() {
	mgr := newManager(e.t, e.env)
	require.NoError(e.t, controller.Setup(mgr, controller.Options{
		Instance:  e.name,
		Providers: []provider.Provider{e.memory},
		Logger:    slog.New(slog.NewTextHandler(e.logFile, nil)),
		Metrics:   e.registry,
	}))
	assert.Empty(e.t, mgr.GetScheme().AllKnownTypes(), "the caller's scheme is left alone")
	e.stop = run(e.t, mgr)
}

func (e *embedded) share(name, spec string) *v1alpha1.Share {
	e.env.Apply(fmt.Sprintf(`
apiVersion: orlop.dev/v1alpha1
kind: Share
metadata: {name: %[1]s, labels: {orlop.dev/instance: %[2]s}}
spec: {backend: %[2]s, capacity: 1Gi, %[3]s}`, name, e.name, spec))
	return &v1alpha1.Share{ObjectMeta: e2e.Named(name)}
}

func (e *embedded) log() string {
	content, err := os.ReadFile(e.logFile.Name())
	require.NoError(e.t, err)
	return string(content)
}

func gather(t testbed.T, from prometheus.Gatherer) e2e.Metrics {
	families, err := from.Gather()
	require.NoError(t, err)
	byName := e2e.Metrics{}
	for _, family := range families {
		byName[family.GetName()] = family
	}
	return byName
}

// orlopManagers lists the field managers of Orlop's that have written an object.
func orlopManagers(object metav1.Object) []string {
	found := map[string]bool{}
	for _, entry := range object.GetManagedFields() {
		if name := strings.TrimSuffix(entry.Manager, ".patch"); strings.HasPrefix(name, "orlop") {
			found[name] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func TestTwoManagersAndAHostKeepToTheirOwn(t *testing.T) {
	t.Parallel()
	blue, green := embed(t, "blue", newMemory()), embed(t, "green", newMemory())
	env := blue.env
	env.SharedHost()
	env.Namespace("lab", nil)

	blue.share("lab-blue", "writers: {namespaces: [lab]}")
	green.share("lab-green", "writers: {namespaces: [lab]}")
	env.Apply(`
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: installed}, spec: {provider: assigning}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: lab-host},
  spec: {backend: installed, capacity: 1Gi, writers: {namespaces: [lab]}}}`)

	writers := map[string]string{"lab-blue": "orlop-blue", "lab-green": "orlop-green", "lab-host": "orlop"}
	for name := range writers {
		env.WaitReady(&v1alpha1.Share{ObjectMeta: e2e.Named(name)})
	}
	for name, writer := range writers {
		share := &v1alpha1.Share{ObjectMeta: e2e.Named(name)}
		env.Get(share)
		claim, volume := waitBound(env, "lab", name)
		for _, object := range []metav1.Object{share, claim, volume} {
			assert.Equal(t, []string{writer}, orlopManagers(object), "%T of %s", object, name)
		}
	}
	assert.Equal(t, []string{"blue:lab-blue"}, blue.memory.Volumes())
	assert.Equal(t, []string{"green:lab-green"}, green.memory.Volumes())

	for own, other := range map[*embedded]*embedded{blue: green, green: blue} {
		assert.Contains(t, own.log(), "lab-"+own.name)
		assert.NotContains(t, own.log(), "lab-"+other.name)
		writes := gather(t, own.registry)
		assert.Positive(t, writes.Sum("orlop_api_writes_total", "orlop_instance="+own.name))
		assert.Zero(t, writes.Sum("orlop_api_writes_total", "orlop_instance="+other.name))
		global := gather(t, metrics.Registry)
		assert.Zero(t, global.Sum("orlop_api_writes_total", "orlop_instance="+own.name))
		assert.Positive(t, global.Sum("controller_runtime_reconcile_total", "controller=orlop-"+own.name+"-share"))
	}
}

func TestAClaimOfAnotherInstanceIsNotTaken(t *testing.T) {
	t.Parallel()
	first, second := embed(t, "first", newMemory()), embed(t, "second", newMemory())
	env := first.env
	env.Namespace("contested", nil)
	holder := first.share("holder", "claimName: data, writers: {namespaces: [contested]}")
	env.WaitReady(holder)
	before, _ := waitBound(env, "contested", "data")

	rival := second.share("rival", "claimName: data, adopt: true, writers: {namespaces: [contested]}")
	assert.Contains(t, env.WaitReason(rival, v1alpha1.ReasonConflict).Message, `instance "first"`)
	env.Delete(rival)
	env.WaitGone(rival)

	after, _ := waitBound(env, "contested", "data")
	assert.Equal(t, before.ResourceVersion, after.ResourceVersion)
}

func TestDataThatAnotherInstanceUsesIsKept(t *testing.T) {
	t.Parallel()
	memory := newMemory()
	maker, guest := embed(t, "maker", memory), embed(t, "guest", memory)
	env := maker.env
	env.Namespace("common", nil)
	made := maker.share("made", "parameters: {volume: common}, deletionPolicy: Delete, writers: {namespaces: [common]}")
	alone := maker.share("alone", "deletionPolicy: Delete, writers: {namespaces: [common]}")
	env.WaitReady(made)
	env.WaitReady(alone)
	env.WaitReady(guest.share("borrowed",
		"parameters: {volume: common, existing: true}, readers: {namespaces: [common]}"))

	env.Delete(made, alone)
	env.WaitGone(made)
	env.WaitGone(alone)

	assert.Equal(t, []string{"common"}, memory.Volumes())
}

// The steps are those of docs/embedding.md.
func TestAShareMovesToAnotherInstanceWithItsClaim(t *testing.T) {
	t.Parallel()
	memory := newMemory()
	old, next := embed(t, "old", memory), embed(t, "next", memory)
	env := old.env
	env.Namespace("moving", nil)
	share := old.share("moving",
		`volumeName: "moving-{tenant}", parameters: {volume: moving}, writers: {namespaces: [moving]}`)
	env.WaitReady(share)
	before, _ := waitBound(env, "moving", "moving")

	env.MustOrlop("release", "share/moving", "--instance", old.name)
	env.Patch(share, `
metadata: {labels: {orlop.dev/instance: next}, annotations: {orlop.dev/paused: null}}
spec: {backend: next}`)

	env.WaitReady(share)
	after, volume := waitBound(env, "moving", "moving")
	assert.Equal(t, before.UID, after.UID)
	assert.Equal(t, next.name, after.Labels[v1alpha1.LabelManagedBy])
	assert.Equal(t, next.name, volume.Labels[v1alpha1.LabelManagedBy])
}

func TestAManagerCanBeMadeAgainInOneProcess(t *testing.T) {
	t.Parallel()
	again := embed(t, "again", newMemory())
	env := again.env
	env.Namespace("again", nil)
	env.WaitReady(again.share("before", "writers: {namespaces: [again]}"))
	before, _ := waitBound(env, "again", "before")
	again.stop()
	writes := gather(t, again.registry).Sum("orlop_api_writes_total")

	again.start()
	env.WaitReady(again.share("after", "writers: {namespaces: [again]}"))

	after := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("again", "before")}
	env.Get(after)
	assert.Equal(t, before.ResourceVersion, after.ResourceVersion)
	assert.Greater(t, gather(t, again.registry).Sum("orlop_api_writes_total"), writes, "the registry goes on counting")
}

func TestTwoInstancesRenderOnlyTheirOwnSources(t *testing.T) {
	t.Parallel()
	env := e2e.Shared(t)
	env.Namespace("drivers", nil)
	names := []string{"port", "starboard"}
	for _, name := range names {
		options := controller.Options{
			Instance: name, Namespace: "drivers", Controllers: []string{"render"},
			Providers: []provider.Provider{ceph.New()},
		}
		crds, err := controller.CRDs(t.Context(), options)
		require.NoError(t, err)
		for _, crd := range crds {
			require.NoError(t, client.IgnoreAlreadyExists(env.Client.Create(t.Context(), crd)))
		}
		mgr := newManager(t, env)
		require.NoError(t, controller.Setup(mgr, options))
		run(t, mgr)
	}

	const driver = `{apiVersion: csi.ceph.io/v1, kind: Driver,
  metadata: {name: %[1]s.rbd.csi.ceph.com, namespace: drivers, labels: {orlop.dev/instance: %[1]s}}, spec: {}}`
	var sources []*unstructured.Unstructured
	for _, name := range names {
		env.Eventually(func(t testbed.T) { require.NoError(t, env.For(t).TryApply(fmt.Sprintf(driver, name))) })
		sources = append(sources, e2e.Object("csi.ceph.io/v1", "Driver", "drivers", name+".rbd.csi.ceph.com"))
	}
	for i, source := range sources {
		env.WaitReason(source, v1alpha1.ReasonProgressing) // No pod ever runs.
		pods := &appsv1.DaemonSet{ObjectMeta: e2e.In("drivers", source.GetName()+"-nodeplugin")}
		env.WaitExists(pods)
		assert.Equal(t, []string{"orlop-" + names[i]}, orlopManagers(source))
		assert.Equal(t, []string{"orlop-" + names[i]}, orlopManagers(pods))
	}
}

func TestTwoInstancesShareAManagerAndItsRegistry(t *testing.T) {
	t.Parallel()
	env := e2e.Shared(t)
	mgr, names := newManager(t, env), []string{"left", "right"}
	for _, name := range names {
		require.NoError(t, controller.Setup(mgr, controller.Options{
			Instance: name, Controllers: []string{"backend"}, Providers: []provider.Provider{newMemory()},
		}))
	}
	run(t, mgr)

	for _, name := range names {
		backend := &v1alpha1.Backend{ObjectMeta: e2e.Named(name), Spec: v1alpha1.BackendSpec{Provider: "memory"}}
		backend.Labels = map[string]string{v1alpha1.LabelInstance: name}
		env.Create(backend)
		env.WaitReady(backend)
		assert.Equal(t, []string{"orlop-" + name}, orlopManagers(backend))
		assert.Positive(t, gather(t, metrics.Registry).Sum("orlop_api_writes_total", "orlop_instance="+name))
	}
}

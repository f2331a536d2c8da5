package embedding_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/backup"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// faulty is a linked provider that calls fault at the start of some methods.
type faulty struct {
	*memprovider.Provider
	fault func(method string, backend provider.Backend)
}

func (f faulty) CheckBackend(
	ctx context.Context, req provider.CheckBackendRequest,
) (provider.CheckBackendResponse, error) {
	f.fault("CheckBackend", req.Backend)
	return f.Provider.CheckBackend(ctx, req)
}

func (f faulty) PlanVolume(ctx context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	f.fault("PlanVolume", req.Backend)
	f.fault("PlanVolume for "+req.Tenant, req.Backend)
	return f.Provider.PlanVolume(ctx, req)
}

func (f faulty) EnsureVolumes(
	ctx context.Context, req provider.EnsureVolumesRequest,
) (provider.EnsureVolumesResponse, error) {
	f.fault("EnsureVolumes", req.Backend)
	return f.Provider.EnsureVolumes(ctx, req)
}

// embedFaulty starts an instance whose own Backend is sound, beside the provider "faulty".
// No test lasts as long as its deadline.
func embedFaulty(t *testing.T, name string, fault func(string, provider.Backend)) *embedded {
	logFile, err := os.Create(filepath.Join(t.TempDir(), name+".log"))
	require.NoError(t, err)
	t.Cleanup(func() { logFile.Close() })
	e := &embedded{t: t, env: e2e.Shared(t), name: name, registry: prometheus.NewRegistry(), logFile: logFile}
	mgr := newManager(t, e.env)
	require.NoError(t, controller.Setup(mgr, controller.Options{
		Instance: name,
		Providers: []provider.Provider{
			newMemory(), faulty{memprovider.New(memprovider.Options{Name: "faulty"}), fault},
		},
		CallTimeout: time.Hour,
		Logger:      slog.New(slog.NewTextHandler(logFile, nil)),
		Metrics:     e.registry,
	}))
	run(t, mgr)
	e.own("Backend", name, "provider: memory")
	return e
}

func (e *embedded) own(kind, name, spec string) {
	e.env.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: %s, spec: {%s},
		metadata: {name: %s, labels: {orlop.dev/instance: %s}}}`, kind, spec, name, e.name))
}

func TestAHungLinkedProviderShowsAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	e := embedFaulty(t, "hung", func(method string, backend provider.Backend) {
		if backend.Name == "hung-"+strings.ToLower(method) {
			<-t.Context().Done()
		}
	})
	env := e.env
	for i := range 20 {
		env.Namespace(fmt.Sprint("hung-", i), map[string]string{"hung": "true"})
	}
	sound := e.share("sound", "writers: {namespaces: [hung-0, hung-1]}")
	env.WaitReady(sound)

	e.own("Backend", "hung-checkbackend", "provider: faulty")
	e.own("Backend", "hung-planvolume", "provider: faulty")
	e.own("Share", "stuck",
		`backend: hung-planvolume, capacity: 1Gi, writers: {selector: {matchLabels: {hung: "true"}}}`)
	env.Eventually(func(t testbed.T) {
		require.Positive(t, gather(t, e.registry).Sum("orlop_plugin_slow_calls", "provider=faulty",
			"method=PlanVolume"))
	})
	e.share("sound", "writers: {namespaces: [hung-0]}")

	env.WaitGone(&corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("hung-1", "sound")})
	unchecked := &v1alpha1.Backend{ObjectMeta: e2e.Named("hung-checkbackend")}
	assert.Contains(t, env.WaitReason(unchecked, "Unavailable").Message, "has not answered CheckBackend")
	assert.Contains(t, e.log(), `msg="provider is slow to answer" provider=faulty method=PlanVolume`)
}

func TestAFaultForMostTenantsLetsNoPartOfAMassMovePass(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	e := embedFaulty(t, "patchy", func(method string, _ provider.Backend) {
		if broken.Load() && strings.HasPrefix(method, "PlanVolume for patchy-") && !strings.HasSuffix(method, "-0") {
			panic("broken")
		}
	})
	for i := range 12 {
		e.env.Namespace(fmt.Sprint("patchy-", i), map[string]string{"patchy": "true"})
	}
	const spec = `backend: patchy-faulty, capacity: 1Gi, writers: {selector: {matchLabels: {patchy: "true"}}}`
	e.own("Backend", "patchy-faulty", "provider: faulty")
	e.own("Share", "patchy", spec)
	share := &v1alpha1.Share{ObjectMeta: e2e.Named("patchy")}
	e.env.WaitReady(share)

	broken.Store(true)
	e.own("Share", "patchy", spec+", parameters: {volume: another}")

	assert.Contains(t, e.env.WaitReason(share, v1alpha1.ReasonRemovalHeld).Message, "12 of 12")
	assert.NotContains(t, e.log(), "access withdrawn")
}

func TestALinkedPanicWedgesNothingAndLeaksNothing(t *testing.T) {
	t.Parallel()
	const password = "open-sesame"
	e := embedFaulty(t, "panicky", func(method string, backend provider.Backend) {
		if method == "EnsureVolumes" {
			panic("with " + backend.Credentials["password"])
		}
	})
	env := e.env
	env.Namespace("panicky", nil)
	env.Create(&corev1.Secret{
		ObjectMeta: e2e.In("panicky", "login"), StringData: map[string]string{"password": password},
	})
	e.own("Backend", "torn", "provider: faulty, secretRef: {namespace: panicky, name: login}")
	e.own("Share", "torn", "backend: torn, capacity: 1Gi, writers: {namespaces: [panicky]}")

	share := &v1alpha1.Share{ObjectMeta: e2e.Named("torn")}
	assert.Contains(t, env.WaitReason(share, "Internal").Message, "with [redacted]")
	env.Delete(share)
	env.WaitGone(share)
	assert.Contains(t, e.log(), "provider panicked")
	assert.NotContains(t, e.log(), password)
}

type configurable struct {
	*memprovider.Provider
	namespace atomic.Value
}

func (c *configurable) Configure(_ context.Context, req provider.ConfigureRequest) (provider.ConfigureResponse, error) {
	c.namespace.Store(req.Namespace)
	return provider.ConfigureResponse{}, nil
}

func TestABackupClientConfiguresOnlyWhatSetupHasNot(t *testing.T) {
	t.Parallel()
	env := e2e.Shared(t)
	serving := &configurable{Provider: newMemory()}
	fresh := &configurable{Provider: memprovider.New(memprovider.Options{Name: "fresh"})}
	options := controller.Options{Instance: "lender", Namespace: "acme", Providers: []provider.Provider{serving}}
	require.NoError(t, controller.Setup(newManager(t, env), options))

	_, err := backup.New(t.Context(), env.Cluster.Config, backup.Options{
		Providers: []provider.Provider{serving, fresh},
	})

	require.NoError(t, err)
	assert.Equal(t, "acme", serving.namespace.Load())
	assert.Equal(t, controller.DefaultNamespace, fresh.namespace.Load())
}

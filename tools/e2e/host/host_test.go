// Package host_test checks `orlop run` as a process: its probes, its metrics, its
// Lease and its plugins. The NFS example gives it something to do.
package host_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{Providers: []string{"examples/provider-nfs/cmd/orlop-provider-nfs"}})
}

// applyBackend applies a Backend for a new export, and returns the export's folder.
func applyBackend(t *testing.T, env *e2e.Env, name, provider string) (*v1alpha1.Backend, string) {
	t.Helper()
	export := testbed.TempDir(t)
	require.NoError(t, os.Mkdir(filepath.Join(export, ".orlop"), 0o700))
	env.Apply(fmt.Sprintf(`
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: %[1]s}
spec:
  provider: %[2]s
  config: {server: filer.test, export: /%[1]s, mountedAt: %[3]q}`, name, provider, export))
	return &v1alpha1.Backend{ObjectMeta: e2e.Named(name)}, export
}

// requireServed shows that some host is at work, by having a new Share served.
func requireServed(t *testing.T, env *e2e.Env, name string) {
	t.Helper()
	_, export := applyBackend(t, env, name, "nfs")
	env.Apply(fmt.Sprintf(`
apiVersion: orlop.dev/v1alpha1
kind: Share
metadata: {name: %[1]s}
spec: {backend: %[1]s, capacity: 1Gi, perTenant: true, writers: {namespaces: [default]}}`, name))
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("default", name)}
	env.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
	require.DirExists(t, filepath.Join(export, name+"_default"))
}

func TestProbesMetricsAndLogs(t *testing.T) {
	env := e2e.Shared(t)
	host := env.StartHost(e2e.HostOptions{Args: []string{"--log-format", "json", "--workers", "3,backend=5"}})
	requireServed(t, env, "first")

	host.KillPlugin("nfs")
	requireServed(t, env, "after-crash")

	for _, probe := range []string{"/healthz", "/readyz"} {
		body, err := testbed.Get(testbed.PlainClient, host.HealthURL+probe)
		require.NoError(t, err)
		assert.Equal(t, "ok", string(body))
	}
	metrics := host.Metrics()
	assert.Equal(t, 1.0, metrics.Sum("orlop_plugin_up", "provider=nfs"))
	assert.Equal(t, 1.0, metrics.Sum("orlop_plugin_restarts_total", "provider=nfs"))
	assert.GreaterOrEqual(t, metrics.Sum("orlop_plugin_calls_total", "provider=nfs", "method=EnsureVolumes",
		"code=OK"), 2.0)
	assert.Positive(t, metrics.Sum("orlop_plugin_call_duration_seconds", "method=PlanVolume"))
	assert.Equal(t, 5.0, metrics.Sum("controller_runtime_max_concurrent_reconciles", "controller=orlop-backend"))
	assert.Equal(t, 3.0, metrics.Sum("controller_runtime_max_concurrent_reconciles", "controller=orlop-share"))

	plugin := host.PluginPID("nfs")
	host.Stop()
	testbed.WaitEnded(t, plugin)
	assert.Contains(t, host.Logs(),
		`"level":"INFO","msg":"made a volume","provider":"nfs","directory":"after-crash_default"`)
}

func TestOnlyTheLeaderWorks(t *testing.T) {
	env := e2e.Shared(t)
	options := e2e.HostOptions{Args: []string{"--leader-elect"}}
	leader := env.StartHost(options)
	requireServed(t, env, "one-replica")

	// Starting waits for readiness, which a standby must reach, or no rollout would end.
	standby := env.StartHost(options)
	requireServed(t, env, "two-replicas")
	assert.Equal(t, 1.0, leader.Metrics().Sum("leader_election_master_status"))
	assert.Zero(t, standby.Metrics().Sum("leader_election_master_status"))
	assert.Zero(t, standby.Metrics().Sum("controller_runtime_reconcile_total"))
	assert.Zero(t, standby.Metrics().Sum("orlop_plugin_calls_total", "method=CheckBackend"))

	leader.Stop()
	requireServed(t, env, "new-leader")
	assert.Equal(t, 1.0, standby.Metrics().Sum("leader_election_master_status"))

	standby.Stop()
	lease := &coordinationv1.Lease{ObjectMeta: e2e.In(e2e.DefaultNamespace, "orlop")}
	env.Get(lease)
	assert.Empty(t, *lease.Spec.HolderIdentity, "a host that is stopped gives its Lease up")
}

func TestABrokenPluginIsNamedAndHarmsNoOther(t *testing.T) {
	env := e2e.Shared(t)
	host := env.StartHost(e2e.HostOptions{Providers: []string{}})
	host.Stop()
	file := filepath.Join(env.Dir, "orlop-provider-broken")
	require.NoError(t, os.WriteFile(file, []byte("#!/bin/sh\necho 'no licence' >&2\nexit 3\n"), 0o700))
	t.Cleanup(func() { _ = os.Remove(file) })
	host.Start()

	backend, _ := applyBackend(t, env, "broken", "broken")

	condition := env.WaitReason(backend, "ProviderDown")
	assert.Contains(t, condition.Message, file)
	assert.Contains(t, condition.Message, `it ended (exit status 3) at its start, saying "no licence"`)
	requireServed(t, env, "beside-broken")
	assert.Positive(t, host.Metrics().Sum("orlop_plugin_up", "provider=nfs"))
	assert.Zero(t, host.Metrics().Sum("orlop_plugin_up", "provider=broken"))
}

func TestNoPluginOutlivesAKilledHost(t *testing.T) {
	host := e2e.Shared(t).StartHost(e2e.HostOptions{})
	plugin := host.PluginPID("nfs")

	host.Kill()

	testbed.WaitEnded(t, plugin)
}

// Package authors_test follows a provider's author, in folders outside the checkout.
package authors_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestMain(m *testing.M) { e2e.Main(m, e2e.Options{}) }

// project is a generated provider.
type project struct {
	t   *testing.T
	env *e2e.Env
	dir string
}

// run runs a command in the project's folder, with the developer's own Go setup.
func (p project) run(program string, args ...string) string {
	p.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = p.dir
	cmd.Env = append(testbed.Go(p.dir).Env, "GOWORK=off", "MAKEFLAGS=", "ORLOP="+p.orlop())
	result := e2e.Exec(p.t, cmd)
	require.Zero(p.t, result.Code, "%s %q:\n%s%s", program, args, result.Stdout, result.Stderr)
	return result.Stdout
}

func (p project) orlop() string { return filepath.Join(p.env.Dir, "orlop") }

func (p project) read(name string) string {
	p.t.Helper()
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	require.NoError(p.t, err)
	return string(data)
}

// generate writes a provider, and requires it to be small, tidy and conformant.
func generate(t *testing.T, name, kind string) project {
	t.Helper()
	p := project{t: t, env: e2e.Shared(t), dir: filepath.Join(testbed.TempDir(t), "my providers")}
	require.NoError(t, os.Mkdir(p.dir, 0o700))
	p.run(p.orlop(), "provider", "new", name, "--kind", kind, "--orlop-source", testbed.Path(t))
	p.dir = filepath.Join(p.dir, "orlop-provider-"+name)

	assert.Less(t, strings.Count(p.read("main.go"), "\n"), 100)
	assert.Empty(t, p.run("go", "fmt", "./..."), "files were not formatted")
	assert.Contains(t, p.run("make", "test"), "ok")
	p.run("make", "build")
	assert.NotContains(t, p.run(p.orlop(), "provider", "test", "bin/orlop-provider-"+name, "-f",
		"example.yaml"), "FAIL")
	return p
}

// serve has the unmodified host load the plugin, and applies the example.
func (p project) serve() {
	flags := []string{"--plugin-dir", filepath.Join(p.dir, "bin")}
	p.env.StartHost(e2e.HostOptions{Args: flags, InstallArgs: flags})
	p.env.Apply(p.read("example.yaml"))
}

func TestANewVolumeProviderServesAShare(t *testing.T) {
	p := generate(t, "acme", "volume")

	p.serve()

	p.env.WaitReady(&v1alpha1.Share{ObjectMeta: e2e.Named("scratch")})
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("default", "scratch")}
	p.env.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(claim.Spec.VolumeName)}
	p.env.Get(volume)
	assert.Equal(t, "acme.csi.example.com", volume.Spec.CSI.Driver)
	assert.Equal(t, "orlop_scratch_default", volume.Spec.CSI.VolumeAttributes["volume"])

	// As under a debugger: the author starts the program, and a command attaches to it.
	socket := filepath.Join(testbed.TempDir(t), "debug.sock")
	debugged := exec.Command(filepath.Join(p.dir, "bin", "orlop-provider-acme"))
	debugged.Env = []string{"ORLOP_PLUGIN_DEBUG=" + socket}
	process := testbed.StartProcess(t, debugged, filepath.Join(p.dir, "debug.log"))
	p.env.Eventually(func(t testbed.T) { assert.Contains(t, process.Log(), "--plugin-attach acme="+socket) })
	assert.Contains(t, p.run(p.orlop(), "render", "-f", "example.yaml", "--plugin-attach", "acme="+socket),
		"volume: orlop_scratch_default")
}

func TestANewBlockProviderMakesAndGrowsAVolume(t *testing.T) {
	p := generate(t, "disks", "block")
	assert.NotContains(t, p.run("make", "test"), "TestConformance/linked: ", "its hooks leave no check skipped")
	assert.Contains(t, p.run(p.orlop(), "render", "-f", "example.yaml", "--plugin-dir", "bin"), "ReadWriteOnce")

	p.serve()

	share := &v1alpha1.Share{ObjectMeta: e2e.Named("database")}
	p.env.WaitReady(share)
	p.env.Patch(share, "{spec: {capacity: 20Gi}}")
	p.env.WaitReady(share)

	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("default", "database")}
	p.env.Get(claim)
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(claim.Spec.VolumeName)}
	p.env.Get(volume)
	assert.Equal(t, "20Gi", volume.Spec.Capacity.Storage().String())
	assert.Regexp(t, "^vol-", volume.Spec.CSI.VolumeHandle)
	assert.Equal(t, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, volume.Spec.AccessModes)
}

func TestANewHostProviderDefinesANode(t *testing.T) {
	// YAML would take this name for a boolean, if a template left it unquoted.
	p := generate(t, "no", "host")

	assert.Contains(t, p.run("make", "manifests"), "arrayhosts")

	p.serve()

	p.env.Eventually(func(t testbed.T) {
		var hosts v1alpha1.ArrayHostList
		require.NoError(t, p.env.Client.List(context.Background(), &hosts))
		require.Len(t, hosts.Items, 1)
		assert.Equal(t, "test_iqn.2026-01.com.example:worker-1", hosts.Items[0].Status.HostName)
		assert.True(t, meta.IsStatusConditionTrue(hosts.Items[0].Status.Conditions, v1alpha1.ConditionReady))
	})
}

func TestANewDriverProviderDeploysItsDriver(t *testing.T) {
	p := generate(t, "acme-csi", "driver")

	p.serve()

	p.env.WaitExists(&storagev1.CSIDriver{ObjectMeta: e2e.Named("acme-csi.csi.example.com")})
	p.env.WaitExists(&appsv1.DaemonSet{ObjectMeta: e2e.In(e2e.DefaultNamespace, "acme-csi.csi.example.com-node")})

	var values struct {
		Plugins map[string]struct {
			Image, Path, SHA256          string
			ClusterRules, NamespaceRules []rbacv1.PolicyRule
			CRDs                         []map[string]any
		}
	}
	require.NoError(t, yaml.UnmarshalStrict([]byte(p.run("make", "values", "IMAGE=example.test/acme:v1")), &values))
	plugin := values.Plugins["acme-csi"]
	assert.Equal(t, "example.test/acme:v1", plugin.Image)
	assert.Contains(t, p.read("Dockerfile"), "COPY dist/orlop-provider-acme-csi "+plugin.Path+"\n")
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(p.read("dist/orlop-provider-acme-csi")))), plugin.SHA256)
	assert.Contains(t, fmt.Sprint(plugin.ClusterRules), "csidrivers")
	assert.NotContains(t, fmt.Sprint(plugin.ClusterRules), "backends", "the host has those rights anyway")
	assert.Contains(t, fmt.Sprint(plugin.NamespaceRules), "daemonsets")
	assert.Len(t, plugin.CRDs, 1)
}

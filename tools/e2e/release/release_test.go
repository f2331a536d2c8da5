// Package release_test gets Orlop in each way that it ships, in folders outside the checkout.
package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/published"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const driver = `{apiVersion: csi.ceph.io/v1, kind: Driver, metadata: {name: rbd.csi.ceph.com, namespace: orlop-system}}`

func TestMain(m *testing.M) { e2e.Main(m, e2e.Options{}) }

var release = e2e.Once(published.New)

func providers(t *testing.T) (names []string) {
	folders, err := os.ReadDir(testbed.Path(t, "providers"))
	require.NoError(t, err)
	for _, folder := range folders {
		names = append(names, folder.Name())
	}
	return names
}

// checkInstalled runs orlop in an empty folder and environment.
func checkInstalled(t *testing.T, program string, plugins ...string) {
	t.Helper()
	home := testbed.TempDir(t)
	orlop := func(args ...string) string {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home}
		result := e2e.Exec(t, cmd)
		require.Zero(t, result.Code, result.Stderr)
		return result.Stdout
	}
	assert.Contains(t, orlop("version"), published.Version)
	found := orlop("providers")
	for _, name := range plugins {
		assert.Regexp(t, `(?m)^`+name+` .*`+published.Version, found)
	}
	var rendered []string
	for _, obj := range e2e.Decode(t,
		orlop("render", "-f", testbed.WriteFile(t, home, "driver.yaml", []byte(driver)))) {
		rendered = append(rendered, obj.GetKind()+" "+obj.GetName())
	}
	assert.Subset(t, rendered, []string{
		"CSIDriver rbd.csi.ceph.com", "Deployment rbd.csi.ceph.com-ctrlplugin", "DaemonSet rbd.csi.ceph.com-nodeplugin",
	})
}

func TestMakeDistAndMakeInstall(t *testing.T) {
	t.Parallel()
	r, dir := release(t), testbed.TempDir(t)
	dist, prefix := filepath.Join(r.Dir, "dist"), "orlop_"+published.Version+"_"
	name := prefix + runtime.GOOS + "_" + runtime.GOARCH

	r.Run(t, r.Dir, "make", "dist")

	assert.Contains(t, r.Run(t, dist, "sha256sum", "--check", "--strict", "SHA256SUMS"), name+".tar.gz: OK")
	r.Run(t, dir, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
	checkInstalled(t, filepath.Join(dir, name, "orlop"), providers(t)...)
	assert.FileExists(t, filepath.Join(dir, name, "LICENSE"))

	helm, err := testbed.Helm()
	require.NoError(t, err)
	assert.Contains(t, r.Run(t, dir, helm, "template", filepath.Join(dist, prefix+"chart.tgz"), "--set",
		"image.repository=example.test/orlop"),
		"example.test/orlop:"+published.Version)

	r.Run(t, r.Dir, "make", "install", "PREFIX="+filepath.Join(dir, "my tools"))

	// Through a link, as a package manager would put it on the PATH.
	require.NoError(t, os.Symlink(filepath.Join(dir, "my tools", "bin", "orlop"), filepath.Join(dir, "orlop")))
	checkInstalled(t, filepath.Join(dir, "orlop"), providers(t)...)
}

func TestGoInstall(t *testing.T) {
	t.Parallel()
	r, dir := release(t), testbed.TempDir(t)
	install := func(pkg string, flags ...string) {
		cmd := r.Command(dir, "go", append(append([]string{"install"}, flags...),
			"github.com/orlop-storage/orlop/"+pkg+"@"+published.Version)...)
		cmd.Env = append(cmd.Env, "GOBIN="+dir)
		require.NoError(t, testbed.Run(cmd))
	}

	install("host/cmd/orlop")
	for _, name := range providers(t) {
		if pkg := "providers/" + name + "/cmd/orlop-provider-" + name; name == "ceph" {
			install(pkg)
		} else {
			// This fetches the module and resolves every import, and spares compiling it.
			install(pkg, "-n")
		}
	}

	checkInstalled(t, filepath.Join(dir, "orlop"), "ceph")
}

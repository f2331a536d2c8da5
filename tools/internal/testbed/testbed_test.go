package testbed_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// ownerVariable makes the test binary start a server, and wait to be ended.
const ownerVariable = "TESTBED_BE_OWNER"

func TestMain(m *testing.M) {
	if os.Getenv(ownerVariable) != "" {
		var scope testbed.Scope
		server := testbed.StartProcess(&scope, exec.Command("sleep", "600"), os.DevNull)
		fmt.Println(server.PID(), testbed.TempDir(&scope))
		_ = server.Wait()
		return
	}
	os.Exit(m.Run())
}

func TestNothingOutlivesItsOwner(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Setenv("TMPDIR", t.TempDir())
			cmd := exec.Command(os.Args[0])
			cmd.Env = append(os.Environ(), ownerVariable+"=1")
			owner := testbed.StartProcess(t, cmd, filepath.Join(t.TempDir(), "log"))
			var (
				server int
				dir    string
			)
			require.NoError(t, owner.Await(func() error {
				_, err := fmt.Sscanf(owner.Log(), "%d %s\n", &server, &dir)
				return err
			}))
			require.NoError(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-time.Hour)))
			testbed.TempDir(t)
			require.DirExists(t, dir, "a folder in use was swept")
			require.NoError(t, syscall.Kill(server, 0), "the server is not running")

			require.NoError(t, owner.Signal(signal))
			require.Error(t, owner.Wait())
			testbed.WaitEnded(t, server)
			testbed.TempDir(t)
			assert.NoDirExists(t, dir)
		})
	}
}

func TestAwaitShowsWhyAServerEnded(t *testing.T) {
	server := testbed.StartProcess(t, exec.Command("sh", "-c", "echo bad flag; exit 3"),
		filepath.Join(t.TempDir(), "log"))
	err := server.Await(func() error { return errors.New("not ready") })
	require.ErrorContains(t, err, "exit status 3")
	require.ErrorContains(t, err, "bad flag")
}

func TestInstallHappensOnceAndWhole(t *testing.T) {
	t.Setenv("ORLOP_CACHE", t.TempDir())
	write := func(dir, name string) error { return os.MkdirAll(filepath.Join(dir, name), 0o700) }
	_, err := testbed.Install("part", "1", func(dir string) error {
		return errors.Join(write(dir, "half"), errors.New("cut short"))
	})
	require.ErrorContains(t, err, "cut short")

	var fills atomic.Int32
	install := func(version string) {
		dir, err := testbed.Install("part", version, func(dir string) error {
			fills.Add(1)
			return write(dir, version)
		})
		assert.NoError(t, err)
		assert.DirExists(t, filepath.Join(dir, version))
		assert.NoDirExists(t, filepath.Join(dir, "half"))
	}
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() { install("1") })
	}
	racers.Wait()
	assert.EqualValues(t, 1, fills.Load())
	install("2")
	assert.EqualValues(t, 2, fills.Load())
}

func TestMissingPrerequisiteIsNamed(t *testing.T) {
	t.Setenv("ORLOP_CACHE", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	_, err := testbed.InstallConda("part", "part=1")
	var missing *testbed.MissingError
	require.ErrorAs(t, err, &missing)
	assert.Equal(t, "micromamba", missing.What)
}

func TestKubebuilderAssetsWin(t *testing.T) {
	assets := t.TempDir()
	etcd := testbed.WriteFile(t, assets, "etcd", nil)
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	path, err := testbed.Program("etcd")
	require.NoError(t, err)
	assert.Equal(t, etcd, path)

	t.Setenv("KUBEBUILDER_ASSETS", filepath.Join(assets, "typo"))
	_, err = testbed.Program("etcd")
	require.ErrorContains(t, err, "KUBEBUILDER_ASSETS")
}

func TestReservedPortsDifferAndCanBeBound(t *testing.T) {
	// So many would collide almost surely, were they not reserved.
	const count = 500
	ports := map[testbed.Port]bool{}
	for range count {
		port := testbed.FreePort(t)
		ports[port] = true
		listener, err := net.Listen("tcp", port.Addr())
		require.NoError(t, err)
		require.NoError(t, listener.Close())
	}
	assert.Len(t, ports, count)
}

// verdict records what [testbed.Optional] does with a test.
type verdict struct {
	testing.TB
	skipped, failed bool
}

func (v *verdict) Skip(...any)           { v.skipped = true }
func (v *verdict) Errorf(string, ...any) { v.failed = !v.skipped }
func (v *verdict) FailNow()              {}

func TestOnlyMissingPartsSkipAndNotInCI(t *testing.T) {
	missing := &testbed.MissingError{What: "tgtd", Remedy: "install tgt"}
	for _, tc := range []struct {
		ci              string
		err             error
		skipped, failed bool
	}{
		{ci: "", err: nil},
		{ci: "", err: missing, skipped: true},
		{ci: "true", err: missing, failed: true},
		{ci: "", err: errors.New("disk full"), failed: true},
	} {
		t.Setenv("CI", tc.ci)
		got := verdict{TB: t}
		testbed.Optional(&got, tc.err)
		assert.Equal(t, verdict{t, tc.skipped, tc.failed}, got, "CI=%s, %v", tc.ci, tc.err)
	}
}

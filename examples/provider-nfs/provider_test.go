package nfs_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/providertest"
	nfs "github.com/orlop-storage/orlop/examples/provider-nfs"
)

// newExport returns a directory that stands for a mounted export, and its Backend.
func newExport(t *testing.T) (string, provider.Backend) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, ".orlop"), 0o700))
	return dir, provider.Backend{
		Config: fmt.Appendf(nil, `{"server": "Filer.test", "export": "/exports/k8s/", "mountedAt": %q}`, dir),
	}
}

func ensure(t *testing.T, backend provider.Backend, volume provider.Volume) provider.VolumeResult {
	t.Helper()
	resp, err := nfs.New().EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{
		Backend: backend, Volumes: []provider.Volume{volume},
	})
	require.NoError(t, err)
	return resp.Results[0]
}

func remove(t *testing.T, backend provider.Backend, volume provider.Volume) error {
	t.Helper()
	_, err := nfs.New().DeleteVolume(t.Context(), provider.DeleteVolumeRequest{Backend: backend, Volume: volume})
	return err
}

func TestConformance(t *testing.T) {
	dir, backend := newExport(t)
	marks := filepath.Join(dir, ".orlop")
	hooks := providertest.Hooks{
		MakeUnmarked: func(_ context.Context, volume string) error {
			return os.Mkdir(filepath.Join(dir, volume), 0o700)
		},
		Remove: func(_ context.Context, volume string) error {
			return errors.Join(os.RemoveAll(filepath.Join(dir, volume)), os.RemoveAll(filepath.Join(marks, volume)))
		},
		SetDown: func(_ context.Context, down bool) error {
			if down {
				return os.Rename(marks, marks+"-away")
			}
			return os.Rename(marks+"-away", marks)
		},
	}
	providertest.Run(t, nfs.New(), "./cmd/orlop-provider-nfs", providertest.Fixture{Backend: backend, Hooks: hooks})
}

func TestPlan(t *testing.T) {
	_, backend := newExport(t)
	req := provider.PlanVolumeRequest{
		Backend: backend, Share: provider.Share{Name: "home", PerTenant: true}, Tenant: "ada", ReadOnly: true,
		PersistentVolume: "pv-1",
	}

	plan, err := nfs.New().PlanVolume(t.Context(), req)

	require.NoError(t, err)
	assert.Equal(t, provider.PlanVolumeResponse{Volume: "home_ada", Mount: provider.Mount{
		Driver:     "nfs.csi.k8s.io",
		Handle:     "filer.test#exports/k8s#home_ada#pv-1",
		Attributes: map[string]string{"server": "filer.test", "share": "/exports/k8s", "subDir": "home_ada"},
		Options:    []string{"ro"},
	}}, plan)
}

func TestNoVolumeLeavesTheExportOrReachesTheMarks(t *testing.T) {
	_, backend := newExport(t)
	for _, name := range []string{
		"..", ".", ".orlop", "a/b", "/etc", "${pvc.metadata.name}", "a#b", strings.Repeat("x", 256),
	} {
		share := provider.Share{Name: "home", Parameters: fmt.Appendf(nil, `{"existing": %q}`, name)}
		_, err := nfs.New().PlanVolume(t.Context(), provider.PlanVolumeRequest{Backend: backend, Share: share})
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err), name)
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(remove(t, backend, provider.Volume{Name: name})), name)
	}
}

func TestAnExportThatIsNotMountedIsNotEmpty(t *testing.T) {
	dir, backend := newExport(t)
	require.NoError(t, os.Remove(filepath.Join(dir, ".orlop")))

	_, err := nfs.New().EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{
		Backend: backend, Volumes: []provider.Volume{{Name: "a"}},
	})

	assert.Equal(t, provider.CodeUnavailable, provider.CodeOf(err))
	assert.NoDirExists(t, filepath.Join(dir, "a"))
	assert.Equal(t, provider.CodeUnavailable, provider.CodeOf(remove(t, backend, provider.Volume{Name: "a"})))
}

func TestADirectoryThatOrlopDidNotMakeIsNeverDeleted(t *testing.T) {
	dir, backend := newExport(t)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "old"), 0o700))
	shared := provider.Volume{Name: "old", ShareUID: "uid"}
	tenants := provider.Volume{Name: "old", ShareUID: "uid", Tenant: "ada"}

	assert.Zero(t, ensure(t, backend, shared))
	assert.Equal(t, provider.CodeConflict, provider.CodeOf(remove(t, backend, shared)))
	assert.Equal(t, provider.CodeConflict, ensure(t, backend, tenants).Err.Code)

	tenants.Adopt = true
	assert.Zero(t, ensure(t, backend, tenants))
	assert.Equal(t, provider.CodeConflict, provider.CodeOf(remove(t, backend, tenants)))
	assert.DirExists(t, filepath.Join(dir, "old"))
}

func TestAMarkWithoutItsDirectoryIsFinished(t *testing.T) {
	dir, backend := newExport(t)
	volume := provider.Volume{Name: "home_ada", ShareUID: "uid", Tenant: "ada"}
	require.True(t, ensure(t, backend, volume).Created)
	require.NoError(t, os.Remove(filepath.Join(dir, volume.Name)))

	assert.True(t, ensure(t, backend, volume).Created)

	info, err := os.Stat(filepath.Join(dir, volume.Name))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o777), info.Mode().Perm())
}

package backup

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
)

func copyOf(name, account, folder string) *v1alpha1.VolumeBackup {
	volume := &v1alpha1.VolumeBackup{Spec: v1alpha1.VolumeBackupSpec{
		Method: v1alpha1.MethodCopy, SourceID: account, Source: &v1alpha1.ShareVolume{Volume: "v", Path: folder},
	}}
	volume.Name, volume.Status.Phase = name, v1alpha1.PhaseCompleted
	return volume
}

func TestAFolderIsNotCopiedAgainBelowOneThatIs(t *testing.T) {
	made := copies{}
	made.add(copyOf("team", "acct", "/team/"))
	for _, c := range []struct{ account, folder, want string }{
		{"acct", "team", "team"}, {"acct", "team/a/b", "team"},
		{"acct", "teams", ""}, {"acct", "", ""}, {"other", "team", ""},
	} {
		assert.Equal(t, c.want, made.covering(locationOf(copyOf("", c.account, c.folder).Spec)), c)
	}
}

func TestWhatTheManifestRecordsOfAVolume(t *testing.T) {
	moved, snapshot := &v1alpha1.ResticSnapshot{ID: "abc"}, &v1alpha1.Snapshot{Handle: "snap"}
	wide := copyOf("wide", "acct", "team")
	wide.Status.Restic = moved
	source := &v1alpha1.ShareVolume{Volume: "v", Path: "team/a"}
	for name, c := range map[string]struct {
		change func(*v1alpha1.VolumeBackup)
		want   *archive.Volume
	}{
		"a folder of another's copy": {
			func(v *v1alpha1.VolumeBackup) { v.Spec.CopiedBy = "wide" },
			&archive.Volume{Restic: moved, Folder: "a", Source: source, BackendID: "acct"},
		},
		"a snapshot that is moved, and yet to be deleted": {
			func(v *v1alpha1.VolumeBackup) { v.Status.Restic, v.Status.Snapshot = moved, snapshot },
			&archive.Volume{Restic: moved, Source: source, BackendID: "acct"},
		},
		"a Share's disk that could not be moved": {
			func(v *v1alpha1.VolumeBackup) { v.Status.Snapshot = snapshot },
			&archive.Volume{Snapshot: snapshot, BackendID: "acct"},
		},
		"a snapshot whose move failed": {
			change: func(v *v1alpha1.VolumeBackup) {
				v.Status.Snapshot, v.Status.Phase = snapshot, v1alpha1.PhaseFailed
			},
		},
		"a copy whose maker is gone": {change: func(v *v1alpha1.VolumeBackup) { v.Spec.CopiedBy = "absent" }},
	} {
		volume := copyOf("narrow", "acct", "team/a")
		c.change(volume)
		got, saved := savedData(volume, map[string]*v1alpha1.VolumeBackup{"wide": wide})
		if assert.Equal(t, c.want != nil, saved, name) && saved {
			assert.Equal(t, *c.want, got, name)
		}
	}
}

func TestABackupIsForgottenWhereverAJobHasRunForIt(t *testing.T) {
	volumes := make([]v1alpha1.VolumeBackup, 3)
	volumes[0].Spec.Repository, volumes[0].Status.Uploads = "restic/failed", 1
	volumes[1].Spec.Repository = "restic/never-started"
	volumes[2].Status.Uploads = 1
	manifest := &archive.Manifest{Volumes: []archive.Volume{
		{Restic: &v1alpha1.ResticSnapshot{Repository: "restic/saved", ID: "a"}}, {File: &v1alpha1.StoredFile{}},
	}}
	assert.Equal(t, []string{"restic/failed", "restic/saved"}, repositoriesOf(volumes, manifest))
	assert.Equal(t, []string{"restic/failed"}, repositoriesOf(volumes, nil))
}

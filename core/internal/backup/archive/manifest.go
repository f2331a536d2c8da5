// Package archive is the stored form of a backup. docs/backup/format.md describes it.
package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
)

// FormatVersion rises when an older Orlop would misread a backup. One that is not
// encrypted is still written as plainFormat.
const (
	FormatVersion = 2
	plainFormat   = 1
)

// ErrDamaged is in the chain of every error that blames what is stored, and not
// the way to it.
var ErrDamaged = errors.New("the backup is damaged")

func damagedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// Manifest describes a backup. It is written last: without it there is no backup.
type Manifest struct {
	FormatVersion int    `json:"formatVersion"`
	Name          string `json:"name"`
	// UID is that of the Backup object that made it.
	UID       string              `json:"uid"`
	Cluster   string              `json:"cluster"`
	Schedule  string              `json:"schedule,omitempty"`
	Spec      v1alpha1.BackupSpec `json:"spec"`
	Phase     v1alpha1.Phase      `json:"phase"`
	Started   metav1.Time         `json:"startTimestamp"`
	Completed metav1.Time         `json:"completionTimestamp"`
	// Recipient is the public half of the key that it is encrypted with, if it is.
	Recipient string `json:"recipient,omitempty"`
	// Objects is the tarball, and Resources counts its objects by resource.
	Objects   v1alpha1.StoredFile `json:"objects"`
	Resources map[string]int64    `json:"resources"`
	// Claims counts those whose data the backup set out to save, and Volumes has those that it did.
	Claims   int64              `json:"claims,omitempty"`
	Volumes  []Volume           `json:"volumes,omitempty"`
	Problems []v1alpha1.Problem `json:"problems,omitempty"`
}

// storedManifest lists separately the claims that lead to only a folder of a file. An older
// Orlop, which ignores Folder, then restores nothing for them instead of the whole file.
type storedManifest struct {
	Manifest
	Folders []Volume `json:"folders,omitempty"`
	// Private is [privateFields], encrypted.
	Private []byte `json:"private,omitempty"`
}

func (m *Manifest) stored() storedManifest {
	s := storedManifest{Manifest: *m}
	s.Volumes = nil
	for _, volume := range m.Volumes {
		if volume.Folder == "" {
			s.Volumes = append(s.Volumes, volume)
		} else {
			s.Folders = append(s.Folders, volume)
		}
	}
	return s
}

func (s *storedManifest) merged() *Manifest {
	s.Volumes = append(s.Volumes, s.Folders...)
	slices.SortStableFunc(s.Volumes, func(a, b Volume) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Claim, b.Claim))
	})
	return &s.Manifest
}

// Items counts the objects.
func (m *Manifest) Items() (total int64) {
	for _, count := range m.Resources {
		total += count
	}
	return total
}

// Status returns the status of a Backup that stands for the manifest, without conditions.
func (m *Manifest) Status() v1alpha1.BackupStatus {
	status := v1alpha1.BackupStatus{Cluster: m.Cluster, Recipient: m.Recipient}
	status.Phase, status.Stage = m.Phase, v1alpha1.StageFinished
	status.StartTimestamp, status.CompletionTimestamp = m.Started.DeepCopy(), m.Completed.DeepCopy()
	status.Progress = v1alpha1.BackupProgress{
		TotalItems: m.Items(), ItemsBackedUp: m.Items(),
		TotalVolumes: max(m.Claims, int64(len(m.Volumes))), VolumesBackedUp: int64(len(m.Volumes)),
	}
	report.Of(m.Problems).AddTo(&status.RunStatus)
	return status
}

func (m *Manifest) check(name string) error {
	switch {
	case m.FormatVersion > FormatVersion:
		return damagedf("its format is version %d and this Orlop reads up to %d; use a newer Orlop",
			m.FormatVersion, FormatVersion)
	case m.FormatVersion < 1 || m.UID == "" ||
		m.Phase != v1alpha1.PhaseCompleted && m.Phase != v1alpha1.PhasePartiallyFailed:
		return damagedf("%s lacks formatVersion, uid or phase", ManifestFile)
	case m.Name != name:
		return damagedf("the folder %q holds the backup %q; give the folder that name", name, m.Name)
	}
	for _, volume := range m.Volumes {
		if fault := volume.fault(); fault != "" {
			return damagedf("the volume %s/%s %s", volume.Namespace, volume.Claim, fault)
		}
		if volume.Folder != CleanPath(volume.Folder) {
			return damagedf("the folder %q of %s/%s is not a clean path", volume.Folder, volume.Namespace, volume.Claim)
		}
	}
	for _, file := range m.Files() {
		if !fs.ValidPath(file.Name) || file.Name == "." {
			return damagedf("the file name %q leaves the backup's folder", file.Name)
		}
	}
	return nil
}

// Files lists the tarball and the copies of volumes, each once.
func (m *Manifest) Files() []v1alpha1.StoredFile {
	files := []v1alpha1.StoredFile{m.Objects}
	seen := map[v1alpha1.StoredFile]bool{}
	for _, volume := range m.Volumes {
		if volume.File != nil && !seen[*volume.File] {
			seen[*volume.File] = true
			files = append(files, *volume.File)
		}
	}
	return files
}

// Snapshots returns the restic snapshots that hold its volumes, each once.
func (m *Manifest) Snapshots() (snapshots []v1alpha1.ResticSnapshot) {
	seen := map[string]bool{}
	for _, volume := range m.Volumes {
		if volume.Restic != nil && !seen[volume.Restic.ID] {
			seen[volume.Restic.ID], snapshots = true, append(snapshots, *volume.Restic)
		}
	}
	return snapshots
}

// CheckSizes finds the damage that a listing shows: a file that is gone, or has another size.
func (m *Manifest) CheckSizes(listed Sizes) error {
	for _, file := range m.Files() {
		switch size, ok := listed[file.Name]; {
		case !ok:
			return damagedf("%s is missing", file.Name)
		case size != file.Size:
			return damagedf("%s has %d bytes, and the manifest says %d", file.Name, size, file.Size)
		}
	}
	return nil
}

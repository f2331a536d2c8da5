package backup

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/restic"
)

// Archive is a backup as its store has it.
type Archive struct {
	// Backend names the store.
	Backend string `json:"backend"`
	// Resources counts the objects by resource.
	Resources map[string]int64 `json:"resources"`
	// Volumes lists the claims whose data is saved.
	Volumes []Volume `json:"volumes,omitempty"`
	// Problems is the whole list.
	Problems []v1alpha1.Problem `json:"problems,omitempty"`

	found job.Found
}

// Volume is a claim's saved data: a CSI snapshot, or a file or restic snapshot in the store.
type Volume struct {
	// Claim is namespace/name.
	Claim    string                   `json:"claim"`
	Snapshot *v1alpha1.Snapshot       `json:"snapshot,omitempty"`
	File     *v1alpha1.StoredFile     `json:"file,omitempty"`
	Restic   *v1alpha1.ResticSnapshot `json:"restic,omitempty"`
	// Folder is the part of File or Restic that the claim leads to. Empty is all of it.
	Folder string `json:"folder,omitempty"`
}

// Open reads a backup's manifest. With backend empty, it looks in every store.
func (c *Client) Open(ctx context.Context, name, backend string) (*Archive, error) {
	found, err := c.find(ctx, v1alpha1.RestoreSpec{BackupName: name, Backend: backend})
	if err != nil {
		return nil, err
	}
	a := &Archive{
		Backend: found.Folder.Backend.Name, Resources: found.Manifest.Resources,
		Problems: found.Manifest.Problems, found: found,
	}
	for _, volume := range found.Manifest.Volumes {
		a.Volumes = append(a.Volumes, Volume{
			Claim:    volume.Namespace + "/" + volume.Claim,
			Snapshot: volume.Snapshot, File: volume.File, Restic: volume.Restic, Folder: volume.Folder,
		})
	}
	return a, nil
}

// Verify reads every file of the backup, and makes the checks that a restore makes.
// It reads each repository whole, with the restic on PATH. It cannot see into CSI snapshots.
func (a *Archive) Verify(ctx context.Context) error {
	if err := a.found.Folder.Verify(ctx, a.found.Manifest); err != nil {
		return err
	}
	var errs []error
	for _, snapshot := range a.found.Manifest.Snapshots() {
		err := restic.Check(ctx, a.found.Folder.Store, snapshot)
		if errors.Is(err, restic.ErrNotInstalled) {
			return err
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Download writes the gzipped tarball of the objects or, given a claim as namespace/name,
// of its data, decrypted. A repository needs restic on PATH. If it fails, discard what it wrote.
func (a *Archive) Download(ctx context.Context, claim string, to io.Writer) error {
	folder, manifest := a.found.Folder, a.found.Manifest
	if err := folder.Opens(manifest); err != nil {
		return err
	}
	if claim == "" {
		return folder.Download(ctx, manifest.Objects, to)
	}
	for _, volume := range manifest.Volumes {
		switch {
		case volume.Namespace+"/"+volume.Claim != claim:
		case volume.File != nil:
			return folder.DownloadVolume(ctx, volume, to)
		case volume.Restic != nil:
			return restic.Dump(ctx, folder.Store, *volume.Restic, volume.Folder, to)
		}
	}
	return fmt.Errorf("the backup has no copy of the claim %q; only Shares' claims and moved snapshots are copied, "+
		"and they are named NAMESPACE/NAME", claim)
}

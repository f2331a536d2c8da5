package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
)

// location is a folder of a volume, by whichever Backend it is reached.
type location struct{ account, volume, path string }

// locationOf is zero for what is not copied.
func locationOf(spec v1alpha1.VolumeBackupSpec) location {
	if spec.Method != v1alpha1.MethodCopy || spec.Source == nil {
		return location{}
	}
	source := spec.Source
	return location{cmp.Or(spec.SourceID, "Backend "+source.Backend), source.Volume, archive.CleanPath(source.Path)}
}

// copies has the name of the VolumeBackup that copies each location.
type copies map[location]string

// covering returns the VolumeBackup whose copy has all of a location, or "".
func (c copies) covering(at location) string {
	for c[at] == "" && at.path != "" {
		at.path = archive.CleanPath(path.Dir(at.path))
	}
	return c[at]
}

func (c copies) add(volume *v1alpha1.VolumeBackup) {
	if at := locationOf(volume.Spec); at.volume != "" && volume.Spec.CopiedBy == "" {
		c[at] = volume.Name
	}
}

func byName(volumes []v1alpha1.VolumeBackup) map[string]*v1alpha1.VolumeBackup {
	named := make(map[string]*v1alpha1.VolumeBackup, len(volumes))
	for i := range volumes {
		named[volumes[i].Name] = &volumes[i]
	}
	return named
}

// finishDuplicates gives each VolumeBackup with copiedBy the result of the one that made the copy.
func (p *backupProcessor) finishDuplicates(ctx context.Context, volumes []v1alpha1.VolumeBackup) error {
	named := byName(volumes)
	for _, volume := range named {
		if volume.Spec.CopiedBy == "" || volume.Status.Phase.Final() {
			continue
		}
		if err := p.finishDuplicate(ctx, volume, named[volume.Spec.CopiedBy]); err != nil {
			return err
		}
	}
	return nil
}

func (p *backupProcessor) finishDuplicate(ctx context.Context, volume, copier *v1alpha1.VolumeBackup) error {
	j := p.Begin(volume, &volume.Status.RunStatus, "")
	switch {
	case copier == nil:
		return j.Stop(ctx, v1alpha1.PhaseFailed, errors.New("the VolumeBackup that was to copy it was deleted"))
	case copier.Status.File == nil && copier.Status.Restic == nil:
		return j.Stop(ctx, v1alpha1.PhaseFailed, errors.New(copier.Status.FailureReason))
	}
	done := fmt.Sprintf("its data is in the copy of the claim %s/%s", copier.Spec.Namespace, copier.Spec.ClaimName)
	return j.Complete(ctx, done, func() {
		volume.Status.Errors, volume.Status.Problems = copier.Status.Errors, copier.Status.Problems
	})
}

// savedData returns the manifest's entry for a VolumeBackup, or false if nothing was saved.
func savedData(volume *v1alpha1.VolumeBackup, named map[string]*v1alpha1.VolumeBackup) (archive.Volume, bool) {
	spec, state := volume.Spec, volume.Status
	saved := archive.Volume{
		Namespace: spec.Namespace, Claim: spec.ClaimName, Snapshot: state.Snapshot, File: state.File,
		Restic: state.Restic, Source: spec.Source, BackendID: spec.SourceID,
	}
	if saved.Restic != nil {
		saved.Snapshot = nil // It is being deleted.
	} else if saved.Snapshot != nil {
		saved.Source = nil // It is a Share's disk that could not be moved.
	}
	if copier := named[spec.CopiedBy]; copier != nil && !saved.InStore() {
		saved.File, saved.Restic = copier.Status.File, copier.Status.Restic
		saved.Folder, _ = archive.Within(locationOf(copier.Spec).path, locationOf(spec).path)
	}
	ended := state.Phase == v1alpha1.PhaseCompleted || state.Phase == v1alpha1.PhasePartiallyFailed
	return saved, ended && (saved.InStore() || saved.Snapshot != nil)
}

package share

import (
	"cmp"
	"context"
	"fmt"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// deleteVolumes carries out the steps that delete. One that the backend refuses becomes KeepVolume,
// and one that fails stops no other.
func (r *reconciler) deleteVolumes(
	ctx context.Context, at inspection, deletion *v1alpha1.PendingDeletion, steps []plan.Step,
) error {
	var failures []error
	for i, step := range steps {
		if step.Action != plan.DeleteVolume {
			continue
		}
		if r.table.editCount() != at.edits {
			return errOutdated // A Share may have come to lead to it.
		}
		outcome, err := deleteVolume(ctx, at.connection, deletion, step)
		what := "volume"
		if step.Folder != "" {
			what = "folder"
		}
		switch {
		case provider.CodeOf(err) == provider.CodeConflict:
			steps[i].Action, steps[i].Reason = plan.KeepVolume, fmt.Sprintf("this Share did not make it: %v", err)
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			failures = append(failures, fmt.Errorf("volume %s: %w", step.Volume.Name, err))
		case outcome == provider.OutcomeDeleted:
			r.auditData(what+" deleted", at.connection.Backend.Name, deletion, step)
		case outcome != provider.OutcomeAbsent:
			r.auditData(what+" deleted, if it was there", at.connection.Backend.Name, deletion, step)
		}
	}
	if len(failures) > 1 {
		return fmt.Errorf("%w (and %d more)", failures[0], len(failures)-1)
	}
	return cmp.Or(failures...)
}

func deleteVolume(
	ctx context.Context, connection backends.Connection, deletion *v1alpha1.PendingDeletion, step plan.Step,
) (outcome provider.Outcome, err error) {
	for _, creator := range plan.CreatorUIDs(deletion) {
		step.Volume.ShareUID = string(creator)
		if outcome, err = deleteOnce(ctx, connection, step); provider.CodeOf(err) != provider.CodeConflict {
			break
		}
	}
	return outcome, err
}

func deleteOnce(ctx context.Context, connection backends.Connection, step plan.Step) (provider.Outcome, error) {
	if step.Folder != "" {
		folders, err := connection.Provider.Folders()
		if err != nil {
			return "", err
		}
		request := provider.DeleteFolderRequest{Backend: connection.Backend, Volume: step.Volume, Path: step.Folder}
		response, err := folders.DeleteFolder(ctx, request)
		return response.Outcome, err
	}
	volumes, err := connection.Provider.Volumes()
	if err != nil {
		return "", err
	}
	request := provider.DeleteVolumeRequest{Backend: connection.Backend, Volume: step.Volume}
	response, err := volumes.DeleteVolume(ctx, request)
	return response.Outcome, err
}

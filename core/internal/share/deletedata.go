package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/references"
	"github.com/orlop-storage/orlop/core/provider"
)

// deletionFacts is all that is read before data is deleted.
type deletionFacts struct {
	plan.References
	connection backends.Connection
	// edits is the number of Share edits before the reading began.
	edits int
}

// inspect asks the backend and the API server. Only our own PVs come from the
// cache, which may lag: their Shares, which are read live, say the same.
func (r *reconciler) inspect(ctx context.Context, backend string) (found deletionFacts, err error) {
	found.edits = r.table.editCount()
	if found.connection, err = r.monitor.Get(ctx, backend); errors.Is(err, backends.ErrUnchecked) {
		return found, plan.ErrNotKnown
	} else if err != nil {
		return found, err
	}
	search := references.Search{
		Provider: found.connection.Provider, Backend: found.connection.Backend, BackendID: found.connection.ID,
		Plans: &r.plans,
	}
	if found.References, err = search.Shares(ctx, r.client, nil); err != nil {
		return found, err
	}
	volumes := r.store.ownVolumes()
	unmanaged, _ := labels.Parse(v1alpha1.LabelManagedBy + "!=" + r.instance.Name()) // An instance's name is a label.
	err = paging.Each(ctx, r.client, &corev1.PersistentVolumeList{}, func(object client.Object) error {
		volumes = append(volumes, object.(*corev1.PersistentVolume))
		return nil
	}, client.MatchingLabelsSelector{Selector: unmanaged})
	if err != nil {
		return found, fmt.Errorf("list PVs: %w", err)
	}
	others, err := references.Mounters(ctx, r.client)
	if err != nil {
		return found, err
	}
	return found, errors.Join(search.Locate(ctx, &found.References, volumes, others),
		search.List(ctx, &found.References))
}

// deleteVolumes carries out the steps that delete. One that the backend refuses becomes KeepVolume,
// and one that fails stops no other.
func (r *reconciler) deleteVolumes(
	ctx context.Context, at deletionFacts, deletion *v1alpha1.PendingDeletion, steps []plan.Step,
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

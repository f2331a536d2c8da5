package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/provider"
)

// Deletion returns the record, for a Backend's status, of the volumes whose deletion steps defer.
func (s *Share) Deletion(steps []Step, now time.Time) *v1alpha1.PendingDeletion {
	return &v1alpha1.PendingDeletion{
		Share: s.Share.Name, ShareUID: s.Share.UID, Generation: s.Share.Generation, VolumeKey: s.VolumeKey(),
		Parameters: s.Share.Spec.Parameters, History: s.Share.Status.History, BackendID: s.BackendID,
		// It is stored to the second, which must not shorten the delay.
		After:   metav1.NewTime(now.Add(s.delay() + time.Second).Truncate(time.Second)),
		Volumes: Deferred(steps),
	}
}

// Deferred returns the volumes whose deletion some steps put off.
func Deferred(steps []Step) (volumes []v1alpha1.PendingVolume) {
	for _, step := range steps {
		if step.Action == DeferDeletion {
			volumes = append(volumes, v1alpha1.PendingVolume{
				Name: step.Volume.Name, ID: step.Volume.ID, Tenant: step.Volume.Tenant, Path: step.Folder,
			})
		}
	}
	return volumes
}

// Recheck says, of each volume of a pending deletion, whether it goes, waits or is kept
// for good. Until the deletion is due, only the Shares need be set in refs.
func Recheck(
	instance apply.Instance, deletion *v1alpha1.PendingDeletion, refs References, due bool,
) ([]Step, error) {
	share := provider.Share{Name: deletion.VolumeKey, Instance: string(instance)}
	if deletion.Parameters != nil {
		share.Parameters = deletion.Parameters.Raw
	}
	// A later Share with the same key takes the volume over, even if that Share is being deleted too.
	consents := func(other *Terms) bool {
		return other.DeletesData() && (other.Share.UID == deletion.ShareUID || !other.hasKeyOf(share))
	}
	steps := make([]Step, len(deletion.Volumes))
	for i, volume := range deletion.Volumes {
		share.PerTenant = volume.Tenant != ""
		steps[i] = Step{
			Action: DeferDeletion, Folder: volume.Path,
			Reason: "Share " + deletion.Share + " was deleted, and its deletionDelay is over at " +
				formatTime(deletion.After.Time),
			Volume: provider.Volume{
				Name: volume.Name, ID: volume.ID, Share: share, ShareUID: string(deletion.ShareUID),
				Tenant: volume.Tenant,
			},
		}
		if due {
			steps[i].Action = DeleteVolume
		}
		if refs.BackendID != deletion.BackendID {
			steps[i].keep("the Backend now leads to " + refs.BackendID + ", and not to " + deletion.BackendID)
		} else if err := refs.keepIfUsed(&steps[i], consents); err != nil {
			return nil, err
		}
	}
	return steps, nil
}

// PendingDeletionOf returns the deletion that waits for a volume, or nil, and the volume's part in it.
func PendingDeletionOf(backends []*v1alpha1.Backend, id VolumeID) (*v1alpha1.PendingDeletion, v1alpha1.PendingVolume) {
	for _, backend := range backends {
		for i, deletion := range backend.Status.PendingDeletions {
			for _, volume := range deletion.Volumes {
				if (VolumeID{deletion.BackendID, volume.Name}) == id {
					return &backend.Status.PendingDeletions[i], volume
				}
			}
		}
	}
	return nil, v1alpha1.PendingVolume{}
}

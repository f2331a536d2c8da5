package backup

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

func (p *backupProcessor) savesVolumes() bool {
	return p.backup.Spec.EnableVolumeBackup == nil || *p.backup.Spec.EnableVolumeBackup
}

// saveVolumes ends when each volume is copied or has its snapshot, so that post hooks can run.
func (p *backupProcessor) saveVolumes(ctx context.Context) error {
	if p.backup.Status.Progress.TotalVolumes == 0 && p.savesVolumes() {
		if err := p.createVolumeBackups(ctx); err != nil {
			return err
		}
	}
	if _, err := p.awaitVolumes(ctx, func(v *v1alpha1.VolumeBackup) bool {
		return v.Status.Snapshot != nil
	}); err != nil {
		return err
	}
	return p.Enter(ctx, v1alpha1.StagePostHook, nil)
}

// plannedVolume is a VolumeBackup to create, and why its data cannot be saved, if it cannot.
type plannedVolume struct {
	volume  *v1alpha1.VolumeBackup
	skipped *notSaved
	// secrets is 1 if the volume's Backend has a Secret, or else 0.
	secrets int
}

func (p *backupProcessor) planVolume(
	ctx context.Context, volume *v1alpha1.VolumeBackup, skipped *notSaved,
) plannedVolume {
	o := plannedVolume{volume: volume, skipped: skipped}
	if source := volume.Spec.Source; source != nil {
		if backend, err := p.Monitor.Find(ctx, source.Backend); err == nil && backend.Spec.SecretRef != nil {
			o.secrets = 1
		}
	}
	return o
}

func (p *backupProcessor) createVolumeBackups(ctx context.Context) error {
	planned, err := p.planVolumes(ctx)
	if err != nil {
		return err
	}
	// A folder comes after all that contain it. A Backend without a Secret may be unable to read, so it comes last.
	slices.SortStableFunc(planned, func(a, b plannedVolume) int {
		return cmp.Or(cmp.Compare(b.secrets, a.secrets),
			cmp.Compare(len(locationOf(a.volume.Spec).path), len(locationOf(b.volume.Spec).path)))
	})
	created := copies{}
	for _, o := range planned {
		o.volume.Spec.CopiedBy = created.covering(locationOf(o.volume.Spec))
		if err := p.createVolumeBackup(ctx, o); err != nil {
			return err
		}
		created.add(o.volume)
	}
	return p.Save(ctx, func() { p.backup.Status.Progress.TotalVolumes = int64(len(planned)) })
}

func (p *backupProcessor) planVolumes(ctx context.Context) (planned []plannedVolume, err error) {
	methods, err := p.newMethodChooser(ctx)
	if err != nil {
		return nil, err
	}
	resources := slices.Concat(kube.Workloads, []*kube.Resource{kube.Pod, kube.Claim})
	if !p.filter.Narrow() {
		resources = []*kube.Resource{kube.Claim}
	}
	take := func(claim kube.Object) error {
		if claim.Resource.ID != kube.Claims {
			return nil
		}
		volume := p.volumeBackupFor(claim)
		err := methods.choose(ctx, claim, &volume.Spec)
		skipped, isSkipped := errors.AsType[*notSaved](err)
		if isSkipped {
			volume.Spec.Method, err = v1alpha1.MethodNone, nil
		}
		planned = append(planned, p.planVolume(ctx, volume, skipped))
		return err
	}
	err = selection.Walk{Filter: p.filter, Source: p.Cluster, Resources: resources, Take: take}.Run(ctx)
	return planned, err
}

func (p *backupProcessor) volumeBackupFor(claim kube.Object) *v1alpha1.VolumeBackup {
	backup := p.backup
	return &v1alpha1.VolumeBackup{
		ObjectMeta: metav1.ObjectMeta{
			Name:   backup.Name + "-" + apply.Hash([]byte(string(backup.UID) + claim.String()))[:12],
			Labels: labels.Merge(p.Labels(), labels.Set{v1alpha1.LabelBackup: backup.Name}),
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: "Backup",
				Name: backup.Name, UID: backup.UID, Controller: new(true),
			}},
		},
		Spec: v1alpha1.VolumeBackupSpec{
			BackupName: backup.Name, Backend: backup.Spec.Backend, Namespace: claim.Namespace, ClaimName: claim.Name,
			Timeout: backup.Spec.Timeout, SnapshotReadyTimeout: backup.Spec.SnapshotReadyTimeout,
		},
	}
}

// createVolumeBackup creates a VolumeBackup, or reads the one that an earlier pass made.
func (p *backupProcessor) createVolumeBackup(ctx context.Context, o plannedVolume) error {
	volume := o.volume
	err := p.Client.Create(ctx, volume)
	if apierrors.IsAlreadyExists(err) {
		volume.Spec = v1alpha1.VolumeBackupSpec{} // Get keeps the fields that the server's lacks.
		err = p.Client.Get(ctx, client.ObjectKeyFromObject(volume), volume)
	}
	if err != nil || volume.Spec.Method != v1alpha1.MethodNone || volume.Status.Phase.Final() {
		return err
	}
	skipped := cmp.Or(o.skipped, &notSaved{v1alpha1.PhaseFailed, "there was no way to save it when the backup began"})
	return p.Begin(volume, &volume.Status.RunStatus, "").Stop(ctx, skipped.phase, skipped)
}

// volumes returns the Backup's VolumeBackups as the server has them.
func (p *backupProcessor) volumes(ctx context.Context) ([]v1alpha1.VolumeBackup, error) {
	all, err := paging.Items[v1alpha1.VolumeBackup](ctx, p.Client, &v1alpha1.VolumeBackupList{},
		client.MatchingLabels{v1alpha1.LabelBackup: p.backup.Name})
	return slices.DeleteFunc(all, func(v v1alpha1.VolumeBackup) bool { return ownerOf(&v).UID != p.backup.UID }), err
}

// awaitVolumes returns the VolumeBackups once each has ended or is far enough.
func (p *backupProcessor) awaitVolumes(
	ctx context.Context, farEnough func(*v1alpha1.VolumeBackup) bool,
) ([]v1alpha1.VolumeBackup, error) {
	progress := p.backup.Status.Progress
	progress.VolumesBackedUp, progress.DataProgress = 0, v1alpha1.DataProgress{}
	var cached v1alpha1.VolumeBackupList
	err := p.Served.List(ctx, &cached, client.MatchingFields{indexByOwner: string(p.backup.UID)})
	volumes := cached.Items
	if err == nil && int64(len(volumes)) < progress.TotalVolumes {
		volumes, err = p.volumes(ctx)
	}
	if err != nil {
		return nil, err
	}
	waiting := false
	for _, volume := range volumes {
		waiting = waiting || !volume.Status.Phase.Final() && volume.Spec.CopiedBy == "" && !farEnough(&volume)
		progress.TotalBytes += volume.Status.Progress.TotalBytes
		progress.BytesDone += volume.Status.Progress.BytesDone
		progress.BytesAdded += volume.Status.Progress.BytesAdded
		if volume.Status.Phase == v1alpha1.PhaseCompleted {
			progress.VolumesBackedUp++
		}
	}
	if err := p.Save(ctx, func() { p.backup.Status.Progress = progress }); err != nil {
		return nil, err
	}
	if waiting {
		return nil, cmp.Or(p.Show(ctx, p.firstBlocker(volumes)), errAwaitVolumes)
	}
	return volumes, nil
}

// firstBlocker returns, for the Backup to show, the problem of the first volume that has one.
func (p *backupProcessor) firstBlocker(volumes []v1alpha1.VolumeBackup) *status.Problem {
	slices.SortFunc(volumes, func(a, b v1alpha1.VolumeBackup) int { return cmp.Compare(a.Name, b.Name) })
	for _, volume := range volumes {
		ready := status.Ready(volume.Status.CommonStatus)
		if !volume.Status.Phase.Final() && ready.Reason != "" && ready.Reason != v1alpha1.ReasonProgressing {
			claim := kube.Claim.Describe(volume.Spec.Namespace, volume.Spec.ClaimName)
			return status.Waitingf(ready.Reason, "%s: %s", claim, ready.Message)
		}
	}
	return job.Progressing(p.backup.Status.Stage)
}

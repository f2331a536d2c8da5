package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/hook"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// longestAnnotatedHook bounds, in a spec without a timeout, how long one pod can keep the others frozen.
const longestAnnotatedHook = time.Hour

// overflowTime bounds the storing of problems between two hooks.
const overflowTime = 5 * time.Second

// errAwaitVolumes ends a pass until a VolumeBackup changes.
var errAwaitVolumes = errors.New("waiting for volumes")

// backupProcessor does the next step of one Backup.
type backupProcessor struct {
	*job.Base
	*job.Job
	backup *v1alpha1.Backup
	filter *selection.Filter
	hooks  *hook.Set
	mover  *mover.Mover
}

func (p *backupProcessor) needsPostHooks() bool {
	return slices.Contains([]v1alpha1.Stage{
		v1alpha1.StagePreHook, v1alpha1.StageVolumes, v1alpha1.StagePostHook,
	}, p.backup.Status.Stage)
}

func (p *backupProcessor) folder(ctx context.Context) (archive.Folder, error) {
	store, err := p.Store(ctx, p.backup.Spec.Backend)
	return store.Folder(p.backup.Name), err
}

// folderToWrite fails if the store's key is not the one that the backup began with.
func (p *backupProcessor) folderToWrite(ctx context.Context) (archive.Folder, error) {
	folder, err := p.folder(ctx)
	switch began := p.backup.Status.Recipient; {
	case err != nil || folder.Recipient() == began:
	case folder.Repository != nil && folder.Repository.Err != nil:
		err = folder.RepositoryReady()
	default:
		err = fmt.Errorf("%w: the repository of Backend %s, or its key, has changed since the backup began",
			archive.ErrWrongKey, folder.Backend.Name)
	}
	return folder, err
}

// advance does one stage.
func (p *backupProcessor) advance(ctx context.Context) (time.Duration, error) {
	if p.backup.Status.Stage == v1alpha1.StagePostHook {
		p.Timeout = max(p.Timeout, job.DefaultTimeout) // A short timeout is no reason to leave an application frozen.
	}
	err := p.stage(ctx)
	if errors.Is(err, errAwaitVolumes) {
		return status.SlowRetry, nil
	}
	return job.RequeueNow(p.HandleError(ctx, err, func(cause error) error { return p.giveUp(ctx, cause) }))
}

func (p *backupProcessor) stage(ctx context.Context) error {
	var err error
	if p.filter, p.hooks, err = job.Compile(p.backup.Spec); err != nil {
		return err
	}
	p.filter.Keep(p.backup.Status.Namespaces)
	stage := p.backup.Status.Stage
	if stage == v1alpha1.StagePreHook || stage == v1alpha1.StageVolumes {
		switch {
		case p.backup.Status.FailureReason != "":
			return p.Enter(ctx, v1alpha1.StagePostHook, nil)
		case p.backup.DeletionTimestamp != nil:
			return p.giveUp(ctx, errors.New("it was deleted before it finished"))
		case apply.Paused(p.backup):
			return p.giveUp(ctx, errors.New("it was paused while its volumes were being saved"))
		}
	}
	switch stage {
	case v1alpha1.StagePreHook:
		return p.runHooks(ctx, hook.PreBackup, v1alpha1.StageVolumes)
	case v1alpha1.StageVolumes:
		return p.saveVolumes(ctx)
	case v1alpha1.StagePostHook:
		return p.runHooks(effect.DespitePause(ctx), hook.PostBackup, v1alpha1.StageResources)
	case v1alpha1.StageResources:
		return p.saveResources(ctx)
	default:
		return p.start(ctx)
	}
}

// giveUp fails the Backup, after the post hooks if pre hooks may have run.
func (p *backupProcessor) giveUp(ctx context.Context, cause error) error {
	state := &p.backup.Status
	if state.Stage == v1alpha1.StagePreHook || state.Stage == v1alpha1.StageVolumes {
		return p.Enter(ctx, v1alpha1.StagePostHook, func() { state.FailureReason = status.Clip(cause.Error()) })
	}
	return p.Stop(ctx, v1alpha1.PhaseFailed, cause)
}

func (p *backupProcessor) start(ctx context.Context) error {
	folder, err := p.folder(ctx)
	if err != nil {
		return err
	}
	if err := job.CheckStore(p.backup.Spec, folder.Store, folder.Repository != nil); err != nil {
		return err
	}
	if err := folder.AdoptKey(ctx); err != nil {
		return err
	}
	cluster, err := p.Cluster.ID(ctx)
	if err != nil {
		return err
	}
	if err := p.Engine.AddFinalizer(ctx, p.backup, v1alpha1.Finalizer); err != nil {
		return err
	}
	state := &p.backup.Status
	if err := p.Save(ctx, func() { state.Cluster, state.Recipient = cluster, folder.Recipient() }); err != nil {
		return err
	}
	if err := folder.Claim(ctx, string(p.backup.UID)); err != nil {
		return err
	}
	namespaces, err := p.filter.ChooseNamespaces(ctx, p.Cluster)
	if err != nil {
		return err
	}
	return p.Enter(ctx, v1alpha1.StagePreHook, func() { p.backup.Status.Namespaces = namespaces })
}

func (p *backupProcessor) runHooks(ctx context.Context, moment hook.Moment, next v1alpha1.Stage) error {
	state := &p.backup.Status
	search := hook.Search{Source: p.Cluster, Namespaces: p.filter.Namespaces(), Chosen: p.filter.Selects}
	if moment == hook.PostBackup {
		// A pod that was frozen and then deleted cannot end until it is thawed.
		search.DeletedSince = state.StartTimestamp.Time
	}
	pods, err := p.hooks.Pods(ctx, search)
	if err != nil {
		return fmt.Errorf("find the pods that have hooks: %w", err)
	}
	round := hook.Round{Config: p.Config, Hooks: p.hooks, Moment: moment, After: state.LastHook}
	round.AnnotatedLimit = p.backup.Spec.Timeout.Or(longestAnnotatedHook)
	round.Done = func(position string, problems *report.Report, fatal bool) error {
		overflow, err := p.RecordHook(ctx, position, problems, func() {
			if fatal {
				state.FailureReason = problems.With(nil)[0].String()
			}
		})
		if folder, unready := p.folderToWrite(ctx); overflow != nil && unready == nil {
			ctx, cancel := context.WithTimeout(ctx, overflowTime)
			defer cancel()
			_ = folder.AddResults(ctx, string(p.backup.UID), overflow) // No store's trouble may hold up a post hook.
		}
		return err
	}
	if err := round.Run(ctx, pods); err != nil {
		return err
	}
	switch {
	case state.FailureReason == "":
		return p.Enter(ctx, next, nil)
	case moment == hook.PreBackup:
		return p.Enter(ctx, v1alpha1.StagePostHook, nil)
	}
	return p.Stop(ctx, v1alpha1.PhaseFailed, errors.New(state.FailureReason))
}

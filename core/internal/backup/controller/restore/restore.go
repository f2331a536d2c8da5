// Package restore runs Restores.
package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/backup/restorer"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

const (
	name         = "restore"
	indexByEnded = "ended"
)

// Controller describes the controller. A Restore keeps its worker while it waits, so there are many.
func Controller() hub.Controller {
	return hub.Controller{Name: name, Optional: true, Workers: 16, Rules: rules, Setup: setup}
}

func rules(settings hub.Settings, rules *hub.Rules) {
	job.Rules(rules, "restores")
	mover.VolumeRules(settings, rules)
	rules.Watch(v1alpha1.GroupVersion.Group, "backups")
	rules.Allow("*", "*", "get", "list", "create", "patch")
	// Where owner references are checked, setting one takes the right to delete.
	rules.Allow("*", "*", "delete")
	rules.Allow("*", "*/finalizers", "update")
	rules.Allow("rbac.authorization.k8s.io", "roles", "bind", "escalate")
	rules.Allow("rbac.authorization.k8s.io", "clusterroles", "bind", "escalate")
}

type reconciler struct {
	*job.Base
	mover *mover.Mover
}

func setup(h *hub.Hub) error {
	base, err := job.For(h)
	if err != nil {
		return err
	}
	r := reconciler{Base: base}
	if r.mover, err = mover.For(h); err != nil {
		return err
	}
	loop, err := hub.NewLoop(h, name, h.Workers[name], r.reconcile)
	if err != nil {
		return err
	}
	base.Monitor.Subscribe(func(string) {
		for _, name := range r.waiting() {
			loop.Add(name)
		}
	})
	return errors.Join(
		h.Served.IndexField(context.Background(), &v1alpha1.Restore{}, indexByEnded, func(o client.Object) []string {
			restore, _ := o.(*v1alpha1.Restore)
			return []string{strconv.FormatBool(restore.Status.Phase.Final())}
		}),
		loop.Watch(h.Served, &v1alpha1.Restore{}, hub.ByName, job.ExceptStatusChanges()),
		loop.Watch(h.Served, &v1alpha1.Backup{}, func(client.Object) []string { return r.waiting() }),
	)
}

// waiting names the Restores that have not ended.
func (r reconciler) waiting() []string {
	var restores v1alpha1.RestoreList
	// If the cache is not up, the watch queues them all.
	_ = r.Served.List(context.Background(), &restores, client.MatchingFields{indexByEnded: "false"})
	names := make([]string, len(restores.Items))
	for i, restore := range restores.Items {
		names[i] = restore.Name
	}
	return names
}

// restoreProcessor runs one Restore, from the stage that it has reached.
type restoreProcessor struct {
	*job.Base
	*job.Job
	restore  *v1alpha1.Restore
	restorer *restorer.Restorer
	mover    *mover.Mover
}

func (r reconciler) reconcile(ctx context.Context, name string) (time.Duration, error) {
	restore, err := job.Load(ctx, r.Base, name, func(r *v1alpha1.Restore) *v1alpha1.RunStatus {
		return &r.Status.RunStatus
	})
	if restore == nil {
		return 0, err
	}
	ctx = effect.OnBehalfOf(ctx, restore)
	if restore.Status.Phase.Final() || restore.DeletionTimestamp != nil {
		return 0, r.finalize(effect.DespitePause(ctx), restore)
	}
	p := &restoreProcessor{
		Base: r.Base, Job: r.Begin(restore, &restore.Status.RunStatus, restore.Spec.Timeout), restore: restore,
	}
	if apply.Paused(restore) {
		return 0, p.Show(ctx, status.Paused(apply.Describe(restore)))
	}
	p.mover = r.mover
	wait, err := p.HandleError(ctx, p.run(ctx), func(cause error) error {
		return p.Stop(ctx, v1alpha1.PhaseFailed, cause)
	})
	if restore.Status.Phase.Final() {
		return job.RequeueNow(wait, err)
	}
	return wait, err
}

// finalize removes the Jobs of a Restore that has ended or is deleted, and the new volumes that no claim got.
// The garbage collector would leave a volume whose class retains.
func (r reconciler) finalize(ctx context.Context, restore *v1alpha1.Restore) error {
	if !controllerutil.ContainsFinalizer(restore, v1alpha1.Finalizer) {
		return nil
	}
	if err := errors.Join(r.mover.Clear(ctx, restore), restorer.DiscardUnclaimed(ctx, r.Cluster, restore)); err != nil {
		return err
	}
	return r.Engine.RemoveFinalizer(ctx, restore, v1alpha1.Finalizer)
}

func (p *restoreProcessor) run(ctx context.Context) error {
	spec, state := p.restore.Spec, &p.restore.Status
	if err := restorer.Validate(spec); err != nil {
		return err
	}
	found, err := p.find(ctx)
	if err != nil {
		return err
	}
	if len(found.Manifest.Snapshots()) > 0 {
		if err := p.Engine.AddFinalizer(ctx, p.restore, v1alpha1.Finalizer); err != nil {
			return err
		}
	}
	if state.StartTimestamp == nil {
		err := p.Enter(ctx, v1alpha1.StageInitial, func() {
			state.BackupName, state.Backend = found.Folder.Name, found.Folder.Backend.Name
			report.Of(found.Warnings).AddTo(&state.RunStatus)
		})
		if err != nil {
			return err
		}
	}
	p.restorer, err = restorer.New(restorer.Options{
		Restore: p.restore, Cluster: p.Cluster, Folder: found.Folder, Manifest: found.Manifest,
		Copier: p.Copier, Planner: p.planner, Record: p.record, Instance: p.Instance, Mover: p.mover,
	})
	if err != nil {
		return err
	}
	defer p.restorer.Close()
	if err := p.Track(ctx, p.showProgress, p.stages); err != nil {
		return err
	}
	done := fmt.Sprintf("restored %d objects from %s", state.Progress.ItemsRestored, state.BackupName)
	return p.Complete(ctx, done, func() {})
}

func (p *restoreProcessor) find(ctx context.Context) (job.Found, error) {
	finder := job.Finder{Objects: p.Client, Instance: p.Instance, Providers: p.Providers, Open: p.Store}
	// Once begun, it stays with its backup, whatever has been made or deleted since.
	if state := p.restore.Status; state.BackupName != "" {
		return finder.In(ctx, state.Backend, v1alpha1.RestoreSpec{BackupName: state.BackupName})
	}
	return finder.Find(ctx, p.restore.Spec)
}

func (p *restoreProcessor) planner(
	ctx context.Context, name string,
) (provider.VolumeProvisioner, provider.Backend, error) {
	connection, err := p.Monitor.Get(ctx, name)
	if err != nil {
		return nil, provider.Backend{}, err
	}
	connection.Backend.Credentials = nil // Pure methods get none.
	planner, err := connection.Provider.Volumes()
	return planner, connection.Backend, err
}

func (p *restoreProcessor) record(ctx context.Context, volume v1alpha1.RestoredVolume) error {
	return p.Save(ctx, func() {
		same := func(other v1alpha1.RestoredVolume) bool { return other.ShareVolume == volume.ShareVolume }
		p.restore.Status.Volumes = append(slices.DeleteFunc(p.restore.Status.Volumes, same), volume)
	})
}

// showProgress never goes back, though a pass after a restart counts from zero.
func (p *restoreProcessor) showProgress() {
	state, now := &p.restore.Status, p.restorer.Progress()
	shown := &state.Progress
	// The timeout is for a failure that lasts, and this one has ended.
	if now.ItemsRestored > shown.ItemsRestored {
		state.RetryingSince = nil
	}
	shown.TotalItems = max(shown.TotalItems, now.TotalItems)
	shown.ItemsRestored = max(shown.ItemsRestored, now.ItemsRestored)
	shown.TotalBytes, shown.BytesDone = max(shown.TotalBytes, now.TotalBytes), max(shown.BytesDone, now.BytesDone)

	problem := job.Progressing(state.Stage)
	if blocker := p.restorer.Blocker(); blocker != "" {
		problem = status.Waitingf(v1alpha1.ReasonRetrying, "%s", blocker)
	} else if state.RetryingSince != nil {
		return
	}
	status.SetReady(&state.CommonStatus, p.restore.Generation, problem, "")
}

func (p *restoreProcessor) stages(ctx context.Context) error {
	if err := p.restorer.Prepare(ctx); err != nil {
		return err
	}
	state := &p.restore.Status
	if state.Stage == v1alpha1.StageInitial {
		if err := p.restorer.VerifyVolumes(ctx); err != nil {
			return err
		}
		err := p.Enter(ctx, v1alpha1.StageVolumes, func() {
			p.showProgress()
			state.RecoveredShares = p.restorer.RecoveredShares()
		})
		if err != nil {
			return err
		}
	}
	if state.Stage != v1alpha1.StagePostHook {
		if err := p.restoreAll(ctx); err != nil {
			return err
		}
	}
	return p.restorer.Hooks(ctx, p.Config, state.LastHook,
		func(position string, problems *report.Report, _ bool) error {
			p.store(ctx, problems.With(nil))
			_, err := p.RecordHook(ctx, position, problems, nil)
			return err
		})
}

func (p *restoreProcessor) restoreAll(ctx context.Context) error {
	if err := p.restorer.Foundations(ctx); err != nil {
		return err
	}
	// Past this stage pods may be using the volumes, and a second copy would bring back what they delete.
	if p.restore.Status.Stage == v1alpha1.StageVolumes {
		if err := p.restorer.Volumes(ctx); err != nil {
			return err
		}
		if err := p.enterWithProblems(ctx, v1alpha1.StageResources); err != nil {
			return err
		}
	}
	if err := p.restorer.Resources(ctx); err != nil {
		return err
	}
	return p.enterWithProblems(ctx, v1alpha1.StagePostHook)
}

func (p *restoreProcessor) enterWithProblems(ctx context.Context, stage v1alpha1.Stage) error {
	state := &p.restore.Status
	problems := p.restorer.Problems.With(state.Problems)
	p.store(ctx, problems)
	return p.Enter(ctx, stage, func() {
		p.showProgress()
		state.FailedClaims = p.restorer.FailedClaims()
		report.Of(problems).Replace(&state.RunStatus)
	})
}

// store keeps problems beside the backup, if it can. A restore does not depend on it.
func (p *restoreProcessor) store(ctx context.Context, problems []v1alpha1.Problem) {
	if len(problems) == 0 || p.restorer.Folder.ReadOnly {
		return
	}
	if err := p.restorer.Folder.AddResults(ctx, string(p.restore.UID), problems); err != nil {
		p.Log.Warn("cannot store a restore's problems", "restore", p.restore.Name, "error", err)
	}
}

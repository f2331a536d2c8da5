package restorer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/restic"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
)

// A mount may still be uploading when its Job has ended. So a volume is compared with the
// backup up to readBacks times, and may be written again once it has differed rewriteAfter times.
const readBacks, rewriteAfter = 4, 2

func (r *Restorer) asksToRefill() bool {
	return r.spec.DataPolicy == v1alpha1.DataFillMissing || r.spec.DataPolicy == v1alpha1.DataOverwrite
}

// withoutReaders drops the claims through which no Job may write.
func (r *Restorer) withoutReaders(claims []*shareClaim) []*shareClaim {
	mayWrite := func(c *shareClaim) bool {
		return c.saved.Restic == nil || c.access == shareplan.Write || c.handling() == copied ||
			r.plan.recovered.Has(c.share)
	}
	writers := slices.DeleteFunc(slices.Clone(claims), func(c *shareClaim) bool { return !mayWrite(c) })
	for _, c := range claims {
		covers := func(writer *shareClaim) bool {
			return writer.handling() != copied && contains(*writer.saved.Source, *c.saved.Source)
		}
		const why = "it only reads its volume, which is left as it is; restore a writer's claim, or map the namespace"
		switch {
		case mayWrite(c) || slices.ContainsFunc(writers, covers):
		case r.asksToRefill():
			r.note(Skip, c.String(), why)
			r.Problems.Errorf(c.String(), copyingBack, why)
		default:
			r.skip(c.String(), why)
		}
	}
	return writers
}

func (r *Restorer) newTask(step string, saved archive.Volume) mover.Task {
	return mover.Task{
		Owner: mover.OwnedBy("Restore", r.Restore), Step: step, Timeout: r.timeout,
		Store: r.Folder.Store, Repository: saved.Restic.Repository,
	}
}

// The steps that may follow the one that fills a Share's volume.
const fillAgainStep = "fill again"

func readBackStep(try int) string { return fmt.Sprint("read back ", try) }

func (r *Restorer) newTaskFor(d *destination, step string) mover.Task {
	return r.newTask(step+" "+describeVolume(d.volume), d.saved)
}

// discardLaterSteps removes the Jobs that a restart has cut off. Otherwise their
// results would be taken for those of the fill that is about to be repeated.
func (r *Restorer) discardLaterSteps(ctx context.Context, d *destination) error {
	err := r.Mover.Discard(ctx, r.newTaskFor(d, fillAgainStep))
	for try := 1; try <= readBacks && err == nil; try++ {
		err = r.Mover.Discard(ctx, r.newTaskFor(d, readBackStep(try)))
	}
	return err
}

// taskOn returns a task that has a Share's volume mounted.
func (r *Restorer) taskOn(ctx context.Context, d *destination, step string, readOnly bool) (mover.Task, error) {
	task, c := r.newTaskFor(d, step), d.claims[0]
	claim := client.ObjectKey{Namespace: c.target.Namespace, Name: c.target.Name}
	if c.handling() != copied {
		claim.Name = r.plan.shares[c.share].ClaimName(claim.Namespace)
	}
	var refusal error
	err := r.retry(ctx, c.String(), func(ctx context.Context, _ func(int64)) error {
		err := r.Mover.MountShare(ctx, &task, claim, d.volume, readOnly)
		if errors.As(err, new(*job.Final)) || errors.As(err, new(*mover.InUse)) {
			refusal, err = objectError{err}, nil
		}
		return err
	})
	return task, cmp.Or(refusal, err)
}

// runJob runs a task for a claim. What is final for the Job concerns only that claim.
func (r *Restorer) runJob(
	ctx context.Context, claim string, task mover.Task, progress func(done int64),
) (mover.Result, error) {
	defer r.setBlocker(claim, "")
	task.Show = func(now mover.Progress) {
		if r.setBlocker(claim, now.Blocker); progress != nil {
			progress(now.BytesDone)
		}
	}
	result, err := r.Mover.Run(ctx, task)
	if errors.As(err, new(*job.Final)) {
		err = failf("%v", err)
	}
	return result, err
}

// runOn runs a script on a Share's volume.
func (r *Restorer) runOn(
	ctx context.Context, d *destination, step string, readOnly bool, script restic.Script,
) (mover.Result, error) {
	task, err := r.taskOn(ctx, d, step, readOnly)
	if err != nil {
		return mover.Result{}, err
	}
	task.Script = script
	return r.runJob(ctx, d.claims[0].String(), task, nil)
}

func (r *Restorer) probe(ctx context.Context, d *destination) (empty bool, err error) {
	result, err := r.runOn(ctx, d, "probe", true, restic.Probe())
	if own, ok := errors.AsType[objectError](err); ok && errors.As(own.error, new(*mover.InUse)) {
		return false, nil // A disk that a pod has is not one to fill unasked.
	}
	return !result.Occupied, err
}

func (r *Restorer) requestFor(saved archive.Volume) restic.Restore {
	return restic.Restore{
		Snapshot: saved.Restic.ID, Folder: saved.Folder, Paths: r.spec.Paths, NoLock: r.Folder.ReadOnly,
	}
}

// restoreFiles has a task restore, and accounts for what came of it.
func (r *Restorer) restoreFiles(
	ctx context.Context, claim string, task mover.Task, saved archive.Volume, request restic.Restore,
) (mover.Result, error) {
	if err := r.Folder.CheckSnapshot(ctx, *saved.Restic); errors.Is(err, archive.ErrDamaged) {
		return mover.Result{}, failf("%v", err)
	} else if err != nil {
		return mover.Result{}, err
	}
	task.Script, task.Wanted = request.Script(), sets.New[string]()
	for _, path := range request.Paths {
		task.Wanted.Insert(request.PathInSnapshot(path))
	}
	var counted int64
	count := func(done int64) {
		r.bytes.Add(done - counted)
		counted = done
	}
	result, err := r.runJob(ctx, claim, task, count)
	if err != nil {
		count(0)
		return result, err
	}
	count(saved.Bytes())
	r.notePaths(slices.DeleteFunc(slices.Clone(request.Paths), func(path string) bool {
		return result.Listed.Has(request.PathInSnapshot(path))
	}))
	if len(result.Errors) > 0 {
		r.Problems.Warnf(claim, copyingBack,
			"its volume cannot keep %d owners, modes, times, links or devices; of %q: %s",
			result.ErrorCount, result.Errors[0].Name, result.Errors[0].Message)
	}
	return result, nil
}

// moveBack has a Job fill a Share's volume. repeated says that an earlier pass began to.
func (r *Restorer) moveBack(ctx context.Context, d *destination, overwrite, repeated bool) error {
	if repeated {
		if err := r.discardLaterSteps(ctx, d); err != nil {
			return err
		}
	}
	task, err := r.taskOn(ctx, d, "fill", false)
	if err != nil {
		return err
	}
	request := r.requestFor(d.saved)
	request.Overwrite, request.Journal = overwrite || d.fresh, apply.Hash([]byte(task.Name()))[:12]
	request.WithRoot = task.Volume.Device && d.fresh && request.Folder == ""
	request.Cached = !task.Volume.Device
	result, err := r.restoreFiles(ctx, d.claims[0].String(), task, d.saved, request)
	if err != nil || !request.Cached {
		return err
	}
	return r.readBack(ctx, d, request, result.Resumed)
}

// readBack confirms, through a new mount, that the files have reached the backend and not just a node's cache.
func (r *Restorer) readBack(ctx context.Context, d *destination, request restic.Restore, resumed bool) error {
	for try := 1; ; try++ {
		result, err := r.runOn(ctx, d, readBackStep(try), request.Overwrite, request.ReadBack())
		switch {
		case err != nil || !result.Differs:
			return err
		case try == readBacks:
			return failf("through a new mount, its files are not as in the backup: " +
				"the CSI driver has lost them, or a pod has changed them")
		// A killed Job's mount may have uploaded half a file late. Without that cause, it may be a pod's new work.
		case try == rewriteAfter && (resumed || request.Overwrite):
			request.Rewrite = true
			if _, err := r.runOn(ctx, d, fillAgainStep, false, request.Script()); err != nil {
				return err
			}
		}
	}
}

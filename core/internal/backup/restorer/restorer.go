// Package restorer brings a backup's objects and volumes into a cluster. Each
// step may be repeated after a crash: what it creates carries the Restore's UID.
// A dry run takes the same steps, and reads where they would write.
package restorer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/hook"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/provider"
)

// Action is what a restore does with one object.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	// Keep leaves an object that exists as it is.
	Keep Action = "keep"
	Skip Action = "skip"
	// Copy puts a claim's data into a volume.
	Copy Action = "copy"
)

// Options is what a restore works with.
type Options struct {
	Restore  *v1alpha1.Restore
	Cluster  *kube.Cluster
	Folder   archive.Folder
	Manifest *archive.Manifest
	// Copier finds the means to fill a Backend's volumes.
	Copier func(ctx context.Context, backend string) (provider.VolumeCopier, provider.Backend, error)
	// Mover runs the Jobs that read a repository. A dry run needs none.
	Mover *mover.Mover
	// Planner finds the means to ask where a Share on a Backend would lead.
	Planner func(ctx context.Context, backend string) (provider.VolumeProvisioner, provider.Backend, error)
	// Record puts a volume in the Restore's status, before it is written and after.
	Record func(context.Context, v1alpha1.RestoredVolume) error
	// Instance gets the new Shares.
	Instance apply.Instance
	// DryRun, if set, is told each action in place of its being done.
	DryRun func(action Action, object, note string)
}

// Restorer runs a restore once. After a failure or a restart, a new one repeats the stage.
type Restorer struct {
	Options
	// Problems is what has failed or been skipped in this pass.
	Problems report.Report

	spec v1alpha1.RestoreSpec
	// before is the Restore's status at the start of this pass.
	before  v1alpha1.RestoreStatus
	timeout time.Duration
	filter  *selection.Filter
	hooks   *hook.Set
	rules   rewrite.Rules

	// Prepare fills these.
	contents  *archive.Contents
	discovery kube.Discovery
	current   clusterState
	plan      plan

	// free are the PVs that no claim has.
	listFree sync.Once
	free     []kube.Object
	freeErr  error

	mu      sync.Mutex
	owners  map[string]owner
	orphans []orphan
	// These are the claims and pods that are yet to be waited for.
	unbound  []importedClaim
	starting []startingPod

	postponed    []task
	blockers     map[string]string
	copySlots    map[string]*semaphore.Weighted
	failedClaims sets.Set[string]
	// absentClaims has why each other claim has not been created, so far.
	absentClaims map[kube.Key]error
	// absentPaths are those that no claim's data has had so far, once copiedAny.
	absentPaths []string
	copiedAny   bool

	totalItems, items, totalBytes, bytes atomic.Int64
}

// Validate returns all that is wrong with a spec.
func Validate(spec v1alpha1.RestoreSpec) error {
	_, err := New(Options{Restore: &v1alpha1.Restore{Spec: spec}})
	return err
}

// New checks the spec. The caller closes the result.
func New(options Options) (*Restorer, error) {
	spec := options.Restore.Spec
	filter, faults := selection.Compile(spec.Filters, spec.IncludeClusterResource, spec.LabelSelector)
	hooks, hookFaults := hook.ForRestore(spec.Hook)
	r := &Restorer{
		Options: options, spec: spec, before: *options.Restore.Status.DeepCopy(),
		timeout: spec.Timeout.Or(job.DefaultTimeout), filter: filter, hooks: hooks,
		owners: map[string]owner{}, blockers: map[string]string{}, copySlots: map[string]*semaphore.Weighted{},
		failedClaims: sets.New(options.Restore.Status.FailedClaims...), absentClaims: map[kube.Key]error{},
		rules: rewrite.Rules{
			Namespaces: spec.NamespaceMapping, Classes: spec.StorageClassMapping, Backends: spec.BackendMapping,
			Prefix: spec.ResourcePrefix, ClaimNames: map[kube.Key]string{},
			KeepNodePorts: spec.PreserveNodePort, KeepClusterIPs: spec.PreserveClusterIPAddr,
		},
	}
	return r, job.Invalid(slices.Concat(faults, faultsOf(spec), hookFaults))
}

// Close frees the unpacked backup.
func (r *Restorer) Close() {
	if r.contents != nil {
		r.contents.Close()
	}
}

// Progress may be called while a step runs.
func (r *Restorer) Progress() v1alpha1.RestoreProgress {
	return v1alpha1.RestoreProgress{
		TotalItems: r.totalItems.Load(), ItemsRestored: r.items.Load(),
		DataProgress: v1alpha1.DataProgress{TotalBytes: r.totalBytes.Load(), BytesDone: r.bytes.Load()},
	}
}

// Prepare checks the tarball, and decides what to restore. It writes nothing.
func (r *Restorer) Prepare(ctx context.Context) error {
	var err error
	if r.contents, err = r.Folder.Unpack(ctx, r.Manifest); err != nil {
		return err
	}
	if r.discovery, err = r.Cluster.Discover(); err != nil {
		return err
	}
	return r.makePlan(ctx)
}

// Foundations restores what starts no pod, and what Shares need in order to make their claims.
func (r *Restorer) Foundations(ctx context.Context) error {
	return inOrder(ctx,
		r.withdrawOldCopies, r.stepsOf(isContainer), r.createBareNamespaces, r.awaitKinds,
		r.stepsOf(func(kind *kube.Resource) bool { return r.isFoundation(kind) && !isContainer(kind) }))
}

// Resources restores all other objects, and waits for their volumes.
func (r *Restorer) Resources(ctx context.Context) error {
	workloads := r.stepsOf(func(kind *kube.Resource) bool { return !r.isFoundation(kind) && !rewrite.Intercepts(kind) })
	if r.DryRun != nil {
		return inOrder(ctx, r.restoreSnapshotClaims, workloads, r.stepsOf(rewrite.Intercepts))
	}
	// Linking is done before a webhook can be in its way, unless an owner may be yet to come.
	relinkEarly := func(ctx context.Context) error {
		if len(r.postponed) > 0 {
			return nil
		}
		return r.relink(ctx)
	}
	return inOrder(ctx, r.restoreSnapshotClaims, workloads, relinkEarly, r.stepsOf(rewrite.Intercepts),
		r.finishPostponed, r.relink, r.finishPostponed, r.awaitClaims, r.awaitInit)
}

func isContainer(kind *kube.Resource) bool { return kind.ID == kube.CRDs || kind.ID == kube.Namespaces }

func (r *Restorer) isFoundation(kind *kube.Resource) bool {
	return rewrite.Foundation(kind) || r.isTenant(kind) || kind.ID == kube.Shares || kind.ID == kube.Backends ||
		kind.ID == kube.VolumeRequests || r.plan.recoveryKinds.Has(kind.ID)
}

func (r *Restorer) isTenant(kind *kube.Resource) bool {
	return !kind.Namespaced && r.plan.tenants[kind.GroupKind()] != nil
}

func (r *Restorer) stepsOf(now func(*kube.Resource) bool) func(context.Context) error {
	return func(ctx context.Context) error { return r.restoreSteps(ctx, now) }
}

func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Preview takes every step of a dry run.
func (r *Restorer) Preview(ctx context.Context) error {
	return inOrder(ctx, r.Prepare, r.VerifyVolumes, r.Foundations, r.Volumes, r.Resources)
}

func (r *Restorer) note(action Action, object, note string) {
	if r.DryRun != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.DryRun(action, object, note)
	}
}

// skip names an object that is left out and that someone may miss.
func (r *Restorer) skip(object, why string) {
	r.note(Skip, object, why)
	r.Problems.Warnf(object, "skip", "%s", why)
}

// created reports whether this Restore made a live object.
func (r *Restorer) created(live kube.Object) bool {
	return r.Restore.UID != "" && live.Annotation(v1alpha1.AnnotationRestoreUID) == string(r.Restore.UID)
}

// Package restorer brings a backup's objects and volumes into a cluster. Each
// step may be repeated after a crash: what it creates carries the Restore's UID.
// A dry run takes the same steps, and reads where they would write.
package restorer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/hook"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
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
	// Copy puts a claim's data into a new volume.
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
	// ShareLabels go on new Shares.
	ShareLabels map[string]string
	// DryRun, if set, is told each action in place of its being done.
	DryRun func(action Action, object, note string)
}

// Restorer is one pass of a restore.
type Restorer struct {
	Options
	// Problems is what has failed or been skipped in this pass.
	Problems report.Report

	spec    v1alpha1.RestoreSpec
	timeout time.Duration
	filter  *selection.Filter
	hooks   *hook.Set
	rules   rewrite.Rules

	// Prepare fills these.
	contents  *archive.Contents
	discovery kube.Discovery
	plan      plan

	mu      sync.Mutex
	owners  map[string]owner
	orphans []orphan
	// These are the claims and pods that are yet to be waited for.
	unbound  []importedClaim
	starting []startingPod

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
	for _, from := range slices.Sorted(maps.Keys(spec.NamespaceMapping)) {
		if problems := validation.IsDNS1123Label(spec.NamespaceMapping[from]); len(problems) > 0 {
			faults = append(faults, fmt.Sprintf("namespaceMapping[%s]: %q is not a namespace's name", from, spec.NamespaceMapping[from]))
		}
	}
	r := &Restorer{
		Options: options, spec: spec, timeout: spec.Timeout.Or(job.DefaultTimeout), filter: filter, hooks: hooks,
		owners: map[string]owner{},
		rules: rewrite.Rules{
			Namespaces: spec.NamespaceMapping, Prefix: spec.ResourcePrefix, ClaimNames: map[kube.Key]string{},
			KeepNodePorts: spec.PreserveNodePort, KeepClusterIPs: spec.PreserveClusterIPAddr,
		},
	}
	return r, job.Invalid(append(faults, hookFaults...))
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

// VerifyVolumes checks the copies that the restore will use.
func (r *Restorer) VerifyVolumes(ctx context.Context) error {
	for _, key := range r.plan.shareClaims {
		if file := r.plan.saved[key].File; file != nil {
			if err := r.Folder.VerifyVolume(ctx, *file); err != nil {
				return err
			}
		}
	}
	return nil
}

// Foundations restores CRDs and namespaces.
func (r *Restorer) Foundations(ctx context.Context) error {
	for _, s := range r.plan.steps {
		if isFoundation(s.resource) {
			if err := r.restoreStep(ctx, s); err != nil {
				return err
			}
		}
	}
	if err := r.createBareNamespaces(ctx); err != nil {
		return err
	}
	return r.awaitKinds(ctx)
}

// Resources restores all other objects, and waits for their volumes.
func (r *Restorer) Resources(ctx context.Context) error {
	for _, s := range r.plan.steps {
		if !isFoundation(s.resource) {
			if err := r.restoreStep(ctx, s); err != nil {
				return err
			}
		}
	}
	if r.DryRun != nil {
		return nil
	}
	if err := r.relink(ctx); err != nil {
		return err
	}
	if err := r.awaitClaims(ctx); err != nil {
		return err
	}
	return r.awaitInit(ctx)
}

func isFoundation(r *kube.Resource) bool { return r.ID == kube.CRDs || r.ID == kube.Namespaces }

// Preview takes every step of a dry run.
func (r *Restorer) Preview(ctx context.Context) error {
	for _, step := range []func(context.Context) error{r.Prepare, r.VerifyVolumes, r.Foundations, r.Volumes, r.Resources} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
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

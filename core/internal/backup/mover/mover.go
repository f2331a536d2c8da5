// Package mover runs restic as Kubernetes Jobs, in a namespace of Orlop's. A task's
// objects have names that follow from its owner, so a host that restarts finds its Job again.
package mover

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/restic"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
)

// maxTries is how often a task's Job may fail. restic itself retries a store for minutes.
const maxTries = 3

// Mover runs one instance's Jobs.
type Mover struct {
	base     *job.Base
	settings hub.Movers
	client   client.Client
	pods     corev1client.PodInterface
	slots    *slots

	counting sync.Mutex
	counted  bool
}

// For returns the hub's mover.
func For(h *hub.Hub) (*Mover, error) {
	return hub.Shared(h, func(h *hub.Hub) (*Mover, error) {
		base, err := job.For(h)
		if err != nil {
			return nil, err
		}
		core, err := corev1client.NewForConfigAndClient(h.Config, h.HTTPClient)
		if err != nil {
			return nil, err
		}
		return &Mover{
			base: base, settings: h.Movers, client: h.Client, pods: core.Pods(h.Movers.Namespace),
			slots: newSlots(h.Movers.Jobs, h.Movers.JobsPerBackend),
		}, nil
	})
}

// Rules adds the rights to run Jobs.
func Rules(settings hub.Settings, rules *hub.Rules) {
	if settings.Movers.Namespace == "" {
		return
	}
	allow := func(group, resource string, verbs ...string) {
		rule := rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
		rules.Add(settings.Movers.Namespace, rule)
	}
	allow("batch", "jobs", "get", "list", "create", "delete")
	allow("", "secrets", "list", "create", "delete")
	allow("", "persistentvolumeclaims", "get", "list", "create", "delete")
	allow("", "pods", "list", "watch")
	allow("", "pods/log", "get")
	allow("", "events", "list")
}

// VolumeRules adds the rights to give Jobs the volume of a tenant's claim.
func VolumeRules(settings hub.Settings, rules *hub.Rules) {
	if Rules(settings, rules); settings.Movers.Namespace != "" {
		rules.Allow("", "persistentvolumeclaims", "get")
		rules.Allow("", "persistentvolumes", "get", "list", "create", "patch", "delete")
		rules.Allow(v1alpha1.GroupVersion.Group, "shares", "get")
	}
}

// Purpose is what a task does to its repository.
type Purpose int

// The purposes.
const (
	// Reads needs the repository to exist, and may run beside any task but one that prunes it.
	Reads Purpose = iota
	// Adds makes the repository if need be.
	Adds
	// Prunes removes data. It reports no progress, and succeeds if the repository is gone.
	Prunes
)

// Task is one piece of work for a Job.
type Task struct {
	// Owner is a Backup, VolumeBackup or Restore. Step tells its tasks apart.
	Owner metav1.OwnerReference
	Step  string

	Store      archive.Store
	Repository string
	// Foreign says that another cluster or instance adds to the repository.
	Foreign bool
	Purpose Purpose
	Script  restic.Script
	// Volume is nil for work on the repository alone.
	Volume *Volume
	// Wanted are the paths to look for in what the script lists.
	Wanted sets.Set[string]
	// Timeout limits each time without progress.
	Timeout time.Duration

	// Wake, if set, has Run fail with [job.ErrQueued] in place of waiting. It is called when the turn has come.
	Wake func()
	// Show, if set, is told how the Job is doing.
	Show func(Progress)
	// Then, if set, gets the PV of a new volume once the Job has succeeded, and before that is deleted.
	Then func(context.Context, *corev1.PersistentVolume) error
}

// OwnedBy returns a [Task.Owner].
func OwnedBy(kind string, object metav1.Object) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Name: object.GetName(), UID: object.GetUID(),
	}
}

// Name is that of the task's Job, Secret, claim and PV.
func (t Task) Name() string {
	return "orlop-mover-" + apply.Hash([]byte(string(t.Owner.UID) + " " + t.Step))[:16]
}

// host is the host name of the task's pods. restic removes a dead process's lock only under the same host name,
// so all tasks that write to one repository share a name. No two pods with one name run at once.
func (t Task) host() string {
	if t.Purpose == Reads || t.Foreign {
		return t.Name()
	}
	return "orlop-writer-" + apply.Hash([]byte(t.slot().repository))[:16]
}

// Progress is how far a Job has come.
type Progress struct {
	v1alpha1.DataProgress
	// Started says that its pod has run.
	Started bool
	// Blocker says what keeps the Job from starting or going on, if anything.
	Blocker string
}

// Result is what a Job that succeeded has printed, without secrets.
type Result struct {
	restic.Output
	// Incomplete says that a backup could not read some files.
	Incomplete bool
}

// retryable is a failure after which the Job is run again.
type retryable struct{ why string }

func (c *retryable) Error() string { return c.why }

// Run runs a task to its end, and removes its objects. It has failed for good if the error is a [job.Final].
// After any other the Job may still run: call Run again, or [Mover.Clear].
func (m *Mover) Run(ctx context.Context, task Task) (Result, error) {
	if m.settings.Namespace == "" {
		return Result{}, job.Failf("it needs a Job, and this operator has no Options.Movers.Namespace to run one in")
	}
	if err := task.Store.RepositoryReady(); err != nil {
		return Result{}, err
	}
	if err := m.awaitSlot(ctx, task); err != nil {
		return Result{}, err
	}
	defer m.slots.release(task.Name())
	r := &run{Mover: m, task: task, key: client.ObjectKey{Namespace: m.settings.Namespace, Name: task.Name()}}
	result, err := r.repeat(ctx)
	if err == nil {
		err = r.checkNewVolume(ctx)
	}
	if err != nil && !errors.As(err, new(*job.Final)) {
		return Result{}, err
	}
	if err := m.Discard(ctx, task); err != nil {
		return Result{}, err
	}
	return result, err
}

func (r *run) repeat(ctx context.Context) (Result, error) {
	for try := 1; ; try++ {
		result, err := r.attempt(ctx)
		if !errors.As(err, new(*retryable)) {
			return result, err
		}
		if try == maxTries {
			return Result{}, job.Failf("its Job failed %d times, the last: %v", maxTries, err)
		}
		r.base.Log.Warn("a Job failed, and is run again", "for", r.task.Owner.Kind+" "+r.task.Owner.Name, "error", err)
		if err := r.removeJob(ctx); err != nil {
			return Result{}, err
		}
	}
}

// Discard removes a task's objects, and frees its slot.
func (m *Mover) Discard(ctx context.Context, task Task) error {
	defer m.slots.release(task.Name())
	return m.remove(ctx, client.MatchingLabels{labelTask: task.Name()})
}

// Clear ends an owner's tasks, and removes their objects.
func (m *Mover) Clear(ctx context.Context, owner metav1.Object) error {
	m.slots.releaseAll(owner.GetUID())
	return m.remove(ctx, client.MatchingLabels{labelOwner: string(owner.GetUID())})
}

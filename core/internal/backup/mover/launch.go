package mover

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
)

// errNothingToDo ends a task that was to prune a repository which is gone.
var errNothingToDo = errors.New("there is no repository")

// run is one call of [Mover.Run].
type run struct {
	*Mover
	task Task
	key  client.ObjectKey
}

func (r *run) metadata() metav1.ObjectMeta {
	return r.task.metadata(r.key.Namespace, r.base.Instance.Name())
}

// launch returns the task's Job, and makes it and what it needs if there is none.
func (r *run) launch(ctx context.Context) (*batchv1.Job, error) {
	live := &batchv1.Job{}
	switch err := r.client.Get(ctx, r.key, live); {
	case err == nil && live.DeletionTimestamp != nil:
		return nil, errors.New("its last Job is still being deleted")
	case !apierrors.IsNotFound(err):
		return live, err
	}
	host, err := r.freeHost(ctx)
	if err != nil {
		return nil, err
	}
	state, err := r.prepareRepository(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.createVolume(ctx); err != nil {
		return nil, err
	}
	if err := r.client.Create(ctx, r.task.secret(r.metadata())); client.IgnoreAlreadyExists(err) != nil {
		return nil, fmt.Errorf("create its Secret: %w", err)
	}
	made := r.task.job(r.metadata(), r.settings, host, r.task.Script.After(state))
	if err := r.client.Create(ctx, made); err != nil {
		return nil, fmt.Errorf("create its Job: %w", err)
	}
	return made, nil
}

// freeHost returns the task's host name, once no pod has it. A pod on a lost node may
// yet be running, so then the name is "", and that pod's lock is left until it expires.
func (r *run) freeHost(ctx context.Context) (string, error) {
	host := r.task.host()
	pods, err := r.pods.List(ctx, metav1.ListOptions{LabelSelector: labelHost + "=" + host})
	if err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		switch {
		case ended(&pod):
		case onLostNode(&pod):
			host = ""
		default:
			return "", fmt.Errorf("the pod %s of an earlier Job has not ended; check its node", pod.Name)
		}
	}
	return host, nil
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// onLostNode reports whether a pod is long overdue. Its deletionTimestamp is the end of its grace period.
func onLostNode(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > time.Minute
}

func (r *run) prepareRepository(ctx context.Context) (archive.RepositoryState, error) {
	store, name := r.task.Store, r.task.Repository
	state, err := store.Inspect(ctx, name)
	state.Locked = state.Locked && !store.ReadOnly
	switch {
	case err != nil || state.Exists:
		return state, err
	case r.task.Purpose == Prunes:
		return state, errNothingToDo
	case r.task.Purpose == Reads:
		return state, job.Failf("the repository %s is not in Backend %s", name, store.Backend.Name)
	}
	if err = store.ClearUnfinished(ctx, name); errors.Is(err, archive.ErrDamaged) {
		err = job.Failf("%v", err)
	}
	return state, err
}

func (r *run) removeJob(ctx context.Context) error {
	return r.delete(ctx, &batchv1.Job{ObjectMeta: r.metadata()})
}

func (m *Mover) delete(ctx context.Context, object client.Object) error {
	withPods := client.PropagationPolicy(metav1.DeletePropagationBackground)
	return client.IgnoreNotFound(m.client.Delete(ctx, object, withPods))
}

// remove deletes the objects of some tasks. Kubernetes keeps a claim and its PV until their pod has gone.
func (m *Mover) remove(ctx context.Context, which client.MatchingLabels) error {
	if m.settings.Namespace == "" {
		return nil
	}
	var (
		jobs    batchv1.JobList
		secrets corev1.SecretList
		claims  corev1.PersistentVolumeClaimList
		errs    []error
	)
	for _, list := range []client.ObjectList{&jobs, &secrets, &claims} {
		errs = append(errs, m.client.List(ctx, list, client.InNamespace(m.settings.Namespace), which))
	}
	for i := range jobs.Items {
		errs = append(errs, m.delete(ctx, &jobs.Items[i]))
	}
	for i := range secrets.Items {
		errs = append(errs, m.delete(ctx, &secrets.Items[i]))
	}
	for i := range claims.Items {
		errs = append(errs, m.removeVolume(ctx, &claims.Items[i]))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("remove the objects of its Job: %w", err)
	}
	return nil
}

package mover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/panics"
	"github.com/orlop-storage/orlop/core/internal/backup/restic"
)

// checkInterval is how often progress is looked at. A change of the pod is seen at once.
const checkInterval = 2 * time.Second

// attempt follows one Job.
type attempt struct {
	*run
	job *batchv1.Job
	// printed is the log so far. reading is closed when its stream has ended.
	printed atomic.Pointer[restic.Output]
	reading chan struct{}
	// progressed is when activity last changed.
	progressed time.Time
	activity   int64
	started    bool
	// steady says that the pod ran and was not being deleted when it was last read, and has not changed since.
	steady bool
	pace   progressPace
}

func (r *run) attempt(ctx context.Context) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &attempt{run: r, progressed: time.Now()}
	a.printed.Store(&restic.Output{})
	var changes <-chan watch.Event
	for tick := time.Tick(checkInterval); ; {
		if changes == nil {
			a.steady = false
			// If this fails, the pod is read at each tick.
			if watcher, err := r.watchPods(ctx); err == nil {
				context.AfterFunc(ctx, watcher.Stop)
				changes = watcher.ResultChan()
			}
		}
		result, problem := a.check(ctx)
		switch {
		case result != nil:
			return *result, nil
		case errors.Is(problem, errNothingToDo):
			return Result{}, nil
		case ctx.Err() != nil:
			return Result{}, ctx.Err()
		case errors.As(problem, new(*retryable)), errors.As(problem, new(*job.Final)):
			return Result{}, problem
		}
		if err := a.report(ctx, problem); err != nil {
			return Result{}, err
		}
		select {
		case <-ctx.Done():
		case <-tick:
		case _, open := <-changes:
			if a.steady = false; !open {
				changes = nil
				<-tick
			}
		}
	}
}

// watchPods only says when to read the pod again, so it can start from the API server's cache. Without a version,
// the server first waits for that cache to catch up with etcd, which takes seconds while no pod changes.
func (r *run) watchPods(ctx context.Context) (watch.Interface, error) {
	options := r.ownPods()
	options.ResourceVersion = "0"
	return r.pods.Watch(ctx, options)
}

func (r *run) ownPods() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: labelTask + "=" + r.key.Name}
}

// check returns the result of a Job that has succeeded, or else what is wrong, if anything.
func (a *attempt) check(ctx context.Context) (*Result, error) {
	if a.steady && a.streaming() {
		return nil, nil // The watch, or the end of the log, tells of the next change.
	}
	a.steady = false
	pods, err := a.pods.List(ctx, a.ownPods())
	if err == nil && a.job == nil {
		var launched *batchv1.Job
		if launched, err = a.launch(ctx); err == nil {
			a.job = launched
		}
	}
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return metav1.IsControlledBy(&pod, a.job) })
	if i < 0 {
		return nil, a.withoutPod(ctx)
	}
	pod := &pods.Items[i]
	var state corev1.ContainerState
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == pod.Spec.Containers[0].Name {
			state = container.State
		}
	}
	switch {
	case state.Terminated != nil:
		a.started = true
		a.show(a.progress(""))
		return a.resultOf(ctx, pod, state.Terminated)
	case pod.Status.Phase == corev1.PodFailed:
		return nil, &retryable{"its pod was ended: " + cmp.Or(pod.Status.Message, pod.Status.Reason, "it was deleted")}
	case onLostNode(pod):
		return nil, &retryable{"its node " + pod.Spec.NodeName + " does not answer"}
	case state.Running != nil:
		a.steady = pod.DeletionTimestamp == nil
		a.follow(ctx, pod)
	case state.Waiting != nil && state.Waiting.Message != "":
		return nil, fmt.Errorf("%s: %s", state.Waiting.Reason, state.Waiting.Message)
	}
	return nil, nil // It has not ended, and nothing is wrong.
}

func (a *attempt) withoutPod(ctx context.Context) error {
	live := &batchv1.Job{}
	switch err := a.client.Get(ctx, a.key, live); {
	case apierrors.IsNotFound(err):
		return &retryable{"it was deleted"}
	case err != nil:
		return err
	case a.started || live.Status.Failed > 0 || live.Status.Succeeded > 0:
		return &retryable{"its pod was deleted"}
	}
	return nil
}

// streaming reports whether the pod's log is being read.
func (a *attempt) streaming() bool {
	select {
	case <-a.reading:
		return false
	default:
		return a.reading != nil
	}
}

// follow starts to read the log of a running pod, unless that is under way.
func (a *attempt) follow(ctx context.Context, pod *corev1.Pod) {
	if !a.started {
		a.started, a.progressed = true, time.Now()
	}
	if a.streaming() {
		return
	}
	done := make(chan struct{})
	a.reading = done
	go func() {
		defer close(done)
		err := panics.Catch(func() error {
			_, err := a.readLog(ctx, pod, true, func(o restic.Output) { a.printed.Store(&o) })
			return err
		})
		if err != nil {
			output := *a.printed.Load()
			output.LastError = "cannot read its log: " + err.Error()
			a.printed.Store(&output)
		}
	}()
}

func (a *attempt) readLog(
	ctx context.Context, pod *corev1.Pod, follow bool, seen func(restic.Output),
) (restic.Output, error) {
	options := &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, Follow: follow}
	log, err := a.pods.GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return restic.Output{}, err
	}
	defer log.Close()
	return restic.Read(log, a.task.Wanted, seen)
}

// wholeLog prefers what was followed, since the kubelet keeps only the end of a long log.
func (a *attempt) wholeLog(ctx context.Context, pod *corev1.Pod) (restic.Output, error) {
	if a.reading != nil {
		select {
		case <-a.reading:
			if followed := *a.printed.Load(); followed.Summary != nil {
				return followed, nil
			}
		case <-time.After(checkInterval):
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return a.readLog(ctx, pod, false, nil)
}

func (a *attempt) resultOf(
	ctx context.Context, pod *corev1.Pod, end *corev1.ContainerStateTerminated,
) (*Result, error) {
	output, err := a.wholeLog(ctx, pod)
	output.LastError, output.Errors = a.redact(output.LastError), slices.Clone(output.Errors)
	for i, failure := range output.Errors {
		output.Errors[i].Message = a.redact(failure.Message)
	}
	incomplete := end.ExitCode == restic.ExitIncomplete && a.task.Purpose == Adds
	switch {
	case (end.ExitCode == 0 || incomplete) && err != nil:
		return nil, fmt.Errorf("cannot read the log of its pod: %w", err)
	case end.ExitCode == 0 || incomplete:
		return &Result{Output: output, Incomplete: incomplete}, nil
	case end.ExitCode == restic.ExitWrongPassword:
		return nil, &job.Final{Reason: v1alpha1.ReasonKeyMismatch, Message: fmt.Sprintf(
			"the key in Secret %s does not open the repository %s", a.task.Store.Repository.Secret, a.task.Repository)}
	case end.ExitCode == restic.ExitRefused || end.ExitCode == restic.ExitNoRepository:
		return nil, job.Failf("%s", output.LastError)
	case end.Reason == "OOMKilled":
		return nil, &retryable{"it ran out of memory; raise the movers' resources"}
	}
	why := fmt.Sprintf("exit status %d: %s", end.ExitCode, cmp.Or(output.LastError, end.Message, "it was killed"))
	if len(output.Errors) > 0 {
		why += fmt.Sprintf("; the file %q: %s", output.Errors[0].Name, output.Errors[0].Message)
	}
	return nil, &retryable{why}
}

func (a *attempt) redact(text string) string { return restic.Redact(a.task.Store.Repository, text) }

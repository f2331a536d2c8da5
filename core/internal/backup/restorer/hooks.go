package restorer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/orlop-storage/orlop/core/internal/backup/hook"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

// startingPod is a pod whose first init containers are hooks with a timeout.
type startingPod struct {
	target   kube.Key
	hooks    int
	deadline time.Time
}

func (r *Restorer) addInit(it *item) error {
	pod := hook.PodOf(it.archived)
	pod.Trace(r.controllerOf(it.archived))
	added, err := r.hooks.WithAlias(r.rules.Target).Init(pod)
	if err == nil {
		err = rewrite.PrependInit(it.fields, added.Containers)
	}
	if err != nil {
		// Started without its hook, the pod might run on data that is not ready.
		return objectError{err}
	}
	if added.Timeout > 0 {
		it.made = func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.starting = append(r.starting, startingPod{
				it.target, len(added.Containers), time.Now().Add(added.Timeout),
			})
		}
	}
	return nil
}

// controllerOf returns the workloads above an archived pod, by UID.
func (r *Restorer) controllerOf(o kube.Object) map[string]hook.Member {
	above := map[string]hook.Member{}
	for {
		i := slices.IndexFunc(kube.Workloads, func(w *kube.Resource) bool { return w.Kind == o.Controller("kind") })
		uid := o.Controller("uid")
		if _, seen := above[uid]; i < 0 || seen {
			return above
		}
		parent, err := r.contents.Get(kube.Key{
			Resource: kube.Workloads[i].ID, Namespace: o.Namespace, Name: o.Controller("name"),
		})
		if err != nil {
			return above
		}
		above[uid], o = hook.MemberOf(parent), parent
	}
}

func (r *Restorer) awaitInit(ctx context.Context) error {
	return parallel(ctx, parallelRequests, r.starting, func(ctx context.Context, pod startingPod) error {
		err := kube.Poll(ctx, time.Until(pod.deadline), func() (bool, error) {
			live, found, err := r.Cluster.Find(ctx, kube.Pod, pod.target.Namespace, pod.target.Name)
			last := live.Text(fmt.Sprintf("spec.initContainers.%d.name", pod.hooks-1))
			return !found || live.Text(fmt.Sprintf("status.initContainerStatuses.#(name==%q).state.terminated.exitCode",
				last)) == "0", err
		})
		if errors.Is(err, kube.ErrTimeout) {
			r.Problems.Warnf(kube.Pod.Describe(pod.target.Namespace, pod.target.Name), "run the init hook",
				"it has not succeeded within its timeout")
			return nil
		}
		return err
	})
}

// archivedKey returns the identity that a restored object has in the backup.
func (r *Restorer) archivedKey(key kube.Key) kube.Key {
	key.Name = strings.TrimPrefix(key.Name, r.rules.Prefix)
	for _, namespace := range sets.List(r.plan.namespaces) {
		if r.rules.Namespace(namespace) == key.Namespace {
			key.Namespace = namespace
			break
		}
	}
	return key
}

// Hooks runs the exec hooks in the pods that were restored, or that restored
// workloads make. after and done are as in a [hook.Round].
func (r *Restorer) Hooks(
	ctx context.Context, config *rest.Config, after string, done func(string, *report.Report, bool) error,
) error {
	start, hooks := time.Now(), r.hooks.WithAlias(r.archivedKey)
	round := hook.Round{Config: config, Hooks: hooks, Moment: hook.PostRestore, After: after, Done: done}
	round.Await = func(ctx context.Context, pod hook.Pod, command hook.Command) error {
		return r.awaitContainer(ctx, pod, command, start)
	}
	namespaces, lackingPods, err := r.hookedWorkloads()
	if err != nil {
		return err
	}
	served := sets.New[string]()
	// A StatefulSet may make its next pod only once the last one's hook has run.
	serve := func() (done bool, err error) {
		if lackingPods, err = r.stillLackingPods(ctx, lackingPods); err != nil {
			return false, err
		}
		pods, err := hooks.Pods(ctx, hook.Search{Source: r.Cluster, Namespaces: namespaces, Chosen: r.created})
		if err != nil {
			return false, err
		}
		pods = slices.DeleteFunc(pods, func(pod hook.Pod) bool { return served.Has(pod.String()) })
		for _, pod := range pods {
			served.Insert(pod.String())
		}
		start = time.Now()
		err = round.Run(ctx, pods)
		round.After = ""
		return len(lackingPods) == 0 || len(pods) > 0, err
	}
	// The timeout counts from the last pod that came.
	for more := true; more; more = err == nil && len(lackingPods) > 0 {
		err = kube.Poll(ctx, r.timeout, serve)
	}
	if !errors.Is(err, kube.ErrTimeout) {
		return err
	}
	missed := &report.Report{}
	for _, workload := range lackingPods {
		missed.Errorf(workload.String(), "run the post hook", "it has not made all its pods after %s", r.timeout)
	}
	return done(round.After, missed, false)
}

// hookedWorkloads returns the namespaces that get pods, and the workloads whose
// pods have hooks and are yet to be counted.
func (r *Restorer) hookedWorkloads() (namespaces []string, awaited []*item, err error) {
	found, hooks := sets.New[string](), r.hooks.WithAlias(r.rules.Target)
	for _, resource := range append([]*kube.Resource{kube.Pod}, kube.Workloads...) {
		err := r.each(resource.ID, func(o kube.Object) error {
			found.Insert(r.rules.Namespace(o.Namespace))
			if o.Int("spec.replicas") > 0 && o.Controller("uid") == "" &&
				len(hooks.Commands(hook.PodOf(o), hook.PostRestore)) > 0 {
				awaited = append(awaited, &item{archived: o, target: r.rules.Target(o.Key())})
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return sets.List(found), awaited, nil
}

func (r *Restorer) stillLackingPods(ctx context.Context, workloads []*item) (lackingPods []*item, err error) {
	for _, it := range workloads {
		live, found, err := r.Cluster.Find(ctx, it.archived.Resource, it.target.Namespace, it.target.Name)
		if err != nil {
			return nil, err
		}
		if found && r.created(live) && live.Int("status.replicas") < live.Int("spec.replicas") {
			lackingPods = append(lackingPods, it)
		}
	}
	return lackingPods, nil
}

func (r *Restorer) awaitContainer(ctx context.Context, pod hook.Pod, command hook.Command, start time.Time) error {
	wait, lastError := cmp.Or(command.Wait, r.timeout), "container "+command.Container+" is not running"
	if command.WaitForReady {
		lastError = "container " + command.Container + " is not ready"
	}
	defer r.setBlocker(pod.String(), "")
	err := kube.Poll(ctx, wait-time.Since(start), func() (bool, error) {
		live, err := r.Cluster.Get(ctx, kube.Pod, pod.Namespace, pod.Name)
		if time.Since(start) > settleTime {
			r.setBlocker(pod.String(), lastError)
		}
		return command.CanRunIn(live), err
	})
	if errors.Is(err, kube.ErrTimeout) {
		return fmt.Errorf("%s after %s", lastError, wait)
	}
	return err
}

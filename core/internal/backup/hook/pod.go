// Package hook finds the commands that a backup or restore must run in each pod, and runs them.
package hook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// Pod is what hooks need to know of a pod.
type Pod struct {
	Namespace, Name string
	// Lineage is the pod, its controller, and so on up.
	Lineage     []Member
	Labels      labels.Set
	Annotations map[string]string
	// Containers ends with the sidecars among the init containers.
	Containers []string
	// running has those of them that run.
	running []string
	// Terminating is true for a pod that is being deleted.
	Terminating bool
}

// Member is a pod or a workload.
type Member struct {
	Resource        *kube.Resource
	Namespace, Name string
	chosen          bool
	controller      string
}

func (p Pod) String() string { return kube.Pod.Describe(p.Namespace, p.Name) }

// MemberOf describes a pod or a workload.
func MemberOf(o kube.Object) Member {
	return Member{Resource: o.Resource, Namespace: o.Namespace, Name: o.Name, controller: o.Controller("uid")}
}

// PodOf describes a pod, or the pods that a workload will make.
func PodOf(o kube.Object) Pod {
	prefix, _ := kube.PodPath(o.Resource.ID)
	pod := Pod{
		Namespace: o.Namespace, Name: o.Name,
		Lineage:     []Member{MemberOf(o)},
		Labels:      o.Map(prefix + "metadata.labels"),
		Annotations: hookAnnotations(o.Map(prefix + "metadata.annotations")),
		Containers:  o.Texts(prefix + "spec.containers.#.name"),
		Terminating: o.Terminating(),
	}
	pod.Containers = append(pod.Containers, o.Texts(prefix+`spec.initContainers.#(restartPolicy=="Always")#.name`)...)
	for _, container := range pod.Containers {
		if (Command{Container: container}).CanRunIn(o) {
			pod.running = append(pod.running, container)
		}
	}
	if o.Resource.ID != kube.Pods {
		pod.Lineage = slices.Insert(pod.Lineage, 0, Member{Resource: kube.Pod, Namespace: o.Namespace})
	}
	return pod
}

// CanRunIn reports whether the command's container runs in a pod, and is ready if it must be.
func (c Command) CanRunIn(pod kube.Object) bool {
	for _, list := range []string{"status.containerStatuses", "status.initContainerStatuses"} {
		if status := gjson.Get(pod.JSON, fmt.Sprintf("%s.#(name==%q)", list, c.Container)); status.Exists() {
			return status.Get("state.running").Exists() && (!c.WaitForReady || status.Get("ready").Bool())
		}
	}
	ready := pod.Text(`status.conditions.#(type=="Ready").status`) == "True"
	return pod.Text("status.phase") == "Running" && (!c.WaitForReady || ready)
}

// Search says which pods to look among.
type Search struct {
	Source     kube.Source
	Namespaces []string
	// Chosen picks pods, and workloads with all their pods.
	Chosen func(kube.Object) bool
	// DeletedSince, if set, adds the pods whose deletion began at that time or later.
	DeletedSince time.Time
}

func (s Search) live(pod kube.Object) bool {
	phase := pod.Text("status.phase")
	return phase != "Succeeded" && phase != "Failed" &&
		(!pod.Terminating() || !s.DeletedSince.IsZero() && !pod.DeletedAt().Before(s.DeletedSince))
}

// Pods returns, sorted, the live pods that are chosen and may have hooks.
func (s *Set) Pods(ctx context.Context, search Search) ([]Pod, error) {
	var all []Pod
	for _, namespace := range search.Namespaces {
		pods, err := s.podsIn(ctx, search, kube.Query{Namespace: namespace})
		if err != nil {
			return nil, err
		}
		all = append(all, pods...)
	}
	slices.SortFunc(all, func(a, b Pod) int { return cmp.Compare(a.position(), b.position()) })
	return all, nil
}

func (p Pod) position() string { return p.Namespace + "/" + p.Name + " " }

func (s *Set) podsIn(ctx context.Context, search Search, query kube.Query) ([]Pod, error) {
	var pods []Pod
	err := search.Source.List(ctx, kube.Pod, query, func(o kube.Object) error {
		if (len(s.scopes) > 0 || len(hookAnnotations(o.Map("metadata.annotations"))) > 0) && search.live(o) {
			pod := PodOf(o)
			pod.Lineage[0].chosen = search.Chosen(o)
			pods = append(pods, pod)
		}
		return nil
	})
	if err != nil || len(pods) == 0 {
		return nil, err
	}
	workloads := map[string]Member{}
	for _, r := range kube.Workloads {
		err := search.Source.List(ctx, r, query, func(o kube.Object) error {
			member := MemberOf(o)
			member.chosen = search.Chosen(o)
			workloads[o.Meta("uid")] = member
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for i := range pods {
		pods[i].Trace(workloads)
	}
	return slices.DeleteFunc(pods, func(p Pod) bool {
		return !slices.ContainsFunc(p.Lineage, func(m Member) bool { return m.chosen })
	}), nil
}

// Trace extends the lineage through workloads, which are given by UID.
func (p *Pod) Trace(workloads map[string]Member) {
	for {
		parent, ok := workloads[p.Lineage[len(p.Lineage)-1].controller]
		if !ok || parent.Namespace != p.Namespace || slices.Contains(p.Lineage, parent) {
			return
		}
		p.Lineage = append(p.Lineage, parent)
	}
}

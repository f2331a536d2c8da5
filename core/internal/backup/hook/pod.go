// Package hook finds the commands that a backup or restore owes each pod, and runs them.
package hook

import (
	"cmp"
	"context"
	"slices"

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
	Containers  []string
	// Scheduled is false for a pod that no node has yet.
	Scheduled bool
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
		Scheduled:   o.Text("spec.nodeName") != "",
	}
	if o.Resource.ID != kube.Pods {
		pod.Lineage = slices.Insert(pod.Lineage, 0, Member{Resource: kube.Pod, Namespace: o.Namespace})
	}
	return pod
}

// Pods returns, sorted, the live pods that may have hooks and that are chosen
// or belong to a chosen workload.
func (s *Set) Pods(ctx context.Context, source kube.Source, namespaces []string, chosen func(kube.Object) bool) ([]Pod, error) {
	var all []Pod
	for _, namespace := range namespaces {
		pods, err := s.podsIn(ctx, source, kube.Query{Namespace: namespace}, chosen)
		if err != nil {
			return nil, err
		}
		all = append(all, pods...)
	}
	slices.SortFunc(all, func(a, b Pod) int { return cmp.Compare(a.position(), b.position()) })
	return all, nil
}

func (p Pod) position() string { return p.Namespace + "/" + p.Name + " " }

func (s *Set) podsIn(ctx context.Context, source kube.Source, query kube.Query, chosen func(kube.Object) bool) ([]Pod, error) {
	var pods []Pod
	err := source.List(ctx, kube.Pod, query, func(o kube.Object) error {
		if phase := o.Text("status.phase"); phase == "Succeeded" || phase == "Failed" || o.Terminating() {
			return nil
		}
		if pod := PodOf(o); len(s.scopes) > 0 || len(pod.Annotations) > 0 {
			pod.Lineage[0].chosen = chosen(o)
			pods = append(pods, pod)
		}
		return nil
	})
	if err != nil || len(pods) == 0 {
		return nil, err
	}
	workloads := map[string]Member{}
	for _, r := range kube.Workloads {
		err := source.List(ctx, r, query, func(o kube.Object) error {
			member := MemberOf(o)
			member.chosen = chosen(o)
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

package plan

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// The limits, in seconds, on an evicted pod's grace period. Its tenant chooses that, and could make
// it years. With zero, the API server would remove a pod that still runs.
const (
	shortestGrace = 1
	longestGrace  = 300
)

// claimProtection is the finalizer with which Kubernetes keeps a claim that pods name.
const claimProtection = "kubernetes.io/pvc-protection"

// PodPhase says how far a pod has come.
type PodPhase int

// The phases.
const (
	// PodUnreported has not been seen by a kubelet. Its node may be cut off, and run it.
	PodUnreported PodPhase = iota
	// PodStarting has no container yet that runs or has run.
	PodStarting
	PodRunning
	PodFinished
)

// Pod has the fields of a pod that the planner reads.
type Pod struct {
	Name   string
	UID    types.UID
	Claims []string
	Node   string
	Phase  PodPhase
	// Replaceable says that a controller makes another if it is deleted, at no loss.
	Replaceable bool
	// GraceSeconds is its own grace period or, once it is Terminating, the one that applies.
	GraceSeconds int64
	Terminating  bool
}

// PodFields lists the fields that [PodFrom] reads.
const PodFields = "metadata.uid metadata.ownerReferences metadata.deletionGracePeriodSeconds " +
	"metadata.deletionTimestamp spec.nodeName spec.volumes spec.restartPolicy spec.terminationGracePeriodSeconds " +
	"status.phase status.startTime status.initContainerStatuses status.containerStatuses"

// PodFrom converts a pod.
func PodFrom(pod *corev1.Pod) Pod {
	grace := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	p := Pod{
		Name: pod.Name, UID: pod.UID, Node: pod.Spec.NodeName, Phase: phaseOf(pod.Status),
		Replaceable:  metav1.GetControllerOfNoCopy(pod) != nil && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways,
		GraceSeconds: ptr.Deref(pod.DeletionGracePeriodSeconds, grace), Terminating: pod.DeletionTimestamp != nil,
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			p.Claims = append(p.Claims, volume.PersistentVolumeClaim.ClaimName)
		}
		// An ephemeral volume mounts any claim of this name that has the pod as its owner, which a tenant can set.
		if volume.Ephemeral != nil {
			p.Claims = append(p.Claims, pod.Name+"-"+volume.Name)
		}
	}
	return p
}

func phaseOf(pod corev1.PodStatus) PodPhase {
	started := func(container corev1.ContainerStatus) bool {
		return container.State.Running != nil || container.State.Terminated != nil ||
			container.LastTerminationState.Terminated != nil
	}
	switch {
	case pod.Phase == corev1.PodSucceeded || pod.Phase == corev1.PodFailed:
		return PodFinished
	case pod.Phase == corev1.PodRunning,
		slices.ContainsFunc(slices.Concat(pod.InitContainerStatuses, pod.ContainerStatuses), started):
		return PodRunning
	case pod.StartTime != nil:
		return PodStarting
	default:
		return PodUnreported
	}
}

// Holds reports whether the pod may have its claims mounted, now or soon.
func (p Pod) Holds() bool { return p.Node != "" && p.Phase != PodFinished }

// disposable says that deleting the pod interrupts nothing.
func (p Pod) disposable() bool { return p.Replaceable && p.Phase != PodRunning }

// podsOn returns the pods that name a claim.
func (g *grant) podsOn(claim string) ([]Pod, error) {
	if g.facts.Pods == nil {
		return nil, g.need(Need{Kind: NeedPods})
	}
	others := func(pod Pod) bool { return !slices.Contains(pod.Claims, claim) }
	return slices.DeleteFunc(slices.Clone(*g.facts.Pods), others), nil
}

// evict deletes a pod, or hurries one that is terminating.
func (g *grant) evict(pod Pod, grace int64, reason string) {
	if pod.Terminating && pod.GraceSeconds <= grace {
		return
	}
	live := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: g.facts.Name, Name: pod.Name, UID: pod.UID}}
	g.add(Step{Action: Evict, Live: live, GraceSeconds: min(pod.GraceSeconds, grace), Reason: reason})
}

// unmarkedClaimPoll is how often to look whether a claim has gone that no watch covers, since it lacks our marks.
const unmarkedClaimPoll = time.Minute

// waitForClaim says why a deleted claim is still in use. claim is nil once it has gone. Its pods
// count even then, since a tenant can strip the claim's finalizers.
func (g *grant) waitForClaim(name string, claim *corev1.PersistentVolumeClaim, reason, what string) error {
	pods, err := g.podsOn(name)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(pods, Pod.Holds):
		return g.errHeldByPods(pods, name, reason, what)
	case claim == nil:
		return nil
	}
	scheduled := slices.ContainsFunc(pods, func(pod Pod) bool { return pod.Node != "" })
	if after := claim.DeepCopy(); scheduled && claim.DeletionTimestamp != nil &&
		controllerutil.RemoveFinalizer(after, claimProtection) {
		g.add(Step{Action: Unprotect, Live: claim, After: after, Reason: "only pods that have finished name it"})
	}
	if !g.marked(claim) {
		g.out.RequeueAfter = unmarkedClaimPoll
	}
	return status.Waitingf(v1alpha1.ReasonProgressing,
		"claim %s/%s %s; it waits for its finalizers", g.facts.Name, name, what)
}

// errHeldByPods names the pods that hold a claim, and the remedy.
func (g *grant) errHeldByPods(pods []Pod, claim, reason, what string) error {
	g.out.Pods = nil
	for _, pod := range pods {
		if pod.Holds() {
			g.out.Pods = append(g.out.Pods, pod.Name)
		}
	}
	remedy := fmt.Sprintf("pod %s still holds it; stop that pod", g.out.Pods[0])
	if len(g.out.Pods) > 1 {
		remedy = "pods still hold it; stop them all at once: " + status.FirstFew(g.out.Pods, maxPodNames)
	}
	return status.Waitingf(reason, "claim %s/%s %s, but %s", g.facts.Name, claim, what, remedy)
}

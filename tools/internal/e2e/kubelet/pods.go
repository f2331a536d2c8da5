package kubelet

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// AnnotationPending keeps a pod unscheduled for as long as it has it.
const AnnotationPending = "testbed.orlop.dev/pending"

// runPods watches pods until ctx ends. A watch starts with all that exist, so
// after any failure it simply starts again.
func runPods(ctx context.Context, c client.WithWatch) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		watch, err := c.Watch(ctx, &corev1.PodList{}, e2e.FromCache())
		if err != nil {
			return
		}
		defer watch.Stop()
		for event := range watch.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); !ok || client.IgnoreNotFound(advance(ctx, c, pod)) != nil {
				return
			}
		}
	}, 100*time.Millisecond)
}

// advance takes a pod one step further in its life.
func advance(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	_, held := pod.Annotations[AnnotationPending]
	switch {
	case pod.Spec.NodeName == "" && !held && pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0:
		binding := &corev1.Binding{
			ObjectMeta: e2e.In(pod.Namespace, pod.Name), Target: corev1.ObjectReference{Name: NodeName},
		}
		return c.SubResource("binding").Create(ctx, pod, binding)
	case pod.Spec.NodeName != NodeName:
		return nil
	case pod.DeletionTimestamp != nil:
		return c.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	case pod.Status.Phase == corev1.PodPending:
		markRunning(pod)
		return c.Status().Update(ctx, pod)
	default:
		return nil
	}
}

func markRunning(pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
		Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(),
	})
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
		})
	}
}

package realnode

import (
	"context"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/node"
)

// MountPath is where the pods of [Pod] and [Deployment] have their claim.
const MountPath = "/data"

// PodOption changes the spec of a [Pod] or a [Deployment].
type PodOption func(*corev1.PodSpec)

// Unscheduled names the node, so that the scheduler never sees the pod.
func Unscheduled(spec *corev1.PodSpec) { spec.NodeName = testbed.NodeName }

// Script has the pod run a shell script in place of idling. The shell ignores
// SIGTERM unless it sets a trap, so the pod ends only with its grace period.
func Script(script string) PodOption {
	return func(spec *corev1.PodSpec) { spec.Containers[0].Command = []string{"sh", "-c", script} }
}

// Pod returns a busybox pod that idles, and ends as soon as it is deleted. It has
// the label app=NAME and, unless claim is empty, that claim at [MountPath].
func Pod(namespace, name, claim string, options ...PodOption) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: e2e.In(namespace, name)}
	pod.Labels = map[string]string{"app": name}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(5))
	pod.Spec.Containers = []corev1.Container{{Name: "main", Image: node.BusyboxImage}}
	Script(node.Idle)(&pod.Spec)
	if claim != "" {
		source := corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
		pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: MountPath}}
	}
	for _, option := range options {
		option(&pod.Spec)
	}
	return pod
}

// Deployment returns a Deployment of such pods as [Pod] returns.
func Deployment(namespace, name, claim string, replicas int32, options ...PodOption) *appsv1.Deployment {
	pod := Pod(namespace, name, claim, options...)
	return &appsv1.Deployment{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas,
		Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
	}}
}

// RunPod creates a [Pod] and waits until it runs.
func (s *Site) RunPod(namespace, name, claim string, options ...PodOption) *corev1.Pod {
	s.t.Helper()
	pod := Pod(namespace, name, claim, options...)
	s.Create(pod)
	s.WaitRunning(pod)
	return pod
}

// RunDeployment creates a [Deployment] and waits until its pods run.
func (s *Site) RunDeployment(namespace, name, claim string, replicas int32, options ...PodOption) *appsv1.Deployment {
	s.t.Helper()
	deployment := Deployment(namespace, name, claim, replicas, options...)
	s.Create(deployment)
	s.WaitRolledOut(deployment)
	return deployment
}

// IsRunning reports whether a pod is ready, and not being deleted.
func IsRunning(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

// WaitRunning reads a pod until it [IsRunning].
func (s *Site) WaitRunning(pod *corev1.Pod) {
	s.t.Helper()
	s.WaitFor(pod, func() bool { return IsRunning(pod) })
}

// PodsOf reads a Deployment and returns its pods, those that are being deleted too.
func (s *Site) PodsOf(deployment *appsv1.Deployment) (pods []*corev1.Pod) {
	s.t.Helper()
	s.Get(deployment)
	var list corev1.PodList
	require.NoError(s.t, s.Client.List(context.Background(), &list,
		client.InNamespace(deployment.Namespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels)))
	for i := range list.Items {
		pods = append(pods, &list.Items[i])
	}
	return pods
}

// WaitRolledOut waits until a Deployment has just its replicas, all current and
// running, and returns them. After a pod's deletion, that is its successor.
func (s *Site) WaitRolledOut(deployment *appsv1.Deployment) (pods []*corev1.Pod) {
	s.t.Helper()
	s.Eventually(func(t testbed.T) {
		pods = s.For(t).PodsOf(deployment)
		replicas := *deployment.Spec.Replicas
		for _, pod := range pods {
			require.True(t, IsRunning(pod), "the pod %s does not run: %s", pod.Name, &pod.Status)
		}
		require.Equal(t, replicas, int32(len(pods)), "pods of %s: %s", deployment.Name, &deployment.Status)
		require.Equal(t, deployment.Generation, deployment.Status.ObservedGeneration, "the observed generation")
		require.Equal(t, replicas, deployment.Status.UpdatedReplicas, "updated replicas")
		require.Equal(t, replicas, deployment.Status.Replicas, "replicas")
	})
	return pods
}

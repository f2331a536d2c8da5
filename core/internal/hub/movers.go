package hub

import corev1 "k8s.io/api/core/v1"

// Movers is controller.Movers, with defaults filled in and the image mirrored.
type Movers struct {
	Namespace, Image     string
	Jobs, JobsPerBackend int

	Resources         corev1.ResourceRequirements
	NodeSelector      map[string]string
	Tolerations       []corev1.Toleration
	Affinity          *corev1.Affinity
	PriorityClassName string
	ImagePullSecrets  []corev1.LocalObjectReference
	Env               []corev1.EnvVar
}

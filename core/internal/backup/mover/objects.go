package mover

import (
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/restic"
	"github.com/orlop-storage/orlop/core/internal/hub"
)

// The marks on a task's objects.
const (
	// labelMover holds the instance's name, labelOwner the owner's UID, and labelTask the task's name.
	labelMover = "orlop.dev/mover"
	labelOwner = "orlop.dev/mover-owner"
	labelTask  = "orlop.dev/mover-task"
	// labelHost holds a pod's [Task.host].
	labelHost = "orlop.dev/mover-host"
	// annotationSlot has the Backend that a Job counts towards, and its repository.
	annotationSlot = "orlop.dev/mover-slot"
	// annotationPurpose has one of [purposeNames].
	annotationPurpose = "orlop.dev/mover-purpose"
)

const scratchPath = "/tmp"

func (t Task) metadata(namespace, instance string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: t.Name(), OwnerReferences: []metav1.OwnerReference{t.Owner},
		Labels: map[string]string{
			labelMover: instance, labelOwner: string(t.Owner.UID), labelTask: t.Name(),
			v1alpha1.LabelExcludeFromBackup: "true",
		},
	}
}

func (t Task) secret(metadata metav1.ObjectMeta) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metadata, StringData: restic.Environment(t.Store.Repository, t.Repository)}
}

func (t Task) job(metadata metav1.ObjectMeta, settings hub.Movers, host string, script restic.Script) *batchv1.Job {
	metadata.Annotations = t.slot().annotations()
	pod := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Hostname:                     host,
		RestartPolicy:                corev1.RestartPolicyNever,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		// With an fsGroup, the kubelet would change the group of every file.
		SecurityContext: &corev1.PodSecurityContext{
			RunAsUser: new(int64(0)), RunAsGroup: new(int64(0)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		NodeSelector: map[string]string{corev1.LabelOSStable: "linux"},
		Tolerations:  settings.Tolerations, Affinity: settings.Affinity,
		PriorityClassName: settings.PriorityClassName, ImagePullSecrets: settings.ImagePullSecrets,
		Containers: []corev1.Container{t.container(settings, script)},
		Volumes: []corev1.Volume{
			{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		},
	}}
	pod.Labels = labels.Merge(metadata.Labels, labels.Set{labelHost: t.host()})
	maps.Copy(pod.Spec.NodeSelector, settings.NodeSelector)
	if v := t.Volume; v != nil {
		// A disk may be blank or have a journal to replay, so there only the container's mount is read-only.
		claim := &corev1.PersistentVolumeClaimVolumeSource{
			ClaimName: metadata.Name, ReadOnly: v.ReadOnly && v.Static != nil && !v.Device,
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes,
			corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
	return &batchv1.Job{ObjectMeta: metadata, Spec: batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: pod}}
}

func (t Task) container(settings hub.Movers, script restic.Script) corev1.Container {
	c := corev1.Container{
		Name: "restic", Image: settings.Image, Resources: settings.Resources,
		EnvFrom: []corev1.EnvFromSource{
			{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: t.Name()}}},
		},
		Env: slices.Concat([]corev1.EnvVar{
			{Name: "RESTIC_CACHE_DIR", Value: scratchPath + "/cache"}, {Name: "RESTIC_PROGRESS_FPS", Value: "0.5"},
		}, settings.Env),
		VolumeMounts: []corev1.VolumeMount{{Name: "scratch", MountPath: scratchPath}},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	for _, word := range script.Command() {
		// Otherwise the kubelet would replace $(RESTIC_PASSWORD) in a path.
		c.Command = append(c.Command, strings.ReplaceAll(word, "$", "$$"))
	}
	if v := t.Volume; v != nil {
		c.VolumeMounts = append(c.VolumeMounts,
			corev1.VolumeMount{Name: "data", MountPath: restic.MountPath, SubPath: v.SubPath, ReadOnly: v.ReadOnly})
		c.SecurityContext.Capabilities.Add = []corev1.Capability{"DAC_OVERRIDE"}
		if !v.ReadOnly {
			c.SecurityContext.Capabilities.Add = []corev1.Capability{"DAC_OVERRIDE", "CHOWN", "FOWNER", "FSETID"}
		}
	}
	return c
}

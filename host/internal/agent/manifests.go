package agent

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

const (
	objectName = "orlop-agent"
	mountPoint = "/host"
)

// Installation says how the agent is deployed.
type Installation struct {
	Namespace string
	Image     string
	// PullSecrets are names of Secrets in Namespace.
	PullSecrets []string
	// Login gives the agent the privileges that iscsiadm needs.
	Login bool
}

// Manifests returns the agent's objects. The policy that confines it comes
// before the rights that it confines.
func (inst Installation) Manifests() []any {
	return []any{
		inst.admissionPolicy(),
		&admissionv1.ValidatingAdmissionPolicyBinding{
			TypeMeta:   typeMeta(admissionv1.SchemeGroupVersion, "ValidatingAdmissionPolicyBinding"),
			ObjectMeta: objectMeta(""),
			Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName: objectName, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
			},
		},
		&corev1.ServiceAccount{
			TypeMeta: typeMeta(corev1.SchemeGroupVersion, "ServiceAccount"), ObjectMeta: objectMeta(inst.Namespace),
		},
		&rbacv1.ClusterRole{
			TypeMeta:   typeMeta(rbacv1.SchemeGroupVersion, "ClusterRole"),
			ObjectMeta: objectMeta(""),
			Rules: []rbacv1.PolicyRule{
				rule("nodeinitiators", "list", "watch", "create", "update"),
				rule("nodeinitiators/status", "update"),
				rule("arrayhosts", "list", "watch"),
			},
		},
		&rbacv1.ClusterRoleBinding{
			TypeMeta:   typeMeta(rbacv1.SchemeGroupVersion, "ClusterRoleBinding"),
			ObjectMeta: objectMeta(""),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: objectName},
			Subjects: []rbacv1.Subject{
				{Kind: rbacv1.ServiceAccountKind, Namespace: inst.Namespace, Name: objectName},
			},
		},
		inst.daemonSet(),
	}
}

// admissionPolicy limits each agent to its own node's record, which RBAC cannot say.
func (inst Installation) admissionPolicy() *admissionv1.ValidatingAdmissionPolicy {
	account := "system:serviceaccount:" + inst.Namespace + ":" + objectName
	return &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta:   typeMeta(admissionv1.SchemeGroupVersion, "ValidatingAdmissionPolicy"),
		ObjectMeta: objectMeta(""),
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Fail),
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
					Rule: admissionv1.Rule{
						APIGroups:   []string{v1alpha1.GroupVersion.Group},
						APIVersions: []string{"*"},
						Resources:   []string{"nodeinitiators", "nodeinitiators/status"},
					},
				},
			}}},
			MatchConditions: []admissionv1.MatchCondition{
				{Name: "is-agent", Expression: fmt.Sprintf("request.userInfo.username == %q", account)},
			},
			Validations: []admissionv1.Validation{{
				Expression: fmt.Sprintf("object.metadata.name in request.userInfo.?extra[?%q].orValue([])",
					nodeNameClaim),
				Message: "an agent may write only the NodeInitiators of the node that its token is bound to",
				Reason:  new(metav1.StatusReasonForbidden),
			}},
		},
	}
}

func (inst Installation) daemonSet() *appsv1.DaemonSet {
	pod := corev1.PodSpec{
		ServiceAccountName: objectName,
		PriorityClassName:  "system-node-critical",
		NodeSelector:       map[string]string{corev1.LabelOSStable: "linux"},
		Tolerations:        []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Containers:         []corev1.Container{inst.container()},
	}
	for _, secret := range inst.PullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: secret})
	}
	if inst.Login {
		// iscsiadm reaches iscsid through a socket in the node's network
		// namespace, and keeps its records on the node's disk.
		pod.HostNetwork = true
		pod.Containers[0].SecurityContext = &corev1.SecurityContext{
			RunAsUser: new(int64(0)), Privileged: new(true), ReadOnlyRootFilesystem: new(true),
		}
		mount(&pod, "root", "/", corev1.HostPathDirectory, false)
	} else {
		mount(&pod, "iscsi", "/etc/iscsi", corev1.HostPathDirectoryOrCreate, true)
		mount(&pod, "nvme", "/etc/nvme", corev1.HostPathDirectoryOrCreate, true)
		mount(&pod, "sys", "/sys", corev1.HostPathDirectory, true)
	}
	return &appsv1.DaemonSet{
		TypeMeta:   typeMeta(appsv1.SchemeGroupVersion, "DaemonSet"),
		ObjectMeta: objectMeta(inst.Namespace),
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels()},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels()}, Spec: pod},
		},
	}
}

func (inst Installation) container() corev1.Container {
	return corev1.Container{
		Name:  "agent",
		Image: inst.Image,
		Args:  []string{"agent", "--host-root=" + mountPoint},
		Env: []corev1.EnvVar{{
			Name:      "NODE_NAME",
			ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}},
		}},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("5m"), corev1.ResourceMemory: resource.MustParse("48Mi"),
		}},
		SecurityContext: &corev1.SecurityContext{
			// Some systems let only root read the initiator's name.
			RunAsUser:                new(int64(0)),
			ReadOnlyRootFilesystem:   new(true),
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

func mount(pod *corev1.PodSpec, name, path string, kind corev1.HostPathType, readOnly bool) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{
		Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path, Type: &kind}},
	})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{
		Name: name, MountPath: mountPoint + path, ReadOnly: readOnly,
		// A private copy of the node's mounts would keep unmounted volumes busy.
		MountPropagation: new(corev1.MountPropagationHostToContainer),
	})
}

func rule(resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{resource}, Verbs: verbs,
	}
}

func labels() map[string]string { return map[string]string{"app.kubernetes.io/name": objectName} }

func objectMeta(namespace string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: objectName, Labels: labels()}
}

func typeMeta(version schema.GroupVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: version.String(), Kind: kind}
}

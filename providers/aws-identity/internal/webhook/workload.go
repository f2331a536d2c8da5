package webhook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	policyv1ac "k8s.io/client-go/applyconfigurations/policy/v1"
)

const (
	servingPort = 9443
	metricsPort = 9999
	certsVolume = "webhook-certs"
	certsPath   = "/var/run/app/certs"
	masterRole  = "node-role.kubernetes.io/master"
	nobody      = 65534
)

func podSelector() *metav1ac.LabelSelectorApplyConfiguration {
	return metav1ac.LabelSelector().WithMatchLabels(podLabels())
}

func (inst *installation) budget() *policyv1ac.PodDisruptionBudgetApplyConfiguration {
	return policyv1ac.PodDisruptionBudget(name, inst.namespace).WithSpec(policyv1ac.PodDisruptionBudgetSpec().
		WithMinAvailable(intstr.FromInt32(1)).
		WithSelector(podSelector()).
		WithUnhealthyPodEvictionPolicy(policyv1.AlwaysAllow))
}

func (inst *installation) deployment() (*appsv1ac.DeploymentApplyConfiguration, error) {
	pod := corev1ac.PodTemplateSpec().WithLabels(podLabels()).WithSpec(corev1ac.PodSpec().
		WithServiceAccountName(name).
		WithPriorityClassName("system-cluster-critical").
		WithSecurityContext(corev1ac.PodSecurityContext().
			WithRunAsNonRoot(true).
			WithSeccompProfile(corev1ac.SeccompProfile().WithType(corev1.SeccompProfileTypeRuntimeDefault))).
		WithContainers(inst.container()).
		WithVolumes(corev1ac.Volume().WithName(certsVolume).
			WithSecret(corev1ac.SecretVolumeSource().WithSecretName(inst.certificate.secretName))))
	if inst.openShift {
		fitOpenShift(pod, inst.securityContextConstraint())
	} else {
		// OpenShift assigns a user. Elsewhere the image's own may be root.
		pod.Spec.SecurityContext.WithRunAsUser(nobody).WithRunAsGroup(nobody)
		pod.Spec.WithNodeSelector(map[string]string{corev1.LabelOSStable: "linux"})
	}
	if inst.hardened {
		pod.WithLabels(map[string]string{skipLabel: "true"})
		pod.Spec.WithTopologySpreadConstraints(spreadOver(corev1.LabelHostname), spreadOver(corev1.LabelTopologyZone))
	}
	if err := inst.customize(pod.Spec); err != nil {
		return nil, err
	}
	return appsv1ac.Deployment(name, inst.namespace).WithSpec(appsv1ac.DeploymentSpec().
		WithReplicas(inst.replicas).WithSelector(podSelector()).WithTemplate(pod)), nil
}

func fitOpenShift(pod *corev1ac.PodTemplateSpecApplyConfiguration, constraint string) {
	if constraint != "" {
		pod.WithAnnotations(map[string]string{requiredSCC: constraint})
	}
	if constraint == restrictedV3 {
		pod.Spec.WithHostUsers(false)
	}
	pod.WithAnnotations(map[string]string{
		"target.workload.openshift.io/management": `{"effect": "PreferredDuringScheduling"}`,
	})
	pod.Spec.WithNodeSelector(map[string]string{masterRole: ""}).WithTolerations(
		tolerate(masterRole, corev1.TaintEffectNoSchedule),
		tolerate(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute).WithTolerationSeconds(120),
		tolerate(corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute).WithTolerationSeconds(120),
	)
}

func tolerate(key string, effect corev1.TaintEffect) *corev1ac.TolerationApplyConfiguration {
	return corev1ac.Toleration().WithKey(key).WithOperator(corev1.TolerationOpExists).WithEffect(effect)
}

func spreadOver(key string) *corev1ac.TopologySpreadConstraintApplyConfiguration {
	return corev1ac.TopologySpreadConstraint().
		WithTopologyKey(key).WithMaxSkew(1).WithWhenUnsatisfiable(corev1.ScheduleAnyway).
		WithLabelSelector(podSelector())
}

// customize adds the user's scheduling, resources and pull secrets.
func (inst *installation) customize(pod *corev1ac.PodSpecApplyConfiguration) error {
	if len(inst.spec.NodeSelector) > 0 {
		pod.NodeSelector = inst.spec.NodeSelector
	}
	for i, secret := range inst.spec.ImagePullSecrets {
		// Server-side apply refuses empty and repeated names.
		if secret.Name != "" && !slices.Contains(inst.spec.ImagePullSecrets[:i], secret) {
			pod.WithImagePullSecrets(corev1ac.LocalObjectReference().WithName(secret.Name))
		}
	}
	tolerations, err := convert[[]*corev1ac.TolerationApplyConfiguration](inst.spec.Tolerations)
	if err != nil {
		return err
	}
	pod.WithTolerations(tolerations...)
	if inst.spec.Resources != nil {
		container := &pod.Containers[0]
		container.Resources, err = convert[*corev1ac.ResourceRequirementsApplyConfiguration](inst.spec.Resources)
	}
	return err
}

// convert turns an API struct into its apply configuration.
func convert[To, From any](from From) (To, error) {
	var to To
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, &to)
	}
	return to, err
}

func (inst *installation) container() *corev1ac.ContainerApplyConfiguration {
	container := corev1ac.Container().
		WithName(name).
		WithImage(string(inst.image)).
		WithImagePullPolicy(corev1.PullIfNotPresent).
		WithCommand(inst.command()...).
		WithResources(corev1ac.ResourceRequirements().WithRequests(corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("10m"),
			corev1.ResourceMemory: resource.MustParse("10Mi"),
		})).
		WithSecurityContext(corev1ac.SecurityContext().
			WithAllowPrivilegeEscalation(false).
			WithReadOnlyRootFilesystem(true).
			WithCapabilities(corev1ac.Capabilities().WithDrop("ALL"))).
		WithTerminationMessagePolicy(corev1.TerminationMessageFallbackToLogsOnError).
		WithVolumeMounts(corev1ac.VolumeMount().WithName(certsVolume).WithMountPath(certsPath).
			WithReadOnly(inst.hardened))
	if inst.hardened {
		container.WithPorts(corev1ac.ContainerPort().WithName("https").WithContainerPort(servingPort).
			WithProtocol(corev1.ProtocolTCP)).
			WithReadinessProbe(inst.probe().WithPeriodSeconds(5)).
			WithLivenessProbe(inst.probe().WithPeriodSeconds(20))
	}
	return container
}

func (inst *installation) probe() *corev1ac.ProbeApplyConfiguration {
	if inst.openShiftImageBefore(openShiftHasHardening) {
		// Its /healthz may be on either port.
		return corev1ac.Probe().WithTCPSocket(corev1ac.TCPSocketAction().WithPort(intstr.FromInt32(servingPort)))
	}
	get := corev1ac.HTTPGetAction().WithPath("/healthz").WithScheme(corev1.URISchemeHTTPS).
		WithPort(intstr.FromInt32(servingPort))
	if !inst.image.atLeast(healthOnTLSPort) {
		get.WithScheme(corev1.URISchemeHTTP).WithPort(intstr.FromInt32(metricsPort))
	}
	return corev1ac.Probe().WithHTTPGet(get).WithTimeoutSeconds(3)
}

// command keeps OpenShift's order of flags, since any other would restart its pods.
func (inst *installation) command() []string {
	command := []string{"/webhook"}
	if inst.openShift && !inst.image.fromAWS() {
		command = []string{"/usr/bin/aws-pod-identity-webhook"}
	}
	flag := func(flag, value string) {
		if value != "" {
			// The kubelet would expand $(NAME).
			command = append(command, "--"+flag+"="+strings.ReplaceAll(value, "$", "$$"))
		}
	}
	flag("aws-default-region", inst.region)
	flag("in-cluster", "false")
	flag("tls-cert", certsPath+"/"+corev1.TLSCertKey)
	flag("tls-key", certsPath+"/"+corev1.TLSPrivateKeyKey)
	flag("namespace", inst.namespace)
	flag("port", fmt.Sprint(servingPort))
	flag("service-name", name)
	flag("annotation-prefix", "eks.amazonaws.com")
	flag("token-audience", cmp.Or(inst.spec.TokenAudience, "sts.amazonaws.com"))
	command = append(command, "--logtostderr")
	flag("tls-min-version", inst.tls.MinVersion)
	flag("tls-cipher-suites", strings.Join(inst.tls.CipherSuites, ","))
	if inst.spec.RegionalSTS {
		flag("sts-regional-endpoint", "true")
	}
	if seconds := inst.spec.TokenExpirationSeconds; seconds > 0 {
		flag("token-expiration", fmt.Sprint(seconds))
	}
	if inst.hardened && inst.image.atLeast(hasGracePeriod) && !inst.openShiftImageBefore(openShiftHasHardening) {
		// Without it, a pod that is created along with its service account gets nothing.
		flag("service-account-lookup-grace-period", "250ms")
	}
	return command
}

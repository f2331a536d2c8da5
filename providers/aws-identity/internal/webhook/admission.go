package webhook

import (
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	admissionv1ac "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
)

// skipLabel on a pod keeps it from the webhook.
const skipLabel = "eks.amazonaws.com/skip-pod-identity-webhook"

func (inst *installation) service() *corev1ac.ServiceApplyConfiguration {
	return corev1ac.Service(name, inst.namespace).
		WithAnnotations(inst.scrapeAnnotations()).
		WithAnnotations(inst.certificate.serviceAnnotations).
		WithSpec(corev1ac.ServiceSpec().
			WithSelector(podLabels()).
			WithPorts(corev1ac.ServicePort().WithPort(443).WithTargetPort(intstr.FromInt32(servingPort))))
}

// scrapeAnnotations name the pods' metrics port. OpenShift's name a port that serves no
// metrics. They are kept as they are, and its monitoring does not read them.
func (inst *installation) scrapeAnnotations() map[string]string {
	port, scheme := strconv.Itoa(metricsPort), "http"
	if inst.openShift {
		port, scheme = "443", "https"
	}
	return map[string]string{"prometheus.io/port": port, "prometheus.io/scheme": scheme, "prometheus.io/scrape": "true"}
}

func (inst *installation) entryName() string {
	if inst.openShift {
		return name + ".aws.mutate.io"
	}
	return name + ".amazonaws.com"
}

func (inst *installation) configuration() *admissionv1ac.MutatingWebhookConfigurationApplyConfiguration {
	entry := admissionv1ac.MutatingWebhook().
		WithName(inst.entryName()).
		// The webhook's replies lack apiVersion and kind, which v1 requires.
		WithAdmissionReviewVersions("v1beta1").
		WithSideEffects(admissionv1.SideEffectClassNone).
		WithFailurePolicy(admissionv1.Ignore).
		WithClientConfig(admissionv1ac.WebhookClientConfig().
			WithCABundle(inst.certificate.caBundle...).
			WithService(admissionv1ac.ServiceReference().WithNamespace(inst.namespace).WithName(name).
				WithPath("/mutate"))).
		WithRules(admissionv1ac.RuleWithOperations().
			WithOperations(admissionv1.Create).WithAPIGroups("").WithAPIVersions("v1").WithResources("pods"))
	if inst.failsClosed() {
		entry.WithFailurePolicy(admissionv1.Fail)
	}
	if policy := inst.spec.ReinvocationPolicy; policy != "" {
		entry.WithReinvocationPolicy(admissionv1.ReinvocationPolicyType(policy))
	} else if !inst.openShift {
		entry.WithReinvocationPolicy(admissionv1.IfNeededReinvocationPolicy)
	}
	if exclusions := inst.namespaceExclusions(); len(exclusions) > 0 {
		entry.WithNamespaceSelector(metav1ac.LabelSelector().WithMatchExpressions(exclusions...))
	}
	if inst.hardened {
		entry.WithObjectSelector(metav1ac.LabelSelector().WithMatchExpressions(
			metav1ac.LabelSelectorRequirement().WithKey(skipLabel).WithOperator(metav1.LabelSelectorOpDoesNotExist)))
	}
	return admissionv1ac.MutatingWebhookConfiguration(name).
		WithAnnotations(inst.certificate.configurationAnnotations).
		WithWebhooks(entry)
}

func (inst *installation) wantsFail() bool {
	return inst.spec.FailurePolicy == string(admissionv1.Fail)
}

// failsClosed reports whether to set failurePolicy Fail. That waits until the webhook
// can answer, or no pod could start. Once set, it stays set while the webhook is down.
func (inst *installation) failsClosed() bool {
	up := inst.live.deployment.Status.ReadyReplicas > 0 && len(inst.certificate.caBundle) > 0
	return inst.wantsFail() && (up || inst.live.failsClosed())
}

func (inst *installation) namespaceExclusions() []*metav1ac.LabelSelectorRequirementApplyConfiguration {
	var exclusions []*metav1ac.LabelSelectorRequirementApplyConfiguration
	exclude := func(key string, values ...string) {
		exclusions = append(exclusions,
			metav1ac.LabelSelectorRequirement().WithKey(key).WithOperator(metav1.LabelSelectorOpNotIn).
				WithValues(values...))
	}
	if inst.openShift {
		exclude("openshift.io/run-level", "0")
	}
	names := slices.Clone(inst.spec.ExcludeNamespaces)
	if inst.wantsFail() {
		names = append(names, inst.namespace, metav1.NamespaceSystem)
		if issuer := inst.certificate.issuerNamespace; issuer != "" {
			names = append(names, issuer)
		}
	}
	if len(names) > 0 {
		slices.Sort(names)
		exclude(corev1.LabelMetadataName, slices.Compact(names)...)
	}
	return exclusions
}

package driver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

// addonsManager is the csi-addons controller, in whichever namespace it runs.
var addonsManager = networkingv1.NetworkPolicyPeer{
	NamespaceSelector: &metav1.LabelSelector{},
	PodSelector: &metav1.LabelSelector{MatchLabels: map[string]string{
		"app.kubernetes.io/name": "csi-addons",
		"control-plane":          "controller-manager",
	}},
}

func (d *driver) addNetwork(answer *object.Answer) {
	c := d.controller()
	d.addPolicy(answer, !on(c.own.HostNetwork), c.workload, c.ingress())
	d.addPolicy(answer, d.addonsSidecars(), d.name+addonsSuffix, always(admit(nodeAddonsPort, addonsManager)))
	if d.liveness() {
		answer.Add(d.livenessService(), provider.Rendered{ExactLists: always("spec.ports")})
	} else {
		d.addAbsent(answer, object.Service, d.serviceName())
	}
}

func (c controller) ingress() []networkingv1.NetworkPolicyIngressRule {
	rules := slices.Concat(
		when(c.addons(), admit(c.addonsPort(), addonsManager)),
		when(c.servesMetadata(), admit(metadataPort)))
	if c.liveness() {
		rules = append(rules, admit(c.spec.Liveness.MetricsPort))
	}
	return rules
}

// admit opens a port to some peers, or to all if there are none.
func admit(port int32, from ...networkingv1.NetworkPolicyPeer) networkingv1.NetworkPolicyIngressRule {
	return networkingv1.NetworkPolicyIngressRule{
		From:  from,
		Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(port)), Protocol: new(corev1.ProtocolTCP)}},
	}
}

func (d *driver) addPolicy(answer *object.Answer, wanted bool, workload string, ingress []networkingv1.NetworkPolicyIngressRule) {
	if !wanted {
		d.addAbsent(answer, object.NetworkPolicy, workload)
		return
	}
	answer.Add(object.WithSpec[networkingv1.NetworkPolicySpec]{
		Header: object.Named(object.NetworkPolicy, d.namespace, workload),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *selector(workload),
			PolicyTypes: always(networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress),
			Ingress:     ingress,
			Egress:      []networkingv1.NetworkPolicyEgressRule{{}},
		},
	}, provider.Rendered{})
}

func (d *driver) livenessService() object.WithSpec[corev1.ServiceSpec] {
	return object.WithSpec[corev1.ServiceSpec]{
		Header: object.Named(object.Service, d.namespace, d.serviceName()),
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{metricsLabel: d.name + metricsSuffix},
			Ports: []corev1.ServicePort{{
				Name:       "csi-http-metrics",
				Port:       8080,
				Protocol:   corev1.ProtocolTCP,
				TargetPort: intstr.FromInt32(d.spec.Liveness.MetricsPort),
			}},
		},
	}
}

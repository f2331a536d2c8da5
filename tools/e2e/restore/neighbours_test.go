package restore_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func TestACopyTakesNoTrafficUnannounced(t *testing.T) {
	c := begin(t, "front")
	// The address is of a range for documentation, and no proxy runs here.
	c.apply(`{apiVersion: v1, kind: Service, metadata: {name: web, namespace: $N},
  spec: {ports: [{port: 80}], externalIPs: [192.0.2.7]}}`,
		`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: $N},
  spec: {rules: [{host: shop.example.test}]}}`)
	c.backUp("front", "$N")
	addressesIn := func(namespace string) []string {
		service := &corev1.Service{ObjectMeta: e2e.In(namespace, "web")}
		c.Get(service)
		return service.Spec.ExternalIPs
	}

	told := c.restore("$N-copy", "namespaceMapping: {$N: $N-copy}", completed)
	assert.Contains(t, told, "Ingress front-copy/web: restore: it answers for shop.example.test")
	assert.Contains(t, told, "the original has 192.0.2.7")
	assert.Empty(t, addressesIn("front-copy"))

	c.remove(namespace("front"))
	assert.Equal(t, "[]", c.restore("$N-moved", "namespaceMapping: {$N: $N-moved}", completed))
	assert.Equal(t, []string{"192.0.2.7"}, addressesIn("front-moved"))
}

// It is not parallel, since other tests' objects would get its default classes.
func TestTheClusterKeepsItsDefaultsAndKeepsWorking(t *testing.T) {
	c := cluster{Env: shared(t).For(t), t: t, name: "defaults"}
	c.Namespace("defaults", nil)
	addClasses := func(name string) (*networkingv1.IngressClass, *schedulingv1.PriorityClass) {
		c.apply(`{apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.test/c},
  metadata: {name: `+name+`, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}`,
			"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "+name+`}, value: 1,
  globalDefault: true}`)
		return &networkingv1.IngressClass{ObjectMeta: e2e.Named(name)},
			&schedulingv1.PriorityClass{ObjectMeta: e2e.Named(name)}
	}
	ingress, priority := addClasses("old")
	c.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $N},
  webhooks: [{name: a.example.test, admissionReviewVersions: [v1], sideEffects: None,
  clientConfig: {service: {namespace: $N, name: gone}}}]}`)
	webhook := e2e.Object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "defaults")
	c.backUp("defaults", "$N", "--include-resources",
		"IngressClass/old,PriorityClass/old,ValidatingWebhookConfiguration/defaults")
	c.remove(ingress)
	c.remove(priority)
	c.remove(webhook)
	newIngress, newPriority := addClasses("new")
	defer c.remove(newIngress)
	defer c.remove(newPriority)

	told := c.restore("$N", "", completed)
	assert.Contains(t, told, "PriorityClass old: restore: it is no default, since this cluster's is new")
	assert.Contains(t, told, "Service defaults/gone is neither there nor restored")
	assert.False(t, c.has(webhook))
	ingress = &networkingv1.IngressClass{ObjectMeta: e2e.Named("old")}
	c.Get(ingress)
	assert.NotContains(t, ingress.Annotations, networkingv1.AnnotationIsDefaultIngressClass)
}

func TestUpdateRollsBackNothingThatOrlopReads(t *testing.T) {
	c := begin(t, "inputs")
	write := func(version string) {
		c.apply(`{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: $N},
  stringData: {version: `+version+"}}",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: grants, namespace: $N}, data: {version: "+version+"}}")
	}
	write("old")
	// Another instance's, so that no test meets them.
	c.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: $N, labels: {orlop.dev/instance: other}},
  spec: {provider: azure-blob, secretRef: {namespace: $N, name: key}}}`,
		`{apiVersion: azureblob.orlop.dev/v1alpha1, kind: KubeflowStorage,
  metadata: {name: $N, labels: {orlop.dev/instance: other}},
  spec: {sharedFrom: {namespace: $N, name: grants}}}`)
	c.backUp("inputs", "$N")
	write("new")

	told := c.restore("$N", "existingResourcePolicy: update", completed)
	assert.Regexp(t, "Secret inputs/key: keep: .* Backend inputs reads it", told)
	assert.Regexp(t, "ConfigMap inputs/grants: keep: .* KubeflowStorage inputs reads it", told)
	assert.Equal(t, "new", c.dataOf("inputs", "grants")["version"])
	c.restore("$N-named", "existingResourcePolicy: update, includeResources: [{kind: cm, name: grants}]", completed)
	assert.Equal(t, "old", c.dataOf("inputs", "grants")["version"])
}

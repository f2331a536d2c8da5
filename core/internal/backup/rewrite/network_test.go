package rewrite

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/kube/kubetest"
)

func TestAPodLosesTheAddressesThatItWasGiven(t *testing.T) {
	got, err := Rules{}.Apply(kubetest.Object(t, `{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {
  k8s.ovn.org/pod-networks: given, cni.projectcalico.org/podIP: given, k8s.v1.cni.cncf.io/networks: asked}}}`))
	require.NoError(t, err)
	assertFields(t,
		`{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {k8s.v1.cni.cncf.io/networks: asked}}}`, got)
}

func TestChosenClusterIP(t *testing.T) {
	const owned = `managedFields: [{fieldsV1: {"f:spec": {"f:clusterIP": {}}}}]`
	const applied = `annotations: {kubectl.kubernetes.io/last-applied-configuration:
  '{"spec":{"clusterIP":"10.0.0.10"}}'}`
	for name, c := range map[string]struct{ metadata, address, want string }{
		"allocated": {`managedFields: [{fieldsV1: {"f:spec": {"f:ports": {}}}}]`, "10.0.0.10", ""},
		"owned":     {owned, "10.0.0.10", "10.0.0.10"},
		"applied":   {applied, "10.0.0.10", "10.0.0.10"},
		"headless":  {owned, "None", ""},
	} {
		service := "{apiVersion: v1, kind: Service, metadata: {" + c.metadata + "}, " +
			"spec: {clusterIP: " + c.address + "}}"
		assert.Equal(t, c.want, ChosenClusterIP(kubetest.Object(t, service)), name)
	}
}

func TestNeededServices(t *testing.T) {
	want := []kube.Key{{Resource: kube.Services, Namespace: "a", Name: "needed"}}
	assert.Equal(t, want, NeededServices(kubetest.Object(t, `
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: [
  {failurePolicy: Fail, clientConfig: {url: "https://example.test"}},
  {failurePolicy: Ignore, clientConfig: {service: {namespace: a, name: optional}}},
  {failurePolicy: Fail, clientConfig: {service: {namespace: a, name: needed}}}]}`)))
	const api = "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, spec: "
	assert.Equal(t, want, NeededServices(kubetest.Object(t, api+"{service: {namespace: a, name: needed}}}")))
	assert.Empty(t, NeededServices(kubetest.Object(t, api+"{}}")))
}

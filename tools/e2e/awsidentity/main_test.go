// Package awsidentity_test runs the aws-identity provider on a real API server.
package awsidentity_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

const (
	name      = "pod-identity-webhook"
	namespace = "openshift-cloud-credential-operator"
	image     = "example.test/pod-identity-webhook:v1"
)

// openShiftCRDs stand in for OpenShift's, and require the fields that those do.
const openShiftCRDs = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusteroperators.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: ClusterOperator, plural: clusteroperators}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec: {type: object}
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required: [type, status, lastTransitionTime]
                  x-kubernetes-preserve-unknown-fields: true
              relatedObjects:
                type: array
                items: {type: object, required: [group, resource, name], x-kubernetes-preserve-unknown-fields: true}
              versions:
                type: array
                items: {type: object, required: [name, version], x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: infrastructures.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: Infrastructure, plural: infrastructures}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object,
    x-kubernetes-preserve-unknown-fields: true}}}
`

const sourceYAML = `
apiVersion: aws.orlop.dev/v1alpha1
kind: PodIdentityWebhook
metadata: {name: ` + name + `, namespace: ` + namespace + `}
`

func TestMain(m *testing.M) {
	flags := []string{"--watch-namespaces", namespace}
	e2e.Main(m, e2e.Options{
		Providers: []string{"aws-identity"},
		Host: e2e.HostOptions{
			Args: flags, InstallArgs: flags, Env: []string{"AWS_POD_IDENTITY_WEBHOOK_IMAGE=" + image},
		},
		NoControllerManager: true,
		Prepare:             func(env *e2e.Env) { env.Apply(openShiftCRDs) },
	})
}

func infrastructureYAML(region, topology string) string {
	return fmt.Sprintf(`
apiVersion: config.openshift.io/v1
kind: Infrastructure
metadata: {name: cluster}
status: {infrastructureTopology: %s, platformStatus: {type: AWS, aws: {region: %s}}}
`, topology, region)
}

// cluster names the objects of the one webhook that a cluster can have.
type cluster struct {
	*e2e.Env
	t    *testing.T
	host *e2e.Host

	source, infrastructure *unstructured.Unstructured
	deployment             *appsv1.Deployment
	service                *corev1.Service
	budget                 *policyv1.PodDisruptionBudget
	role                   *rbacv1.Role
	configuration          *admissionv1.MutatingWebhookConfiguration
}

// newCluster returns the shared cluster, which is emptied again after the test.
func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{
		Env: e2e.Shared(t), t: t,
		source:         e2e.Object("aws.orlop.dev/v1alpha1", "PodIdentityWebhook", namespace, name),
		infrastructure: e2e.Object("config.openshift.io/v1", "Infrastructure", "", "cluster"),
		deployment:     &appsv1.Deployment{ObjectMeta: e2e.In(namespace, name)},
		service:        &corev1.Service{ObjectMeta: e2e.In(namespace, name)},
		budget:         &policyv1.PodDisruptionBudget{ObjectMeta: e2e.In(namespace, name)},
		role:           &rbacv1.Role{ObjectMeta: e2e.In(namespace, name)},
		configuration:  &admissionv1.MutatingWebhookConfiguration{ObjectMeta: e2e.Named(name)},
	}
	c.host = c.SharedHost()
	t.Cleanup(func() {
		c.Kubectl("delete", "-n", namespace, "--ignore-not-found", "--timeout=2m",
			"podidentitywebhook/"+name, "infrastructure/cluster")
		c.Kubectl("delete", "-n", namespace, "--all",
			"serviceaccounts,services,secrets,deployments,poddisruptionbudgets")
		c.Kubectl("delete", "-n", namespace, "--ignore-not-found", "role/"+name, "rolebinding/"+name)
	})
	return c
}

// rollOut reports, as Kubernetes would, that the Deployment's pods are up.
func (c *cluster) rollOut() {
	c.t.Helper()
	c.WaitExists(c.deployment)
	status := fmt.Sprintf(
		`{"status":{"observedGeneration":%d,"replicas":%d,"updatedReplicas":%[2]d,`+
			`"readyReplicas":%[2]d,"availableReplicas":%[2]d}}`,
		c.deployment.Generation, *c.deployment.Spec.Replicas)
	require.NoError(c.t, c.Client.Status().Patch(c.t.Context(), c.deployment,
		client.RawPatch(types.MergePatchType, []byte(status))))
}

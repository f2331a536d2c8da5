package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestMain(m *testing.M) { e2e.Main(m, e2e.Options{}) }

var bare = e2e.Once(func(t testbed.T) *e2e.Env {
	cluster := testbed.StartCluster(t, testbed.ClusterOptions{})
	cluster.StartControllerManager(t)
	return e2e.Attach(t, cluster)
})

func TestAppliedCRDIsUsableAtOnce(t *testing.T) {
	env := bare(t).For(t)
	objects := env.Apply(`
# A comment alone is no object.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object,
    x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: example.test/v1
kind: Widget
metadata: {name: one}
status:
  conditions: [{type: Ready, status: "False", reason: Broken, message: a spring is loose}]
`)
	require.Len(t, objects, 2)
	assert.NotEmpty(t, objects[1].GetUID())
	assert.Equal(t, "a spring is loose",
		env.WaitReason(e2e.Object("example.test/v1", "Widget", "", "one"), "Broken").Message)
}

func TestClaimsBindAndGarbageGoes(t *testing.T) {
	env := bare(t).For(t)
	env.Apply(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany], csi: {driver: example.test, volumeHandle: disk}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk, namespace: default}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: example.test/web}]}}
`)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("default", "disk")}
	env.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })

	var pods corev1.PodList
	env.Eventually(func(c testbed.T) {
		require.NoError(c, env.Client.List(t.Context(), &pods, client.MatchingLabels{"app": "web"}))
		require.Len(c, pods.Items, 1)
	})
	env.Delete(e2e.Object("apps/v1", "Deployment", "default", "web"))
	env.WaitGone(&pods.Items[0])
}

func TestGetForgetsWhatTheObjectLost(t *testing.T) {
	env := bare(t).For(t)
	stale := env.Namespace("relabelled", map[string]string{"team": "a"})
	env.Patch(stale.DeepCopy(), `metadata: {labels: {team: null}}`)
	env.Get(stale)
	assert.NotContains(t, stale.Labels, "team")
}

func TestServiceAccountIsBoundAuditedAndUnprivileged(t *testing.T) {
	env := bare(t).For(t)
	node := &corev1.Node{ObjectMeta: e2e.Named("worker-1")}
	env.Create(node, &corev1.ServiceAccount{ObjectMeta: e2e.In("default", "agent")})
	config, err := clientcmd.BuildConfigFromFlags("", env.KubeconfigAs("default", "agent", node))
	require.NoError(t, err)
	agent, err := client.New(config, client.Options{})
	require.NoError(t, err)

	var review authenticationv1.SelfSubjectReview
	require.NoError(t, agent.Create(t.Context(), &review))
	assert.EqualValues(t, []string{"worker-1"}, review.Status.UserInfo.Extra["authentication.kubernetes.io/node-name"])

	mark := env.Mark()
	require.ErrorContains(t, agent.Delete(t.Context(), node), "forbidden")
	env.Eventually(func(t testbed.T) {
		assert.Contains(t, env.Cluster.Audit(t, mark), testbed.Request{
			User: "system:serviceaccount:default:agent", Verb: "delete", Resource: "nodes", Name: "worker-1",
			URI: "/api/v1/nodes/worker-1", Code: 403,
		})
	})
}

func TestAPIServerRestartKeepsObjects(t *testing.T) {
	env := bare(t).For(t)
	env.Namespace("lasting", nil)
	env.Cluster.StopAPIServer()
	assert.NotZero(t, env.Kubectl("get", "namespace", "lasting").Code)
	env.Cluster.StartAPIServer(t)
	assert.Zero(t, env.Kubectl("get", "namespace", "lasting").Code)
}

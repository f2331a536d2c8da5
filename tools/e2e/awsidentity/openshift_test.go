package awsidentity_test

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const serviceCABundle = "from the service CA"

// render returns what `orlop render` makes of the source on OpenShift, without Orlop's marks.
func render(t *testing.T, cli *e2e.CLI, region, topology string) []*unstructured.Unstructured {
	t.Helper()
	cmd := cli.Command("render", "-f", "-")
	cmd.Env = append(cmd.Env, "AWS_POD_IDENTITY_WEBHOOK_IMAGE="+image)
	cmd.Stdin = strings.NewReader(sourceYAML + "---" + infrastructureYAML(region, topology))
	result := e2e.Exec(t, cmd)
	require.Zero(t, result.Code, result.Stderr)
	unmarked := func(marks map[string]string) map[string]string {
		maps.DeleteFunc(marks, func(key, _ string) bool { return strings.HasPrefix(key, "orlop.dev/") })
		if len(marks) == 0 {
			return nil
		}
		return marks
	}
	objects := e2e.Decode(t, result.Stdout)
	for _, object := range objects {
		object.SetOwnerReferences(nil)
		object.SetLabels(unmarked(object.GetLabels()))
		object.SetAnnotations(unmarked(object.GetAnnotations()))
	}
	return objects
}

func byKind(objects []*unstructured.Unstructured) map[string]map[string]any {
	kinds := map[string]map[string]any{}
	for _, object := range objects {
		kinds[object.GetKind()] = object.Object
	}
	return kinds
}

func TestTheRecordedCasesAreMatched(t *testing.T) {
	cases := testbed.SharedPath(t, "reference", "aws-identity", "cases")
	cli := e2e.BuildCLI(t, "aws-identity")
	for folder, c := range map[string]struct{ region, topology string }{
		"highly-available": {"us-east-2", "HighlyAvailable"},
		"single-replica":   {"eu-west-1", "SingleReplica"},
	} {
		expected, err := os.ReadFile(cases + "/" + folder + "/expected.yaml")
		require.NoError(t, err)
		assert.Equal(t, byKind(e2e.Decode(t, string(expected))), byKind(render(t, cli, c.region, c.topology)), folder)
	}
}

// predecessor installs the webhook as OpenShift's operator and service CA do,
// with pairs of old and new text replaced.
func (c *cluster) predecessor(manager string, replacements ...string) []*unstructured.Unstructured {
	c.t.Helper()
	objects := render(c.t, c.CLI, "us-west-2", "HighlyAvailable")
	for _, object := range objects {
		text, err := object.MarshalJSON()
		require.NoError(c.t, err)
		require.NoError(c.t, object.UnmarshalJSON([]byte(strings.NewReplacer(replacements...).Replace(string(text)))))
		require.NoError(c.t, c.Client.Create(c.t.Context(), object, client.FieldOwner(manager)))
	}
	c.Get(c.configuration)
	c.configuration.Webhooks[0].ClientConfig.CABundle = []byte(serviceCABundle)
	require.NoError(c.t, c.Client.Update(c.t.Context(), c.configuration, client.FieldOwner("service-ca-operator")))
	c.rollOut()
	return objects
}

func (c *cluster) assertOneEntryWithItsBundle(bundle string) {
	c.t.Helper()
	c.Get(c.configuration)
	require.Len(c.t, c.configuration.Webhooks, 1)
	assert.Equal(c.t, name+".aws.mutate.io", c.configuration.Webhooks[0].Name)
	assert.Equal(c.t, bundle, string(c.configuration.Webhooks[0].ClientConfig.CABundle))
}

func TestTheCurrentLayoutIsAdoptedWithoutARestart(t *testing.T) {
	c := newCluster(t)
	c.Apply(infrastructureYAML("us-west-2", "HighlyAvailable"))
	before := c.predecessor("cloud-credential-operator")
	c.Apply(sourceYAML)
	c.WaitReady(c.source)
	assert.False(t, c.Can(c.host.User(), "patch", "", "secrets", "kube-system"), "only a Role hands this out")
	require.Len(t, before, 9)
	for _, old := range before {
		now := old.DeepCopy()
		c.Get(now)
		assert.Equal(t, old.GetUID(), now.GetUID(), old.GetKind())
		assert.Contains(t, now.GetLabels(), "orlop.dev/managed-by", old.GetKind())
	}
	c.Get(c.deployment)
	assert.EqualValues(t, 1, c.deployment.Generation)
	c.assertOneEntryWithItsBundle(serviceCABundle)

	c.Update(c.configuration, func() { c.configuration.Webhooks[0].ClientConfig.CABundle = []byte("rotated") })
	c.host.WaitIdle()
	c.assertOneEntryWithItsBundle("rotated")

	mark := c.Mark()
	c.host.Restart()
	c.host.WaitIdle()
	assert.Empty(t, c.host.Writes(mark))

	c.Patch(c.service, `{spec: {ports: [{port: 8443, targetPort: 80}]}}`)
	c.WaitFor(c.service, func() bool { return len(c.service.Spec.Ports) == 1 && c.service.Spec.Ports[0].Port == 443 })

	c.Apply(infrastructureYAML("us-west-2", "SingleReplica"))
	c.WaitGone(c.budget)
	c.WaitFor(c.deployment, func() bool { return *c.deployment.Spec.Replicas == 1 })

	c.Patch(c.source, `{spec: {hardened: true}}`)
	c.WaitGone(c.role)
	c.WaitFor(c.deployment, func() bool { return c.deployment.Spec.Template.Spec.Containers[0].ReadinessProbe != nil })
}

func TestTheOldLayoutKeepsServingUntilItsRolloutIsApproved(t *testing.T) {
	for _, manager := range []string{"cloud-credential-operator", "unknown"} {
		t.Run(manager, func(t *testing.T) {
			c := newCluster(t)
			c.Apply(infrastructureYAML("us-west-2", "HighlyAvailable"))
			c.predecessor(manager, "9443", "6443", "aws.mutate.io", "amazonaws.com",
				`"--aws-default-region=us-west-2",`, "", `"hostUsers":false,`, "")
			c.Apply(sourceYAML)
			c.WaitReason(c.source, "RolloutHeld")
			c.host.WaitIdle()
			c.assertOneEntryWithItsBundle(serviceCABundle)
			c.Get(c.deployment)
			c.Get(c.service)
			assert.EqualValues(t, 1, c.deployment.Generation)
			assert.EqualValues(t, 6443, c.service.Spec.Ports[0].TargetPort.IntVal)

			c.MustOrlop("approve", "podidentitywebhook/"+name, "-n", namespace)
			c.WaitFor(c.service, func() bool { return c.service.Spec.Ports[0].TargetPort.IntVal == 9443 })
			c.WaitFor(c.deployment, func() bool { return c.deployment.Generation > 1 })
			assert.Contains(t, c.deployment.Spec.Template.Spec.Containers[0].Command, "--port=9443")
			c.rollOut()
			c.WaitReady(c.source)
			c.assertOneEntryWithItsBundle(serviceCABundle)
		})
	}
}

func TestALeftOverBudgetGoesFromASingleReplicaCluster(t *testing.T) {
	c := newCluster(t)
	c.Apply(infrastructureYAML("us-west-2", "SingleReplica"))
	c.predecessor("cloud-credential-operator")
	c.Apply(sourceYAML)
	c.WaitGone(c.budget)
}

func TestAnotherCloudsWebhookIsLeftAlone(t *testing.T) {
	c := newCluster(t)
	c.Apply(strings.Replace(infrastructureYAML("none", "SingleReplica"), "type: AWS", "type: Azure", 1))
	before := c.predecessor("cloud-credential-operator")
	mark := c.Mark()
	c.Apply(sourceYAML)
	c.WaitReady(c.source)
	for _, request := range c.host.Writes(mark) {
		assert.Contains(t, []string{"podidentitywebhooks", "events"}, request.Resource)
	}
	for _, object := range before {
		c.Delete(object)
	}
}

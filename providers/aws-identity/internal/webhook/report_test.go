package webhook

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestTheClusterOperatorFollowsTheSourceAndItsDeployment(t *testing.T) {
	const (
		noPods  = `{metadata: {name: w}}`
		running = `{metadata: {name: w}, spec: {template: {spec: {containers: [{image: "a/b:v1"}]}}},
			status: {availableReplicas: 1}}`
		fine = "AsExpected"
	)
	toJSON := func(text string) provider.Object {
		data, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		return data
	}
	for name, c := range map[string]struct {
		condition, deployment string
		// reasons are those of Available, Progressing and Degraded.
		reasons  [3]string
		versions int
	}{
		"ready":             {"Ready", running, [3]string{fine, fine, fine}, 2},
		"ready, not on AWS": {"Ready", "", [3]string{fine, fine, fine}, 1},
		"rolling":           {"Progressing", running, [3]string{fine, "Deploying", fine}, 0},
		"starting":          {"Progressing", noPods, [3]string{"DeploymentUnavailable", "Deploying", fine}, 0},
		"failed": {
			"Degraded", "", [3]string{"DeploymentNotFound", fine, "StaticResourceReconcileFailed"}, 0,
		},
	} {
		req := provider.RenderRequest{Source: toJSON(`{metadata: {namespace: iam, name: w},
			status: {conditions: [{type: ` + c.condition + `, status: "True"}], relatedObjects: [{name: other}]}}`)}
		first, err := Report(req, "operator")
		require.NoError(t, err)
		require.Len(t, first.Needs, 1)
		req.Inputs = []provider.Input{{Need: first.Needs[0]}}
		if c.deployment != "" {
			req.Inputs[0].Objects = []provider.Object{toJSON(c.deployment)}
		}
		response, err := Report(req, "operator")
		require.NoError(t, err)
		var operator clusterOperator
		require.NoError(t, response.Objects[0].Object.Decode(&operator))
		for i, reason := range c.reasons {
			assert.Equal(t, reason, operator.Status.Conditions[i].Reason, name)
		}
		assert.Len(t, operator.Status.Versions, c.versions, name)
		assert.Len(t, operator.Status.RelatedObjects, 2, name)
	}
}

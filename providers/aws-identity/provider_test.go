package awsidentity_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/providertest"
	awsidentity "github.com/orlop-storage/orlop/providers/aws-identity"
)

func TestConformance(t *testing.T) {
	const source = `{"apiVersion": "aws.orlop.dev/v1alpha1", "kind": "PodIdentityWebhook",
		"metadata": {"name": "w", "namespace": "iam"}}`
	providertest.Run(t, awsidentity.New(), "./cmd/orlop-provider-aws-identity", providertest.Fixture{
		Namespace: "iam", Objects: []provider.Object{provider.Object(source)},
	})
}

func TestSettings(t *testing.T) {
	const prefix = "AWS_POD_IDENTITY_WEBHOOK_"
	configure := func(settings map[string]string) (provider.ConfigureResponse, error) {
		return awsidentity.New().Configure(t.Context(), provider.ConfigureRequest{
			Namespace: "host", Settings: settings,
		})
	}
	response, err := configure(map[string]string{
		prefix + "INSTALL": "true", prefix + "NAMESPACE": " iam\n", prefix + "CLUSTER_OPERATOR": "True",
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"iam"}, response.WatchNamespaces)
	assert.Len(t, response.Reports, 1)
	require.Len(t, response.DefaultSources, 1)
	assert.Contains(t, string(response.DefaultSources[0]), `"namespace":"iam"`)

	for _, name := range []string{"INSTALL", "NAMESPACE", "CLUSTER_OPERATOR"} {
		_, err := configure(map[string]string{prefix + name: "Yes, please"})
		assert.ErrorContains(t, err, prefix+name)
	}
}

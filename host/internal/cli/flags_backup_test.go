package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

func TestResourceFilters(t *testing.T) {
	assert.Equal(t, []v1alpha1.ResourceFilter{
		{Kind: "Secret"}, {Kind: "deployments.apps", Name: "web"}, {Kind: "Pod"}, {
			Kind: "ConfigMap", Name: "^a{1,2} b$", IsRegex: true,
		},
	}, resourceFilters([]string{"Secret, deployments.apps/web,", "Pod,ConfigMap/~^a{1,2} b$"}))
}

func TestSelectorFlag(t *testing.T) {
	selector, err := (&orderFlags{selector: "a=1,b!=2,!c"}).labels()
	require.NoError(t, err)
	assert.Equal(t, []v1alpha1.Requirement{
		{Key: "a", Operator: "In", Values: []string{"1"}}, {Key: "b", Operator: "NotIn", Values: []string{"2"}},
		{Key: "c", Operator: "DoesNotExist", Values: []string{}},
	}, selector.MatchExpressions)
	_, err = (&orderFlags{selector: "a>1"}).labels()
	assert.ErrorContains(t, err, "--selector")
}

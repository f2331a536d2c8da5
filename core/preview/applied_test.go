package preview

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func parseMap(t *testing.T, text string) (content map[string]any) {
	require.NoError(t, yaml.Unmarshal([]byte("{"+text+"}"), &content))
	return content
}

func TestAFieldThatAFileDropsGoesOnlyIfAnApplySetIt(t *testing.T) {
	manager := func(name, operation, fields string) string {
		return "{manager: " + name + ", operation: " + operation + ", fieldsV1: {'f:spec': {" + fields + "}}}"
	}
	const both, dropped = "'f:kept': {}, 'f:dropped': {}", "'f:dropped': {}"
	for name, c := range map[string]struct {
		metadata string
		goes     bool
	}{
		"never applied": {"", false},
		"by kubectl": {
			`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"dropped": "x"}}'}`, true,
		},
		"on the server": {"managedFields: [" + manager("flux", "Apply", both) + "]", true},
		"by Helm":       {"managedFields: [" + manager("helm", "Update", both) + "]", true},
		"by hand":       {"managedFields: [" + manager("kubectl-edit", "Update", both) + "]", false},
		"by Orlop":      {"managedFields: [" + manager("orlop", "Apply", both) + "]", false},
		"by another manager too": {
			"managedFields: [" + manager("flux", "Apply", both) + ", " +
				manager("other", "Apply", dropped) + "]", false,
		},
	} {
		file := &unstructured.Unstructured{Object: parseMap(t, "kind: Share, spec: {kept: new}")}
		live := &unstructured.Unstructured{
			Object: parseMap(t, "kind: Share, metadata: {"+c.metadata+"}, spec: {kept: old, dropped: x}"),
		}
		merged := applied(file, live)
		assert.EqualValues(t, 1, merged.GetGeneration(), name)
		if c.goes {
			assert.Equal(t, parseMap(t, "kept: new"), merged.Object["spec"], name)
		} else {
			assert.Equal(t, []string{"spec.dropped"}, unstated(file, merged), name)
		}
	}
}

func TestADiffShowsOnlyWhetherASecretsValuesChange(t *testing.T) {
	before, after := parseMap(t, "data: {same: a, changed: b, gone: c}"), parseMap(t, "data: {same: a, changed: d}")
	mask(before, after)
	assert.Equal(t, parseMap(t, "data: {same: (masked), changed: (masked), gone: (masked)}"), before)
	assert.Equal(t, parseMap(t, "data: {same: (masked), changed: '(masked, changed)'}"), after)
}

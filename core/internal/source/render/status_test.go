package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

func fields(t *testing.T, text string) map[string]any {
	t.Helper()
	var parsed map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &parsed))
	return parsed
}

func TestStatusFitsTheInstalledCRD(t *testing.T) {
	const conditions = "conditions: {items: {properties: {type: {}, status: {}, reason: {}, message: {}, " +
		"lastTransitionTime: {}, observedGeneration: {}}}}"
	rendered := outcome{result: &rendering.Result{Status: map[string]any{"phase": "Ready"}}}
	for name, test := range map[string]struct {
		schema string
		done   outcome
		want   []string
	}{
		"no room": {"{type: object}", rendered, nil},
		"any field": {
			"{x-kubernetes-preserve-unknown-fields: true}", rendered, []string{
				"phase", "theirs", "conditions", "observedGeneration",
			},
		},
		"no schema":               {"null", rendered, nil},
		"the provider's field":    {"{properties: {phase: {}, theirs: {}}}", rendered, []string{"phase", "theirs"}},
		"conditions of their own": {"{properties: {conditions: {items: {properties: {type: {}}}}}}", rendered, nil},
		"standard conditions": {
			"{properties: {theirs: {}, " + conditions + "}}", rendered, []string{"theirs", "conditions"},
		},
		"made for Orlop": {
			"{properties: {theirs: {}, objectCount: {}, " + conditions + "}}", rendered, []string{"conditions"},
		},
		"a failure keeps the rest": {
			"{properties: {theirs: {}, objectCount: {}, " + conditions + "}}", failed(assert.AnError),
			[]string{"theirs", "conditions"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var state v1alpha1.SourceStatus
			updateStatus(&state, 1, test.done)
			schema, err := newStatusSchema(fields(t, test.schema))
			require.NoError(t, err)
			wanted, err := wantedStatus(schema, map[string]any{"theirs": "kept"}, state, test.done)
			require.NoError(t, err)
			var keys []string
			for key := range wanted {
				keys = append(keys, key)
			}
			assert.ElementsMatch(t, test.want, keys)
		})
	}
}

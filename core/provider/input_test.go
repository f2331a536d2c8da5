package provider_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestAReaderTellsAbsentFromUnanswered(t *testing.T) {
	kind := provider.Kind{APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps"}
	need := provider.Need{Kind: kind, Namespace: "team", Name: "settings"}
	other := provider.Need{Kind: kind, Namespace: "team", Name: "other"}
	objects := []provider.Object{[]byte(`{"data": {"colour": "red"}}`)}
	for name, test := range map[string]struct {
		inputs  []provider.Input
		pending bool
		colour  string
	}{
		"not answered yet":         {pending: true},
		"another need is answered": {inputs: []provider.Input{{Need: other, Objects: objects}}, pending: true},
		"absent":                   {inputs: []provider.Input{{Need: need}}},
		"present":                  {inputs: []provider.Input{{Need: need, Objects: objects}}, colour: "red"},
	} {
		t.Run(name, func(t *testing.T) {
			reader := provider.NewReader(test.inputs)
			var configMap struct {
				Data map[string]string `json:"data"`
			}
			found, err := reader.Get(kind, "team", "settings", &configMap)
			require.NoError(t, err)
			reader.Read(need)

			assert.Equal(t, test.colour != "", found)
			assert.Equal(t, test.colour, configMap.Data["colour"])
			assert.Equal(t, test.pending, reader.Pending())
			assert.Equal(t, []provider.Need{need}, reader.Needs(), "a need is listed once, answered or not")
		})
	}
}

// Package inputtest stands in for Orlop's reads in the provider's tests.
package inputtest

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/provider"
)

// Object converts a YAML document.
func Object(t *testing.T, document string) provider.Object {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(document))
	require.NoError(t, err)
	return encoded
}

// Answer serves needs from YAML documents.
func Answer(t *testing.T, needs []provider.Need, documents []string) []provider.Input {
	t.Helper()
	var inputs []provider.Input
	for _, need := range needs {
		selector, err := labels.Parse(need.Selector)
		require.NoError(t, err)
		input := provider.Input{Need: need}
		for _, document := range documents {
			var meta metav1.PartialObjectMetadata
			require.NoError(t, Object(t, document).Decode(&meta))
			if meta.Kind == need.Kind.Kind && selector.Matches(labels.Set(meta.Labels)) &&
				(need.Name == "" || need.Name == meta.Name) &&
				(need.Namespace == "" || need.Namespace == meta.Namespace) {
				input.Objects = append(input.Objects, Object(t, document))
			}
		}
		inputs = append(inputs, input)
	}
	return inputs
}

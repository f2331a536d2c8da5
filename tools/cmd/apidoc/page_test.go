package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestTheRowsOfAField(t *testing.T) {
	for field, want := range map[string]string{
		`{type: string, description: "Is a|b,\n  or <c>"}`: "| `f` | string | Is a\\|b, or \\<c> |\n",
		`{type: string, format: date-time}`:                "| `f` | time |  |\n",
		`{x-kubernetes-int-or-string: true, pattern: p}`:   "| `f` | quantity |  |\n",
		`{type: string, enum: [a, b], default: a}`:         "| `f` | string | One of `a`, `b`. Default: `a`. |\n",
		`{type: integer, minimum: 1, maximum: 9}`:          "| `f` | integer | At least 1. At most 9. |\n",
		`{x-kubernetes-validations: [{message: stays}]}`:   "| `f` | any | Rule: stays. |\n",
		`{additionalProperties: {items: {type: string}}}`:  "| `f` | map of list of string |  |\n",

		`{properties: {matchLabels: {}, matchExpressions: {}}}`: "| `f` | Kubernetes LabelSelector |  |\n",

		`{items: {type: object, required: [a], properties: {a: {type: string}}}}`: "| `f` | list of object |  |\n" +
			"| `f[].a` | string, required |  |\n",
	} {
		var parsed schema
		require.NoError(t, yaml.Unmarshal([]byte(field), &parsed))
		var p page

		p.fields("", schema{Properties: map[string]schema{"f": parsed}})

		assert.Equal(t, want, p.String(), field)
	}
}

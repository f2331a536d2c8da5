package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

const lampCRD = `
spec:
  group: home.test
  names: {kind: Lamp}
  versions:
  - name: v1
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-validations: [{rule: "self.metadata.name != 'sun'", message: the sun is no lamp}]
        properties:
          spec:
            type: object
            properties:
              watts: {type: integer, minimum: 1, default: 40}
              light:
                x-kubernetes-int-or-string: true
                pattern: ^[-0-9e.]+([KMGTPE]i)?$
                x-kubernetes-validations: [{rule: "type(self) == int || quantity(self).isGreaterThan(quantity('0'))"}]
              bulbs: {type: array, items: {type: object, properties: {colour: {type: string, enum: [red]}}}}
`

func admit(t *testing.T, text string) (Document, []string) {
	t.Helper()
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal([]byte(lampCRD), &crd))
	admission := NewAdmission([]*apiextensionsv1.CustomResourceDefinition{&crd},
		[]schema.GroupVersionKind{{Group: "home.test", Version: "v1alpha1", Kind: "Lamp"}})
	documents := documentsOf(t, text)
	var messages []string
	for _, fault := range admission.Admit(t.Context(), documents[0].Object) {
		messages = append(messages, documents[0].Errorf(fault.Field, "%s", fault.Message).Error())
	}
	return documents[0], messages
}

const (
	lamp   = "apiVersion: home.test/v1\nkind: Lamp\nmetadata: {name: desk}\n"
	secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
)

func TestAdmitDefaultsAndIgnoresSavedStatus(t *testing.T) {
	document, faults := admit(t,
		"apiVersion: home.test/v1alpha1\nkind: Lamp\nmetadata: {name: desk, uid: x, creationTimestamp: null}\n"+
			"spec: {bulbs: null}\nstatus: {glow: 1}\n")
	assert.Empty(t, faults)
	assert.Equal(t, map[string]any{"watts": int64(40)}, document.Object.Object["spec"])
}

func TestAdmitTakesLargeObjectsAndTextThatLooksLikeANumber(t *testing.T) {
	for _, text := range []string{
		lamp + "spec:\n  light: 1e6\n  bulbs:\n" + strings.Repeat("  - {colour: red}\n", 5000),
		secret + "stringData: {commit: 1e234567}\n",
	} {
		_, faults := admit(t, text)
		assert.Empty(t, faults)
	}
}

func TestAdmitFoldsStringData(t *testing.T) {
	document, faults := admit(t, secret+"data: {a: YQ==}\nstringData: {b: b}\n")
	assert.Empty(t, faults)
	assert.Equal(t, map[string]any{"a": "YQ==", "b": "Yg=="}, document.Object.Object["data"])
}

func TestAdmitRefusesWhatAServerWould(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"unknown field": {lamp + "spec:\n  bulbs:\n  - {}\n  - color: red\n",
			`f:7: Lamp desk: unknown field "spec.bulbs[1].color"; the known fields there are colour`},
		"range": {lamp + "spec:\n  watts: 0\n", "f:5: Lamp desk: spec.watts: Invalid value: 0"},
		"type":  {lamp + "spec:\n  watts: many\n", "must be of type integer"},
		"enum":  {lamp + "spec:\n  bulbs: [{colour: blue}]\n", `Unsupported value: "blue"`},
		"CEL":   {"apiVersion: home.test/v1\nkind: Lamp\nmetadata: {name: sun}\n", "the sun is no lamp"},
		"name": {
			"apiVersion: home.test/v1\nkind: Lamp\nmetadata: {name: Desk}\n",
			"f:3: Lamp Desk: metadata.name: a lowercase",
		},
		"metadata": {
			"apiVersion: home.test/v1\nkind: Lamp\nmetadata: {name: a, lables: {}}\n",
			`unknown field "metadata.lables"`,
		},
		"version": {"apiVersion: home.test/v2\nkind: Lamp\nmetadata: {name: a}\n", "use apiVersion home.test/v1"},
		"kind": {
			"apiVersion: home.test/v1\nkind: Lump\nmetadata: {name: a}\n",
			"f:2: Lump a: home.test has no such kind; it has Lamp",
		},
		"letter case": {
			"apiVersion: v1\nkind: Configmap\nmetadata: {name: a}\n", "f:2: Configmap a: the kind is spelt ConfigMap",
		},
		"built in": {secret + "date: {}\n", `f:4: Secret s: unknown field "date"`},
		"no quotes": {
			secret + "stringData: {pin: 123456}\n", "found number where string is needed; put the value in quotes",
		},
		"huge quantity": {
			lamp + "spec:\n  light: 1e999999999\n", "f:5: Lamp desk: spec.light: the quantity is out of range",
		},
		"tiny quantity": {
			lamp + "spec:\n  light: '1e-999999999'\n", "f:5: Lamp desk: spec.light: the quantity is out of range",
		},
		"quantity in a built-in kind's status": {
			"apiVersion: v1\nkind: Node\nmetadata: {name: a}\nstatus:\n  capacity: {cpu: '1e-999999999'}\n",
			"f:5: Node a: status.capacity.cpu: the quantity is out of range",
		},
		"a great many bad values": {
			lamp + "spec:\n  bulbs:\n" + strings.Repeat("  - {}\n", 2000) +
				strings.Repeat("  - {colour: blue}\n", 50_000),
			`f:2006: Lamp desk: spec.bulbs[2000].colour: Unsupported value: "blue"`,
		},
		"a long value": {
			lamp + "spec:\n  bulbs: [{colour: " + strings.Repeat("x", 1<<20) + "}]\n", `xx": supported values: "red"`,
		},
		"base64": {secret + "data: {pin: '123456!'}\n", "f:4: Secret s: data: a value is not base64"},
	} {
		t.Run(name, func(t *testing.T) {
			_, faults := admit(t, test.text)
			require.Len(t, faults, 1)
			assert.Contains(t, faults[0], test.want)
			assert.NotContains(t, faults[0], "123456")
			assert.Less(t, len(faults[0]), 2*longestMessage)
		})
	}
}

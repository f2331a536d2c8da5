package apply_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

const instance = apply.Instance("")

var owner = apply.Owner{Kind: schema.GroupKind{Group: "example.test", Kind: "Source"}, Namespace: "ns", Name: "one"}

func object(t *testing.T, metadata, spec string) *unstructured.Unstructured {
	t.Helper()
	decoded := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: example.test/v1, kind: Thing, metadata: {name: thing, "+
		metadata+"}, spec: "+spec+"}"), decoded))
	return decoded
}

// stored is desired as the server has it: marked, with another spec and its owners.
func stored(t *testing.T, desired apply.Desired, spec, ours, theirs string) *unstructured.Unstructured {
	t.Helper()
	marked, err := instance.Mark(desired)
	require.NoError(t, err)
	live := object(t, `managedFields: [
		{manager: orlop, operation: Apply, fieldsV1: {"f:spec": `+ours+`}},
		{manager: other, operation: Update, fieldsV1: {`+theirs+`}}]`, spec)
	live.SetLabels(marked.GetLabels())
	live.SetAnnotations(marked.GetAnnotations())
	return live
}

func TestDrift(t *testing.T) {
	const port = `'k:{"port":80,"protocol":"TCP"}'`
	for name, c := range map[string]struct {
		want, live, ours, theirs string
		drifted                  bool
	}{
		"a value that the server respelt": {`{cpu: "0.5"}`, `{cpu: 500m}`, `{"f:cpu": {}}`, ``, false},
		"a value that a webhook changed":  {`{image: a}`, `{image: mirror/a}`, `{"f:image": {}}`, ``, false},
		"a zero that is not stored":       {`{a: 1, ro: false, extra: {}}`, `{a: 1}`, `{"f:a": {}}`, ``, false},
		"an equal value of another's": {
			`{a: 1, size: 1024Mi}`, `{a: 1, size: 1Gi}`, `{"f:a": {}}`, `"f:spec": {"f:size": {}}`, false,
		},
		"a value that looks like a huge number": {
			`{a: 1, b: "2"}`, `{a: 1, b: "1e-999999999"}`, `{"f:a": {}}`, `"f:spec": {"f:b": {}}`, true,
		},
		"a field that another added": {
			`{a: 1}`, `{a: 1, b: 2}`, `{"f:a": {}}`, `"f:spec": {"f:b": {}}`, false,
		},
		"a changed value": {
			`{a: 1, b: 1}`, `{a: 1, b: 2}`, `{"f:a": {}}`, `"f:spec": {"f:b": {}}`, true,
		},
		"a removed value": {`{a: 1, b: 1}`, `{a: 1}`, `{"f:a": {}}`, ``, true},
		"a false that became true": {
			`{a: 1, ro: false}`, `{a: 1, ro: true}`, `{"f:a": {}}`, `"f:spec": {"f:ro": {}}`, true,
		},
		"a map's only key changed": {
			`{m: {a: 1}}`, `{m: {a: 2}}`, `{"f:m": {}}`, `"f:spec": {"f:m": {"f:a": {}}}`, true,
		},
		"a map's only key removed": {`{m: {a: 1}}`, `{m: {}}`, `{"f:m": {}}`, ``, true},
		"an atomic map gained a key": {
			`{a: 1, m: {a: 1}}`, `{a: 1, m: {a: 1, b: 1}}`, `{"f:a": {}}`, `"f:spec": {"f:m": {}}`, true,
		},
		"an atomic list with defaults": {`{l: [{a: 1}]}`, `{l: [{a: 1, b: 2}]}`, `{"f:l": {}}`, ``, false},
		"an atomic list gained an item": {
			`{a: 1, l: [x]}`, `{a: 1, l: [x, z]}`, `{"f:a": {}}`, `"f:spec": {"f:l": {}}`, true,
		},
		"a keyed list gained an item": {
			`{l: [{port: 80}]}`, `{l: [{port: 81, protocol: TCP}, {port: 80, protocol: TCP}]}`,
			`{"f:l": {` + port + `: {"f:port": {}}}}`,
			`"f:spec": {"f:l": {'k:{"port":81,"protocol":"TCP"}': {}}}`, false,
		},
		"a keyed item changed": {
			`{l: [{port: 80, to: 1}]}`, `{l: [{port: 80, protocol: TCP, to: 2}]}`,
			`{"f:l": {` + port + `: {"f:port": {}}}}`, `"f:spec": {"f:l": {` + port + `: {"f:to": {}}}}`, true,
		},
		"a keyed item removed": {
			`{l: [{port: 80}, {port: 81}]}`, `{l: [{port: 80, protocol: TCP}]}`,
			`{"f:l": {` + port + `: {"f:port": {}}}}`, ``, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			desired := apply.Desired{Object: object(t, "", c.want), Owner: owner}
			action, _, err := instance.Diff(desired, stored(t, desired, c.live, c.ours, c.theirs))
			require.NoError(t, err)
			assert.Equal(t, map[bool]apply.Action{true: apply.Repair, false: apply.None}[c.drifted], action)
		})
	}
}

func TestWhoWroteWhat(t *testing.T) {
	live := object(t, `managedFields: [
		{manager: us, fieldsV1: {"f:spec": {".": {}, "f:a": {}}}},
		{manager: labeller, fieldsV1: {"f:metadata": {"f:labels": {"f:a": {}}}, "f:status": {}}},
		{manager: editor, fieldsV1: {"f:spec": {"f:b": {}}}}]`, "{}")
	assert.True(t, apply.WrittenOnlyBy(live, []string{"us", "editor"}))
	assert.False(t, apply.WrittenOnlyBy(live, []string{"us", "labeller"}))
	assert.True(t, apply.FieldSetBy(live, []string{"us"}, "spec", "a"))
	assert.False(t, apply.FieldSetBy(live, []string{"labeller", "editor"}, "spec", "a"))
}

func TestAChangedWishIsAnUpdateUnlessPaused(t *testing.T) {
	live := stored(t, apply.Desired{
		Object: object(t, "", "{a: 1, b: 1}"), Owner: owner,
	}, "{a: 1, b: 1}", `{"f:a": {}, "f:b": {}}`, "")
	fewer := apply.Desired{Object: object(t, "", "{a: 1}"), Owner: owner}
	action, _, err := instance.Diff(fewer, live)
	require.NoError(t, err)
	assert.Equal(t, apply.Update, action)

	live.SetAnnotations(labels.Merge(live.GetAnnotations(), labels.Set{v1alpha1.AnnotationPaused: ""}))
	_, _, err = instance.Diff(fewer, live)
	assert.Equal(t, v1alpha1.ReasonPaused, status.Explain(err).Reason)
}

func TestAdoption(t *testing.T) {
	for name, c := range map[string]struct {
		metadata   string
		recognised bool
		refusal    string
	}{
		"recognised":     {"", true, ""},
		"not recognised": {"", false, "is not Orlop's"},
		"controlled": {
			"ownerReferences: [{kind: Release, name: helm, uid: u, controller: true}]", true, "Release helm",
		},
		"another owner's":    {"annotations: {orlop.dev/owned-by: Share.orlop.dev/two}", true, "Share.orlop.dev/two"},
		"another instance's": {"labels: {orlop.dev/managed-by: blue}", true, `instance "blue"`},
	} {
		t.Run(name, func(t *testing.T) {
			action, _, err := instance.Diff(apply.Desired{
				Object: object(t, "", "{}"), Owner: owner, Adopt: c.recognised,
			}, object(t, c.metadata, "{}"))
			assert.Equal(t, apply.Adopt, action)
			if c.refusal == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.refusal)
			assert.Equal(t, v1alpha1.ReasonConflict, status.Explain(err).Reason)
		})
	}
}

// Objects in clusters carry these marks, so they can never change.
func TestMarksAreStable(t *testing.T) {
	marked, err := apply.Instance("blue").Mark(apply.Desired{Object: object(t, "", "{}"), Owner: owner})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"orlop.dev/owned-by": "Source.example.test/ns/one"}, marked.GetAnnotations())
	assert.Subset(t, marked.GetLabels(), map[string]string{
		"orlop.dev/managed-by": "blue", "orlop.dev/instance": "blue", "orlop.dev/owner": "2a24780b361fc4c3e7f77e16",
	})
	read, found := apply.OwnerOf(marked)
	assert.True(t, found)
	assert.Equal(t, owner, read)
}

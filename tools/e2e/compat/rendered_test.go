package compat_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// rendered is what a provider's files lead to, by file, kind and name.
type rendered struct {
	// volumes are whole PVs and claims. Any new field changes the hash in their
	// label, and so has Orlop write to every one of them.
	volumes, templates map[string]map[string]any
}

// render runs `orlop render` on each of a provider's files in testdata, after edit.
func render(t *testing.T, v version, provider string, edit func(string) string) rendered {
	files, err := filepath.Glob("testdata/*/" + provider + "*.yaml")
	require.NoError(t, err)
	files = slices.DeleteFunc(files, func(file string) bool { return filepath.Dir(file) == "testdata/fixtures" })
	r := rendered{volumes: map[string]map[string]any{}, templates: map[string]map[string]any{}}
	for _, file := range files {
		before := len(r.volumes) + len(r.templates)
		printed := v.orlop(t, edit(read(t, file)), "render", "--providers", provider, "-f", "-")
		for _, obj := range e2e.Decode(t, printed) {
			name := file + ": " + describe(obj)
			if template := templateOf(obj); template != nil {
				r.templates[name] = template
			} else if obj.GetKind() == "PersistentVolume" || obj.GetKind() == "PersistentVolumeClaim" {
				r.volumes[name] = obj.Object
			}
		}
		require.Greater(t, len(r.volumes)+len(r.templates), before, "%s leads to nothing that is compared", file)
	}
	return r
}

func unedited(text string) string { return text }

func describe(obj *unstructured.Unstructured) string {
	return obj.GetKind() + " " + path.Join(obj.GetNamespace(), obj.GetName())
}

// templateOf returns a workload's pod template, or nil for any other object.
func templateOf(obj *unstructured.Unstructured) map[string]any {
	template, _, _ := unstructured.NestedMap(obj.Object, "spec", "template")
	return template
}

func (r rendered) templatesHash(t *testing.T) string {
	encoded, err := json.Marshal(r.templates)
	require.NoError(t, err)
	return fmt.Sprintf("%.6x", sha256.Sum256(encoded))
}

// differences returns a diff for each of old's objects that is not the same now.
func differences(old, now map[string]map[string]any) (diffs []string) {
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if now[name] == nil {
			diffs = append(diffs, name+" is gone")
		} else if diff := cmp.Diff(old[name], now[name]); diff != "" {
			diffs = append(diffs, name+" differs (-before +after):\n"+diff)
		}
	}
	return diffs
}

func renderedBreaks(t *testing.T, provider string, old, now rendered, declared correction) []string {
	breaks := differences(old.volumes, now.volumes)
	diffs, hash := differences(old.templates, now.templates), now.templatesHash(t)
	if diffs != nil && hash != declared.hash {
		breaks = append(append(breaks, diffs...), fmt.Sprintf(
			"This would restart users' pods. If it is a correction, make this the provider's line in "+
				"tools/e2e/compat/corrections_test.go:\n\t%q: {hash: %q, why: %q},", provider, hash, declared.why))
	}
	return breaks
}

func TestVolumesClaimsAndPodTemplatesStay(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"azure-blob", "ceph", "aws-identity"} {
		t.Run(provider, func(t *testing.T) {
			now := render(t, today(t), provider, unedited)
			require.NotZero(t, len(now.volumes)+len(now.templates))
			declared, corrected := correctedTemplates[provider]
			assert.False(t, corrected && declared.why == "", "say why the templates were corrected")
			eachVersion(t, func(t *testing.T, old version) {
				reportBreaks(t, renderedBreaks(t, provider, render(t, old, provider, unedited), now, declared))
			})
		})
	}
}

func TestChangesOfVolumesAndPodTemplatesAreFound(t *testing.T) {
	t.Parallel()
	change := func(provider, old, with string) (before, after rendered) {
		edit := func(text string) string { return replaced(t, text, old, with) }
		return render(t, today(t), provider, unedited), render(t, today(t), provider, edit)
	}

	before, after := change("azure-blob", "capacity: 10Ti", "capacity: 11Ti")
	breaks := renderedBreaks(t, "azure-blob", before, after, correction{hash: after.templatesHash(t)})
	require.NotEmpty(t, breaks, "no correction excuses a PV")
	assert.Contains(t, breaks[0], "PersistentVolume census-")

	before, after = change("aws-identity", "eu-west-1", "eu-west-2")
	breaks = renderedBreaks(t, "aws-identity", before, after, correction{hash: before.templatesHash(t)})
	require.NotEmpty(t, breaks, "a correction excuses only the templates that it names")
	assert.Contains(t, breaks[0], "Deployment orlop-system/pod-identity-webhook differs")
	assert.Contains(t, breaks[len(breaks)-1], `"aws-identity": {hash: "`+after.templatesHash(t))
	assert.Empty(t, renderedBreaks(t, "aws-identity", before, after, correction{hash: after.templatesHash(t)}))
}

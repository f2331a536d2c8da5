package compat_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

type (
	definition = apiextensionsv1.CustomResourceDefinitionSpec
	schema     = apiextensionsv1.JSONSchemaProps
)

// crdsIn returns the CRDs in YAML documents, by name.
func crdsIn(t *testing.T, documents string) map[string]definition {
	crds := map[string]definition{}
	for _, obj := range e2e.Decode(t, documents) {
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &crd))
		crds[crd.Name] = crd.Spec
	}
	return crds
}

// crdBreaks collects what keeps a manifest, a client or a stored object from working.
type crdBreaks []string

func compareCRDs(old, now map[string]definition) []string {
	var breaks crdBreaks
	for name, was := range old {
		if is, found := now[name]; found {
			breaks.compareKind(name, was, is)
		} else {
			breaks.addf(name, "is gone")
		}
	}
	slices.Sort(breaks)
	return breaks
}

func (b *crdBreaks) addf(path, format string, args ...any) {
	*b = append(*b, path+" "+fmt.Sprintf(format, args...))
}

func (b *crdBreaks) compareKind(name string, was, is definition) {
	if is.Scope != was.Scope {
		b.addf(name, "was %s, and is %s", was.Scope, is.Scope)
	}
	for _, lost := range missing(namesOf(was), namesOf(is)) {
		b.addf(name, "no longer answers to %s", lost)
	}
	served := servedVersions(is)
	for version, before := range servedVersions(was) {
		path := name + "/" + version
		after, found := served[version]
		if !found {
			b.addf(path, "is not served")
			continue
		}
		if before.Subresources != nil && !reflect.DeepEqual(before.Subresources, after.Subresources) {
			b.addf(path, "has other subresources")
		}
		b.compareField(path, *before.Schema.OpenAPIV3Schema, *after.Schema.OpenAPIV3Schema)
	}
}

func namesOf(crd definition) []string {
	return slices.Concat([]string{crd.Names.Kind, crd.Names.Singular}, crd.Names.ShortNames, crd.Names.Categories)
}

func servedVersions(crd definition) map[string]apiextensionsv1.CustomResourceDefinitionVersion {
	versions := map[string]apiextensionsv1.CustomResourceDefinitionVersion{}
	for _, version := range crd.Versions {
		if version.Served {
			versions[version.Name] = version
		}
	}
	return versions
}

func (b *crdBreaks) compareField(path string, was, is schema) {
	if typeOf(is) != typeOf(was) {
		b.addf(path, "was %s, and is %s", typeOf(was), typeOf(is))
		return
	}
	if len(is.Enum) > 0 && (len(was.Enum) == 0 || len(missing(enumOf(was), enumOf(is))) > 0) {
		b.addf(path, "is narrowed to %s", enumOf(is))
	}
	if was.Default != nil && !reflect.DeepEqual(was.Default, is.Default) {
		b.addf(path, "no longer has the default %s", was.Default.Raw)
	}
	for _, name := range missing(is.Required, was.Required) {
		// The server fills in defaults before it validates.
		if is.Properties[name].Default == nil {
			b.addf(path+"."+name, "is newly required")
		}
	}
	fields := fieldsOf(is)
	for name, before := range fieldsOf(was) {
		if after, found := fields[name]; found {
			b.compareField(path+"."+name, before, after)
		} else {
			b.addf(path+"."+name, "is gone")
		}
	}
}

func typeOf(s schema) string {
	switch {
	case s.XIntOrString:
		return "integer or string"
	case s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields:
		return "free-form " + s.Type
	case s.Format != "":
		return s.Type + " (" + s.Format + ")"
	default:
		return s.Type
	}
}

func enumOf(s schema) (values []string) {
	for _, value := range s.Enum {
		values = append(values, string(value.Raw))
	}
	return values
}

// fieldsOf returns an object's fields. The elements of a list or a map are called *.
func fieldsOf(s schema) map[string]schema {
	switch {
	case s.Items != nil:
		return map[string]schema{"*": *s.Items.Schema}
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return map[string]schema{"*": *s.AdditionalProperties.Schema}
	default:
		return s.Properties
	}
}

// chartCRDs returns the CRDs that a source's chart installs. tools/e2e/chart checks that
// `orlop manifests` prints the same ones.
func chartCRDs(t *testing.T, source string) map[string]definition {
	files, err := fs.Glob(os.DirFS(source), "host/chart/generated/crds/*/*.yaml")
	require.NoError(t, err)
	crds := map[string]definition{}
	for _, file := range files {
		maps.Copy(crds, crdsIn(t, read(t, source, file)))
	}
	return crds
}

func TestCRDFieldsStay(t *testing.T) {
	t.Parallel()
	now := chartCRDs(t, testbed.Path(t))
	eachSource(t, func(t *testing.T, source string) {
		promised := chartCRDs(t, source)
		require.Subset(t, slices.Collect(maps.Keys(promised)), []string{"backups.orlop.dev", "drivers.csi.ceph.io"})
		reportBreaks(t, compareCRDs(promised, now))
	})
}

func TestBreaksOfCRDsAreFound(t *testing.T) {
	const crd = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things}
spec:
  scope: Cluster
  names: {kind: Thing, shortNames: [th]}
  versions:
    - name: v1
      served: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [size]
          properties:
            size: {type: integer, format: int64}
            policy: {type: string, enum: [Keep, Drop], default: Keep}
            config: {type: object, x-kubernetes-preserve-unknown-fields: true}
            labels: {type: object, additionalProperties: {type: string}}
            hooks: {type: array, items: {type: object, properties: {command: {type: string}}}}
`
	for _, edit := range []struct{ old, with, want string }{
		{"{name: things}", "{name: others}", "things is gone"},
		{"Cluster", "Namespaced", "things was Cluster, and is Namespaced"},
		{"[th]", "[tg]", "things no longer answers to th"},
		{"served: true", "served: false", "things/v1 is not served"},
		{"{status: {}}", "{}", "things/v1 has other subresources"},
		{"command:", "run:", "things/v1.hooks.*.command is gone"},
		{"int64", "int32", "things/v1.size was integer (int64), and is integer (int32)"},
		{"Properties: {type: string}", "Properties: {type: boolean}", "things/v1.labels.* was string, and is boolean"},
		{"fields: true", "fields: false", "things/v1.config was free-form object, and is object"},
		{"[size]", "[size, hooks]", "things/v1.hooks is newly required"},
		{"[Keep, Drop]", "[Keep]", `things/v1.policy is narrowed to ["Keep"]`},
		{"int64", "int64, enum: [1]", "things/v1.size is narrowed to [1]"},
		{"default: Keep", "default: Drop", `things/v1.policy no longer has the default "Keep"`},

		{"[size]", "[]", ""},
		{"[size]", "[size, policy]", ""},
		{"[Keep, Drop]", "[Keep, Drop, Move]", ""},
		{"{command:", "{more: {type: object, required: [a], properties: {a: {type: string}}}, command:", ""},
	} {
		breaks := compareCRDs(crdsIn(t, crd), crdsIn(t, replaced(t, crd, edit.old, edit.with)))
		if edit.want == "" {
			assert.Empty(t, breaks, edit.with)
		} else {
			assert.Equal(t, []string{edit.want}, breaks)
		}
	}
}

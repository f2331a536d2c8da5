// Package kubetest makes objects and sources for tests.
package kubetest

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// Object parses YAML. An object with a namespace is of a namespaced kind.
func Object(t *testing.T, text string) kube.Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	parsed := gjson.ParseBytes(data)
	kind := schema.FromAPIVersionAndKind(parsed.Get("apiVersion").Str, parsed.Get("kind").Str)
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return kube.Parse(&kube.Resource{
		ID: plural.GroupResource().String(), Version: kind.Version, Kind: kind.Kind,
		Namespaced: parsed.Get("metadata.namespace").Exists(),
	}, parsed.Raw)
}

// Source is some objects.
type Source []kube.Object

// Objects parses YAML documents.
func Objects(t *testing.T, documents string) Source {
	t.Helper()
	var source Source
	for document := range strings.SplitSeq(documents, "\n---\n") {
		source = append(source, Object(t, document))
	}
	return source
}

// Resources returns each kind once.
func (s Source) Resources() []*kube.Resource {
	var resources []*kube.Resource
	seen := map[string]bool{}
	for _, o := range s {
		if !seen[o.Resource.ID] {
			seen[o.Resource.ID], resources = true, append(resources, o.Resource)
		}
	}
	return resources
}

// List visits the objects of a kind.
func (s Source) List(_ context.Context, r *kube.Resource, query kube.Query, visit func(kube.Object) error) error {
	for _, o := range s {
		if o.Resource.ID == r.ID && (query.Namespace == "" || query.Namespace == o.Namespace) {
			if err := visit(o); err != nil {
				return err
			}
		}
	}
	return nil
}

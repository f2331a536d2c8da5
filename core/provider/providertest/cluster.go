package providertest

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/internal/source/servingcert"
	"github.com/orlop-storage/orlop/core/provider"
)

// cluster answers a provider's needs from the fixture's objects.
type cluster []*unstructured.Unstructured

// cluster returns new copies of the fixture's objects, as a server would hold them.
func (t *checkRun) cluster() cluster {
	var objects cluster
	for i, encoded := range t.fixture.Objects {
		object := &unstructured.Unstructured{}
		err := object.UnmarshalJSON(encoded)
		t.require(err == nil, "the fixture's Objects[%d] is not a Kubernetes object as JSON", i)
		if object.GetUID() == "" {
			object.SetUID(types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", i)))
		}
		kind, declared := rendering.Find(rendering.Readable(t.description), object.GroupVersionKind().GroupKind())
		if declared && !kind.ClusterScoped && object.GetNamespace() == "" {
			object.SetNamespace(t.fixture.Namespace)
		}
		if isOfKind(object, rendering.Secrets) {
			t.foldStringData(object)
		}
		objects = append(objects, object)
	}
	return objects
}

func (t *checkRun) foldStringData(secret *unstructured.Unstructured) {
	plain, _, err := unstructured.NestedStringMap(secret.Object, "stringData")
	t.stopIf(err)
	for key, value := range plain {
		t.stopIf(unstructured.SetNestedField(secret.Object,
			base64.StdEncoding.EncodeToString([]byte(value)), "data", key))
	}
	delete(secret.Object, "stringData")
}

func isOfKind(object *unstructured.Unstructured, kind provider.Kind) bool {
	return object.GroupVersionKind().GroupKind() == rendering.GVK(kind).GroupKind()
}

// Read implements [rendering.World].
func (c cluster) Read(_ context.Context, need provider.Need) (provider.Input, error) {
	return rendering.Answer(need, slices.DeleteFunc(slices.Clone(c),
		func(object *unstructured.Unstructured) bool { return !isOfKind(object, need.Kind) }))
}

// Certificate implements [rendering.World].
func (cluster) Certificate(
	_ context.Context, namespace string, need provider.CertificateNeed,
) (*unstructured.Unstructured, error) {
	placeholder := []byte("placeholder")
	return rendering.CertificateSecret(namespace, need.SecretName, servingcert.Material{
		Certificate: placeholder, Key: placeholder, Bundle: placeholder,
	}), nil
}

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"reflect"
	"strings"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// Named returns the metadata of a cluster-scoped object.
func Named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// In returns the metadata of a namespaced object.
func In(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// Object names an object whose kind has no Go type here.
func Object(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

// Decode parses YAML documents, and leaves out empty ones.
func Decode(t testbed.T, documents string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(documents)); ; {
		var obj *unstructured.Unstructured
		err := decoder.Decode(&obj)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if obj != nil {
			objects = append(objects, obj)
		}
	}
}

// Apply applies YAML documents on the server, in order, and returns the live
// objects. It waits until the CRDs among them are served.
func (e *Env) Apply(documents string) []*unstructured.Unstructured {
	e.t.Helper()
	objects := Decode(e.t, documents)
	require.NoError(e.t, e.apply(objects))
	return objects
}

// TryApply is Apply for what the API server may refuse.
func (e *Env) TryApply(documents string) error {
	e.t.Helper()
	return e.apply(Decode(e.t, documents))
}

func (e *Env) apply(objects []*unstructured.Unstructured) error {
	var crds []*unstructured.Unstructured
	for _, obj := range objects {
		if obj.GetKind() == "CustomResourceDefinition" {
			crds = append(crds, obj)
		} else {
			e.waitServed(crds)
			crds = nil
		}
		err := e.Client.Apply(context.Background(), client.ApplyConfigurationFromUnstructured(obj),
			client.FieldOwner("e2e"), client.ForceOwnership)
		if err != nil {
			return fmt.Errorf("apply %s: %w", e.describe(obj), err)
		}
	}
	e.waitServed(crds)
	return nil
}

// waitServed waits for discovery, which lags behind a CRD's Established condition.
func (e *Env) waitServed(crds []*unstructured.Unstructured) {
	for _, crd := range crds {
		group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		testbed.Must(e.t, testbed.Poll(func() error {
			_, err := e.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: group, Kind: kind},
				servedVersions(crd)...)
			return err
		}))
	}
}

func servedVersions(crd *unstructured.Unstructured) []string {
	var names []string
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	for _, version := range versions {
		if fields, ok := version.(map[string]any); ok && fields["served"] == true {
			names = append(names, fmt.Sprint(fields["name"]))
		}
	}
	return names
}

// Create creates objects.
func (e *Env) Create(objects ...client.Object) {
	e.t.Helper()
	for _, obj := range objects {
		require.NoError(e.t, e.Client.Create(context.Background(), obj))
	}
}

// Namespace creates a namespace.
func (e *Env) Namespace(name string, labels map[string]string) *corev1.Namespace {
	e.t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
	e.Create(namespace)
	return namespace
}

// Get reads an object that must exist into obj, which names it.
func (e *Env) Get(obj client.Object) {
	e.t.Helper()
	require.NoError(e.t, e.read(obj))
}

// read replaces all of obj. Decoding alone would keep fields that the live
// object has lost.
func (e *Env) read(obj client.Object) error {
	live := reflect.New(reflect.TypeOf(obj).Elem())
	fresh := live.Interface().(client.Object)
	fresh.GetObjectKind().SetGroupVersionKind(e.kindOf(obj))
	if err := e.Client.Get(context.Background(), client.ObjectKeyFromObject(obj), fresh); err != nil {
		return err
	}
	reflect.ValueOf(obj).Elem().Set(live.Elem())
	return nil
}

// Update reads obj, calls change and writes it, again if another writer came first.
func (e *Env) Update(obj client.Object, change func()) {
	e.t.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	require.NoError(e.t, retry.RetryOnConflict(backoff, func() error {
		if err := e.read(obj); err != nil {
			return err
		}
		change()
		return e.Client.Update(context.Background(), obj)
	}))
}

// Patch sends a merge patch, written as YAML or JSON. null removes a field.
func (e *Env) Patch(obj client.Object, patch string) {
	e.t.Helper()
	body, err := sigsyaml.YAMLToJSON([]byte(patch))
	require.NoError(e.t, err)
	require.NoError(e.t, e.Client.Patch(context.Background(), obj, client.RawPatch(types.MergePatchType, body)))
}

// Delete asks for objects to be deleted. [Env.WaitGone] waits until they are.
func (e *Env) Delete(objects ...client.Object) {
	e.t.Helper()
	for _, obj := range objects {
		require.NoError(e.t, client.IgnoreNotFound(e.Client.Delete(context.Background(), obj)))
	}
}

func (e *Env) kindOf(obj client.Object) schema.GroupVersionKind {
	e.t.Helper()
	kind, err := e.Client.GroupVersionKindFor(obj)
	require.NoError(e.t, err)
	return kind
}

func (e *Env) describe(obj client.Object) string {
	return e.kindOf(obj).Kind + " " + path.Join(obj.GetNamespace(), obj.GetName())
}

// Can reports whether RBAC allows a user a request. An empty namespace is all of them.
func (e *Env) Can(user, verb, group, resource, namespace string) bool {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: group, Resource: resource, Namespace: namespace,
		},
	}}
	e.Create(review)
	return review.Status.Allowed
}

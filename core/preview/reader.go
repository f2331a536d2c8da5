package preview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

var (
	volumeKind = corev1.SchemeGroupVersion.WithKind("PersistentVolume")
	claimKind  = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
	podKind    = corev1.SchemeGroupVersion.WithKind("Pod")
	quotaKind  = corev1.SchemeGroupVersion.WithKind("ResourceQuota")
)

// reader shows the world to code that is written for an API server. An object
// that is deleted is there, terminating, as its controller would find it.
type reader struct{ *session }

// Get implements [client.Reader].
func (r reader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	kind, err := apiutil.GVKForObject(into, r.scheme)
	if err != nil {
		return err
	}
	found, err := first(r.read(ctx, inputs.Query{Kind: kind, Namespace: key.Namespace, Name: key.Name}))
	if err != nil {
		return err
	}
	if found == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, into)
}

// List implements [client.Reader], with one page for all.
func (r reader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	kind, err := apiutil.GVKForObject(into, r.scheme)
	if err != nil {
		return err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	chosen := new(client.ListOptions).ApplyOptions(options)
	query := inputs.Query{Kind: kind, Namespace: chosen.Namespace}
	if chosen.LabelSelector != nil {
		query.Selector = chosen.LabelSelector.String()
	}
	found, err := r.read(ctx, query)
	if err != nil {
		return err
	}
	items := make([]any, len(found))
	for i, object := range found {
		items[i] = object.Object
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"items": items}, into); err != nil {
		return fmt.Errorf("decode %s: %w", query, err)
	}
	return nil
}

func (r reader) read(ctx context.Context, query inputs.Query) ([]*unstructured.Unstructured, error) {
	if _, err := r.isNamespaced(query.Kind); err != nil {
		return nil, err
	}
	// PVs, claims and pods in files count only offline, where the files may be a copy of a cluster.
	if r.offline() || !slices.Contains([]schema.GroupVersionKind{volumeKind, claimKind, podKind}, query.Kind) {
		return r.world.withTerminating(ctx, query)
	}
	found, err := r.world.existing(ctx, query)
	if query.Kind == podKind && apierrors.IsForbidden(err) { // The pods change when a claim goes, but not whether.
		r.unread[podKind.Kind] = err
		return nil, nil
	}
	return found, err
}

// IsObjectNamespaced implements [survey.Cluster].
func (r reader) IsObjectNamespaced(object runtime.Object) (bool, error) {
	return r.isNamespaced(object.GetObjectKind().GroupVersionKind())
}

// isNamespaced takes a kind to be installed with the files that use it, or with Orlop.
func (r reader) isNamespaced(kind schema.GroupVersionKind) (bool, error) {
	namespaced := r.world.namespaced[kind.GroupKind()]
	if r.offline() || isOwnKind(kind.GroupKind()) {
		return namespaced, nil
	}
	mapping, err := r.world.live.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err == nil {
		return mapping.Scope.Name() != meta.RESTScopeNameRoot, nil
	}
	for _, object := range r.world.files[kind.GroupKind()] {
		if meta.IsNoMatchError(err) && object != nil && object.GroupVersionKind() == kind {
			return namespaced, nil
		}
	}
	return false, err
}

// decode returns object as a T, or nil for nil.
func decode[T any](object *unstructured.Unstructured) (*T, error) {
	if object == nil {
		return nil, nil
	}
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return nil, fmt.Errorf("decode %s: %w", rendering.RefOf(object), err)
	}
	return typed, nil
}

// encode is the reverse of decode.
func (s *session) encode(object client.Object) (*unstructured.Unstructured, error) {
	if object == nil {
		return nil, nil
	}
	kind, err := apiutil.GVKForObject(object, s.scheme)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	encoded := &unstructured.Unstructured{Object: content}
	encoded.SetGroupVersionKind(kind)
	return encoded, err
}

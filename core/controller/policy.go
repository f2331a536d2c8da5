package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/share/policy"
)

// AdmissionPolicy returns the ValidatingAdmissionPolicy and its binding with which
// the API server refuses new pods a claim that a Share has closed. Install them
// beside the [CRDs]. Without the share controller, or to observe, there are none.
func AdmissionPolicy(ctx context.Context, options Options) ([]*unstructured.Unstructured, error) {
	settings, chosen, err := options.resolve(ctx, catalog.Environment{})
	if err != nil || options.Observe || !isChosen(chosen, Share) {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	rules, binding := policy.Objects(settings.Instance)
	for _, typed := range []runtime.Object{rules, binding} {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		if err != nil {
			return nil, err
		}
		delete(content, "status")
		objects = append(objects, &unstructured.Unstructured{Object: content})
	}
	return objects, nil
}

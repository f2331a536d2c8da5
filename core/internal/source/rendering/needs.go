package rendering

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/orlop-storage/orlop/core/provider"
)

func (s *renderSession) checkNeed(need provider.Need) error {
	declared, ok := Find(Readable(s.Description), GVK(need.Kind).GroupKind())
	switch {
	case !ok || declared.Resource != need.Kind.Resource || declared.ClusterScoped != need.Kind.ClusterScoped:
		return s.providerBug("asked for the kind %s, which it did not declare", GVK(need.Kind).GroupKind())
	case need.Kind.ClusterScoped && need.Namespace != "":
		return s.providerBug("asked for the cluster-scoped kind %s in a namespace", need.Kind.Kind)
	case !need.Kind.ClusterScoped && need.Name != "" && need.Namespace == "":
		return s.providerBug("asked for %s %s without a namespace", need.Kind.Kind, need.Name)
	case len(content.IsPathSegmentName(need.Name))+len(content.IsPathSegmentName(need.Namespace)) > 0:
		return provider.Errorf(provider.CodeInvalid, "cannot read %s: no object can have that name", DescribeNeed(need))
	}
	if _, err := labels.Parse(need.Selector); err != nil {
		return provider.Errorf(provider.CodeInvalid, "cannot read %s: %v", DescribeNeed(need), err)
	}
	own := s.source.GetNamespace()
	if own != "" && !need.Kind.ClusterScoped && need.Namespace != own &&
		(need.Namespace != s.OperatorNamespace || need.Namespace == "") {
		return provider.Errorf(provider.CodeInvalid,
			"cannot read %s: this source may read only from its own namespace and from %s; move the input there",
			DescribeNeed(need), s.OperatorNamespace)
	}
	return nil
}

// DescribeNeed names what need asks for, for people.
func DescribeNeed(need provider.Need) string {
	if need.Name != "" {
		return Ref{Kind: GVK(need.Kind).GroupKind(), Namespace: need.Namespace, Name: need.Name}.String()
	}
	text := need.Kind.Resource
	if need.Selector != "" {
		text += " with labels " + need.Selector
	}
	switch {
	case need.Namespace != "":
		return text + " in " + need.Namespace
	case need.Kind.ClusterScoped:
		return text
	default:
		return text + " in all namespaces"
	}
}

// Answer returns the input that need selects from objects, which are of its kind.
func Answer(need provider.Need, objects []*unstructured.Unstructured) (provider.Input, error) {
	selector, err := labels.Parse(need.Selector)
	if err != nil {
		return provider.Input{}, fmt.Errorf("parse the selector: %w", err)
	}
	objects = slices.DeleteFunc(slices.Clone(objects), func(object *unstructured.Unstructured) bool {
		if need.Namespace != "" && object.GetNamespace() != need.Namespace {
			return true
		}
		if need.Name != "" {
			return object.GetName() != need.Name
		}
		return !selector.Matches(labels.Set(object.GetLabels()))
	})
	input := provider.Input{Need: need, Count: len(objects)}
	if need.Form == provider.FormCount {
		return input, nil
	}
	slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	for _, object := range objects {
		encoded, err := Encode(object, need.Form)
		if err != nil {
			return provider.Input{}, err
		}
		input.Objects = append(input.Objects, encoded)
	}
	return input, nil
}

// Encode returns as much of object as a provider gets in that form.
func Encode(object *unstructured.Unstructured, form provider.Form) (provider.Object, error) {
	fields := maps.Clone(object.Object)
	if form == provider.FormMetadata {
		fields = map[string]any{"apiVersion": object.GetAPIVersion(), "kind": object.GetKind()}
	}
	metadata, _ := object.Object["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	delete(metadata, "managedFields")
	fields["metadata"] = metadata
	return provider.NewObject(fields)
}

package manifest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// crdSchema is one version of a CRD, compiled.
type crdSchema struct {
	structure *structural.Structural
	values    validation.SchemaValidator
	rules     *cel.Validator
}

func compile(version apiextensionsv1.CustomResourceDefinitionVersion) (*crdSchema, error) {
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return nil, errors.New("it has no schema")
	}
	var props apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
		version.Schema.OpenAPIV3Schema, &props, nil)
	if err != nil {
		return nil, err
	}
	structure, err := structural.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	values, _, err := validation.NewSchemaValidator(&props)
	if err != nil {
		return nil, err
	}
	return &crdSchema{
		structure: structure, values: values, rules: cel.NewValidator(structure, true, celconfig.PerCallLimit),
	}, nil
}

// admit takes the steps of the API server: prune, default, validate.
func (s *crdSchema) admit(ctx context.Context, object map[string]any) []Fault {
	var faults []Fault
	options := structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	for _, path := range pruning.PruneWithOptions(object, s.structure, true, options) {
		faults = append(faults, Fault{
			Field: path, Message: fmt.Sprintf("unknown field %q%s", path, s.knownBeside(path)),
		})
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.structure)
	defaulting.Default(object, s.structure)

	if _, found := screen(nil, object, s.structure); len(found) > 0 {
		return append(faults, found...)
	}
	errs := validation.ValidateCustomResource(nil, object, s.values)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structure, object)...)
	// CEL rules assume that the types are right.
	if len(errs) == 0 {
		errs, _ = s.rules.Validate(ctx, nil, s.structure, object, nil, celconfig.RuntimeCELCostBudget)
	}
	return append(faults, faultsOf(errs)...)
}

// knownBeside lists the fields that the parent of path may have.
func (s *crdSchema) knownBeside(path string) string {
	steps := strings.Split(path, ".")
	parent := s.structure
	for _, step := range steps[:len(steps)-1] {
		name, _, indexed := strings.Cut(step, "[")
		child := parent.Properties[name]
		if parent = &child; indexed && child.Items != nil {
			parent = child.Items
		}
	}
	if len(parent.Properties) == 0 {
		return ""
	}
	return "; the known fields there are " + strings.Join(slices.Sorted(maps.Keys(parent.Properties)), ", ")
}

func faultsOf(errs field.ErrorList) []Fault {
	faults := make([]Fault, len(errs))
	for i, err := range errs {
		faults[i] = Fault{Field: err.Field, Message: strings.TrimPrefix(err.Error(), "<nil>: ")}
	}
	slices.SortFunc(faults, func(a, b Fault) int { return strings.Compare(a.Message, b.Message) })
	return faults
}

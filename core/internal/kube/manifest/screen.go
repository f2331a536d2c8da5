package manifest

import (
	"iter"
	"maps"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/orlop-storage/orlop/core/internal/quantity"
)

// mostValidatedAtOnce bounds the validator's time, which is the square of the errors that it finds.
const mostValidatedAtOnce = 1000

// screen finds what would make the API server's validation run for hours: a quantity
// that is out of range, or a great many bad values. It stops at the first fault, and
// counts the values that it has seen.
func screen(path *field.Path, value any, schema *structural.Structural) (values int, faults []Fault) {
	if text, ok := value.(string); ok && isQuantity(schema) {
		if err := quantity.Check(text); err != nil {
			return 1, []Fault{{path.String(), path.String() + ": " + err.Error()}}
		}
	}
	for member := range schemaMembers(path, value, schema) {
		within, faults := screen(member.path, member.value, member.schema)
		if values += within; len(faults) > 0 {
			return values, faults
		}
	}
	if values <= mostValidatedAtOnce {
		return values + 1, nil
	}
	validators := map[*structural.Structural]validation.SchemaValidator{}
	for member := range schemaMembers(path, value, schema) {
		if validators[member.schema] == nil {
			validators[member.schema] = validation.NewSchemaValidatorFromOpenAPI(member.schema.ToKubeOpenAPI())
		}
		if errs := validation.ValidateCustomResource(member.path, member.value,
			validators[member.schema]); len(errs) > 0 {
			return values, faultsOf(errs)
		}
	}
	return values + 1, nil
}

// isQuantity knows a quantity by the suffixes in the pattern that controller-gen gives it.
func isQuantity(schema *structural.Structural) bool {
	return schema.XIntOrString && schema.ValueValidation != nil &&
		strings.Contains(schema.ValueValidation.Pattern, "KMGTPE")
}

type schemaMember struct {
	path   *field.Path
	value  any
	schema *structural.Structural
}

// schemaMembers yields the items or fields of value that schema describes, in order.
func schemaMembers(path *field.Path, value any, schema *structural.Structural) iter.Seq[schemaMember] {
	return func(yield func(schemaMember) bool) {
		items, _ := value.([]any)
		for i, item := range items {
			if schema.Items == nil || !yield(schemaMember{path.Index(i), item, schema.Items}) {
				return
			}
		}
		fields, _ := value.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			member := schemaMember{path: path.Child(key), value: fields[key]}
			if property, declared := schema.Properties[key]; declared {
				member.schema = &property
			} else if schema.AdditionalProperties != nil {
				member.schema = schema.AdditionalProperties.Structural
			}
			if member.schema != nil && !yield(member) {
				return
			}
		}
	}
}

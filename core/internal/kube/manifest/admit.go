package manifest

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	"github.com/orlop-storage/orlop/core/internal/kube/builtin"
	"github.com/orlop-storage/orlop/core/internal/quantity"
)

const (
	// mostFaults is for each object. Finding the line of each takes a pass over it.
	mostFaults     = 100
	longestMessage = 2000
)

// Fault is a reason for which an API server would refuse an object.
type Fault struct {
	// Field is the path of the field at fault, where there is one.
	Field string
	// Message names the field too.
	Message string
}

// Admission stands in for an API server that has some CRDs installed. It is not
// safe for concurrent use.
type Admission struct {
	crds     map[schema.GroupKind]*apiextensionsv1.CustomResourceDefinition
	aliases  map[schema.GroupVersionKind]bool
	compiled map[schema.GroupVersionKind]*crdSchema
}

// NewAdmission returns an Admission for crds and the built-in kinds. An older
// version that its CRD does not list is checked as the stored version is.
func NewAdmission(
	crds []*apiextensionsv1.CustomResourceDefinition, olderVersions []schema.GroupVersionKind,
) *Admission {
	a := &Admission{
		crds:     map[schema.GroupKind]*apiextensionsv1.CustomResourceDefinition{},
		aliases:  map[schema.GroupVersionKind]bool{},
		compiled: map[schema.GroupVersionKind]*crdSchema{},
	}
	for _, crd := range crds {
		a.crds[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = crd
	}
	for _, kind := range olderVersions {
		a.aliases[kind] = true
	}
	return a
}

// Knows reports whether there is a schema for the kind.
func (a *Admission) Knows(kind schema.GroupVersionKind) bool {
	return a.crds[kind.GroupKind()] != nil || builtin.Scheme().Recognizes(kind)
}

// Admit gives object its defaults, and returns what is wrong with it. Of a kind
// without a schema, only the metadata is checked.
func (a *Admission) Admit(ctx context.Context, object *unstructured.Unstructured) []Fault {
	faults := a.admit(ctx, object)
	faults = faults[:min(len(faults), mostFaults)]
	for i, fault := range faults {
		// The value that a message quotes is in its middle, and the cause at its end.
		if message, half := fault.Message, longestMessage/2; len(message) > longestMessage {
			faults[i].Message = strings.ToValidUTF8(message[:half]+"…"+message[len(message)-half:], "")
		}
	}
	return faults
}

func (a *Admission) admit(ctx context.Context, object *unstructured.Unstructured) []Fault {
	kind := object.GroupVersionKind()
	if faults := checkMetadata(object); len(faults) > 0 {
		return faults
	}
	if crd := a.crds[kind.GroupKind()]; crd != nil {
		return a.admitCustom(ctx, crd, object)
	}
	if typed, err := builtin.Scheme().New(kind); err == nil {
		return admitBuiltIn(object, typed)
	}
	if kinds := a.kindsIn(kind.Group); len(kinds) > 0 {
		return []Fault{{"kind", fmt.Sprintf("%s has no such kind; it has %s", kind.Group, strings.Join(kinds, ", "))}}
	}
	// Any other name may be that of a kind which is newer than Orlop.
	for known := range builtin.Scheme().KnownTypes(kind.GroupVersion()) {
		if strings.EqualFold(known, kind.Kind) {
			return []Fault{{"kind", "the kind is spelt " + known}}
		}
	}
	return nil
}

func (a *Admission) kindsIn(group string) []string {
	var kinds []string
	for kind := range maps.Keys(a.crds) {
		if kind.Group == group {
			kinds = append(kinds, kind.Kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

func (a *Admission) admitCustom(
	ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition, object *unstructured.Unstructured,
) []Fault {
	compiled, err := a.schemaFor(crd, object.GroupVersionKind())
	if err != nil {
		return []Fault{{"apiVersion", err.Error()}}
	}
	var faults []Fault
	for _, problem := range apivalidation.NameIsDNSSubdomain(object.GetName(), false) {
		faults = append(faults, Fault{"metadata.name", "metadata.name: " + problem})
	}
	// A saved status is whatever some controller wrote, and is never applied.
	status, hasStatus := object.Object["status"]
	delete(object.Object, "status")
	faults = append(faults, compiled.admit(ctx, object.Object)...)
	if hasStatus {
		object.Object["status"] = status
	}
	return faults
}

func (a *Admission) schemaFor(
	crd *apiextensionsv1.CustomResourceDefinition, kind schema.GroupVersionKind,
) (*crdSchema, error) {
	if compiled := a.compiled[kind]; compiled != nil {
		return compiled, nil
	}
	versions := crd.Spec.Versions
	stored := slices.IndexFunc(versions,
		func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage })
	index := slices.IndexFunc(versions,
		func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == kind.Version })
	if index < 0 && a.aliases[kind] {
		index = stored
	}
	if stored < 0 {
		return nil, fmt.Errorf("the CRD %s has no stored version", crd.Name)
	}
	if index < 0 {
		return nil, fmt.Errorf("there is no version %s; use apiVersion %s/%s", kind.Version, kind.Group,
			versions[stored].Name)
	}
	compiled, err := compile(versions[index])
	if err != nil {
		return nil, fmt.Errorf("the CRD %s cannot be used: %w", crd.Name, err)
	}
	a.compiled[kind] = compiled
	return compiled, nil
}

func checkMetadata(object *unstructured.Unstructured) []Fault {
	var typed struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	if faults := decodeStrictly(map[string]any{"metadata": object.Object["metadata"]}, &typed); len(faults) > 0 {
		return faults
	}
	path := field.NewPath("metadata")
	errs := metavalidation.ValidateLabels(typed.Metadata.Labels, path.Child("labels"))
	errs = append(errs, apivalidation.ValidateAnnotations(typed.Metadata.Annotations, path.Child("annotations"))...)
	if namespace := typed.Metadata.Namespace; namespace != "" {
		for _, problem := range apivalidation.ValidateNamespaceName(namespace, false) {
			errs = append(errs, field.Invalid(path.Child("namespace"), namespace, problem))
		}
	}
	return faultsOf(errs)
}

func admitBuiltIn(object *unstructured.Unstructured, typed any) []Fault {
	if at, ok := errors.AsType[*quantity.FieldError](quantity.CheckObject(object.Object, typed)); ok {
		return []Fault{{at.Field, at.Error()}}
	}
	// Status may come from a newer server, with fields that are unknown here.
	fields := maps.Clone(object.Object)
	delete(fields, "status")
	faults := decodeStrictly(fields, typed)
	if len(faults) == 0 && object.GetAPIVersion() == "v1" && object.GetKind() == "Secret" {
		foldStringData(object)
	}
	return faults
}

func foldStringData(secret *unstructured.Unstructured) {
	plain, _ := secret.Object["stringData"].(map[string]any)
	delete(secret.Object, "stringData")
	data, _ := secret.Object["data"].(map[string]any)
	if data == nil {
		data = map[string]any{}
	}
	for key, value := range plain {
		text, _ := value.(string)
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	secret.Object["data"] = data
}

func decodeStrictly(fields map[string]any, into any) []Fault {
	data, err := json.Marshal(fields)
	if err != nil {
		return []Fault{{Message: err.Error()}}
	}
	unknown, err := strictjson.UnmarshalStrict(data, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The value is left out, since it may be a secret.
		found, _, _ := strings.Cut(mismatch.Value, " ")
		return []Fault{
			{
				mismatch.Field, fmt.Sprintf("%s: found %s where %s is needed%s", mismatch.Field, found,
					mismatch.Type, quoteHint(mismatch)),
			},
		}
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return []Fault{{"data", "data: a value is not base64; plain text goes in stringData"}}
	}
	if err != nil {
		return []Fault{{Message: err.Error()}}
	}
	faults := make([]Fault, len(unknown))
	for i, err := range unknown {
		faults[i].Message = err.Error()
		if at, ok := errors.AsType[strictjson.FieldError](err); ok {
			faults[i].Field = at.FieldPath()
		}
	}
	return faults
}

func quoteHint(mismatch *json.UnmarshalTypeError) string {
	if mismatch.Type.String() == "string" {
		return "; put the value in quotes"
	}
	return ""
}

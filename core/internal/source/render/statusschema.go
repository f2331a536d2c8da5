package render

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/provider"
)

var crdKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

func crdName(kind provider.Kind) string { return kind.Resource + "." + kind.Group() }

// statusSchema is the schema of a status. The zero value allows no fields.
// Without it, each restart would send fields that the server then drops.
type statusSchema struct {
	schema structural.Structural
	// hasConditions says that it allows standard conditions.
	hasConditions bool
}

// statusSchemaCache parses each version of a CRD once.
type statusSchemaCache struct {
	mu     sync.Mutex
	byKind map[schema.GroupVersionKind]parsedSchema
}

type parsedSchema struct {
	crd    *inputs.Entry
	status statusSchema
}

func (c *statusSchemaCache) get(crd *inputs.Entry, kind schema.GroupVersionKind) (statusSchema, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.byKind[kind]; known.crd == crd {
		return known.status, nil
	}
	object, err := crd.Object()
	if err != nil {
		return statusSchema{}, err
	}
	status, err := statusSchemaIn(object, kind.Version)
	if err != nil {
		return statusSchema{}, err
	}
	if c.byKind == nil {
		c.byKind = map[schema.GroupVersionKind]parsedSchema{}
	}
	c.byKind[kind] = parsedSchema{crd: crd, status: status}
	return status, nil
}

// readStatusSchema reads the installed CRD, which may be a predecessor's, and watches it.
func (s *sourceSync) readStatusSchema(ctx context.Context) (statusSchema, error) {
	query := inputs.Query{Kind: crdKind, Name: crdName(s.source.Kind.Kind), Compact: true}
	found, err := s.reads.Watch(query).Entries(ctx)
	if err != nil || len(found) == 0 {
		return statusSchema{}, err
	}
	return s.schemas.get(found[0], s.source.Object.GroupVersionKind())
}

// HasRoomForConditions reports whether a version of a source's CRD can hold its Ready condition.
func HasRoomForConditions(crd *unstructured.Unstructured, version string) (bool, error) {
	found, err := statusSchemaIn(crd, version)
	return found.hasConditions, err
}

func statusSchemaIn(crd *unstructured.Unstructured, versionName string) (statusSchema, error) {
	listed, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := listed.([]any)
	for _, item := range versions {
		version, _ := item.(map[string]any)
		_, hasStatus, _ := unstructured.NestedFieldNoCopy(version, "subresources", "status")
		if hasStatus && version["name"] == versionName {
			return newStatusSchema(rawStatusSchema(version))
		}
	}
	return statusSchema{}, nil
}

// rawStatusSchema leaves the rest of a version's schema undecoded, since it may be very large.
func rawStatusSchema(version map[string]any) map[string]any {
	const open = "x-kubernetes-preserve-unknown-fields"
	status, declared, _ := unstructured.NestedMap(version, "schema", "openAPIV3Schema", "properties", "status")
	if declared {
		return status
	}
	isOpen, _, _ := unstructured.NestedBool(version, "schema", "openAPIV3Schema", open)
	if isOpen {
		return map[string]any{open: true}
	}
	return nil
}

func newStatusSchema(raw map[string]any) (statusSchema, error) {
	var versioned apiextensionsv1.JSONSchemaProps
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &versioned); err != nil {
		return statusSchema{}, fmt.Errorf("decode the schema of status: %w", err)
	}
	var props apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&versioned, &props, nil)
	if err != nil {
		return statusSchema{}, fmt.Errorf("convert the schema of status: %w", err)
	}
	structure, err := structural.NewStructural(&props)
	if err != nil {
		return statusSchema{}, fmt.Errorf("the schema of status is not structural: %w", err)
	}
	parsed := statusSchema{schema: *structure}
	sample := map[string]any{"conditions": []any{map[string]any{
		"type": "", "status": "", "reason": "", "message": "", "lastTransitionTime": "", "observedGeneration": int64(1),
	}}}
	parsed.hasConditions = reflect.DeepEqual(parsed.prune(sample), sample)
	return parsed, nil
}

func (s statusSchema) madeForOrlop() bool {
	_, declared := s.schema.Properties["objectCount"]
	return declared
}

// prune returns a copy of status, pruned as the API server would.
func (s statusSchema) prune(status map[string]any) map[string]any {
	status = runtime.DeepCopyJSON(status)
	pruning.Prune(status, &s.schema, false)
	defaulting.PruneNonNullableNullsWithoutDefaults(status, &s.schema)
	return status
}

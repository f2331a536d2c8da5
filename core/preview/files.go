package preview

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/manifest"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

// maxFaults is how many faults in files are spelt out.
const maxFaults = 20

// learnKinds takes schemas, scopes and versions from the CRDs and the providers.
func (s *session) learnKinds(definitions []*unstructured.Unstructured) error {
	crds := make([]*apiextensionsv1.CustomResourceDefinition, len(definitions))
	for i, definition := range definitions {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(definition.Object, crd); err != nil {
			return fmt.Errorf("decode the CRD %s: %w", definition.GetName(), err)
		}
		crds[i] = crd
		kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
		s.world.namespaced[kind] = crd.Spec.Scope == apiextensionsv1.NamespaceScoped
	}
	var versions []schema.GroupVersionKind
	for _, entry := range s.providers.Described() {
		for _, kind := range slices.Concat(rendering.Readable(entry.Description), entry.Tenants) {
			s.world.namespaced[rendering.GVK(kind).GroupKind()] = !kind.ClusterScoped
			for _, version := range rendering.Versions(entry.Description, kind)[1:] {
				versions = append(versions, rendering.GVK(version))
				s.world.older[rendering.GVK(kind)] = append(s.world.older[rendering.GVK(kind)],
					rendering.GVK(version).Version)
			}
		}
	}
	s.admission = manifest.NewAdmission(crds, versions)
	return nil
}

// load reads the files. Any fault ends the preview, since a missing input may look
// like a request to remove something.
func (s *session) load(ctx context.Context, files Files) error {
	contents, err := s.read(files)
	if err != nil {
		return err
	}
	documents := contents.Documents
	s.warnings = append(s.warnings, contents.Notes...)
	var faults []error
	for _, document := range documents {
		for _, fault := range s.admission.Admit(ctx, document.Object) {
			faults = append(faults, document.Errorf(fault.Field, "%s", fault.Message))
		}
	}
	if len(faults) > maxFaults {
		faults = append(faults[:maxFaults], fmt.Errorf("and %d more", len(faults)-maxFaults))
	}
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	for _, document := range documents {
		s.add(document)
	}
	if err := s.checkKinds(ctx, documents); err != nil || !files.Prune {
		return err
	}
	return s.prune(ctx, files.PruneSelector, contents.Encrypted)
}

func (s *session) read(files Files) (contents manifest.Contents, err error) {
	if len(files.Paths) > 0 || len(files.Objects) == 0 {
		contents, err = manifest.Files{Paths: files.Paths, Stdin: files.Stdin, Recursive: files.Recursive}.Read()
	}
	for i := 0; i < len(files.Objects) && err == nil; i++ {
		var documents []manifest.Document
		documents, err = s.documentsOf(fmt.Sprintf("Objects[%d]", i), files.Objects[i])
		contents.Documents = append(contents.Documents, documents...)
	}
	return contents, err
}

// documentsOf takes an object through JSON, so that it gets the checks of a file.
func (s *session) documentsOf(name string, object client.Object) ([]manifest.Document, error) {
	if object == nil || reflect.ValueOf(object).IsZero() {
		return nil, fmt.Errorf("%s is nil", name)
	}
	encoded, err := s.encode(object)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	text, err := encoded.MarshalJSON()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	contents, err := manifest.Parse(name, text)
	return contents.Documents, err
}

func (s *session) add(document manifest.Document) {
	object := document.Object
	if namespaced, known := s.world.namespaced[object.GroupVersionKind().GroupKind()]; known && !namespaced {
		object.SetNamespace("")
	} else if known && object.GetNamespace() == "" {
		object.SetNamespace(s.options.Namespace)
	}
	ref := rendering.RefOf(object)
	withNameLabel(object)
	if s.offline() { // What is paused is rendered all the same.
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", v1alpha1.AnnotationPaused)
	}
	if earlier, repeated := s.documents[ref]; !repeated {
		s.order = append(s.order, ref)
	} else if !reflect.DeepEqual(earlier.Object, object) {
		s.warnings = append(s.warnings, document.Errorf("", "replaces the one at %s", earlier.Position()).Error())
	}
	s.documents[ref] = document
	s.world.files.put(ref, object)
}

// checkKinds points out the kinds that nothing reads: a typing error, or a provider
// that is not loaded. That is an error if nothing else is left to do.
func (s *session) checkKinds(ctx context.Context, documents []manifest.Document) error {
	var used sets.Set[schema.GroupKind]
	var unknown []error
	for _, document := range documents {
		kind := document.Object.GroupVersionKind()
		if _, known := s.world.namespaced[kind.GroupKind()]; known || s.admission.Knows(kind) ||
			kind.Group == apiextensionsv1.GroupName {
			continue
		}
		if used == nil {
			shares, _ := listAs[v1alpha1.Share](ctx, s.world, shareKind) // The Shares' own stage reports a failure.
			used = s.tenantKinds(shares)
		}
		if !used.Has(kind.GroupKind()) {
			used.Insert(kind.GroupKind())
			unknown = append(unknown, document.Errorf("kind",
				"no loaded provider knows the kind %s in %s; `orlop providers` lists them", kind.Kind,
				kind.GroupVersion()))
		}
	}
	hasOwner := slices.ContainsFunc(documents, s.isOwner)
	if !hasOwner && len(unknown) > 0 {
		return errors.Join(unknown...)
	}
	for _, err := range unknown {
		s.warnings = append(s.warnings, err.Error())
	}
	if !hasOwner && s.offline() {
		s.warnings = append(s.warnings, "the files hold no source and no Share, so they lead to nothing")
	}
	return nil
}

// tenantKinds returns the kinds whose objects are tenants, of a provider or of these Shares.
func (s *session) tenantKinds(shares []*v1alpha1.Share) sets.Set[schema.GroupKind] {
	kinds := sets.New[schema.GroupKind]()
	for _, share := range shares {
		kinds.Insert(plan.Compile(s.instance, share).TenantKind().GroupKind())
	}
	for _, entry := range s.providers.Described() {
		for _, kind := range entry.Tenants {
			kinds.Insert(rendering.GVK(kind).GroupKind())
		}
	}
	return kinds
}

func (s *session) isOwner(document manifest.Document) bool {
	kind := document.Object.GroupVersionKind().GroupKind()
	for _, source := range s.sourceKinds() {
		if rendering.GVK(source.Kind).GroupKind() == kind {
			return true
		}
	}
	return isOwnKind(kind)
}

var leadingField = regexp.MustCompile(`^(?:spec\.)?([\w.\[\]]+): `)

// fieldOf returns the field of an owner that a provider's error starts with, if any.
func fieldOf(err error) string {
	if match := leadingField.FindStringSubmatch(err.Error()); match != nil {
		return "spec." + match[1]
	}
	return ""
}

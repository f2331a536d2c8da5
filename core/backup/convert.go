package backup

import (
	"cmp"
	"context"
	"io"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/internal/backup/convert"
	"github.com/orlop-storage/orlop/core/internal/kube/manifest"
)

// ConvertOptions names files of Kahu's or Velero's objects.
type ConvertOptions struct {
	// Paths are files, folders, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Recursive reads folders within folders.
	Recursive bool
	// Namespace is where Backends expect their Secrets. The default is [controller.DefaultNamespace].
	Namespace string
}

// Conversion is Orlop's objects for those of Kahu or Velero.
type Conversion struct {
	Objects []*unstructured.Unstructured
	// Warnings name what has no counterpart, and what is left to do.
	Warnings []string
	// Problems say which objects could not be converted. The rest of the result holds.
	Problems []error
}

// Convert converts locations, Schedules, Backups and Restores. It needs no cluster.
func Convert(ctx context.Context, options ConvertOptions) (Conversion, error) {
	contents, err := manifest.Files{Paths: options.Paths, Stdin: options.Stdin, Recursive: options.Recursive}.Read()
	if err != nil {
		return Conversion{}, err
	}
	admission, err := ownAdmission(ctx)
	if err != nil {
		return Conversion{}, err
	}
	result, taken := Conversion{Warnings: contents.Notes}, map[[2]string]manifest.Document{}
	for _, converted := range convert.All(contents.Documents, cmp.Or(options.Namespace, controller.DefaultNamespace)) {
		for _, warning := range converted.Warnings {
			result.Warnings = append(result.Warnings, warning.Error())
		}
		if result.Problems = append(result.Problems, converted.Faults...); converted.Object == nil {
			continue
		}
		object, from := &unstructured.Unstructured{}, converted.From
		if object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(converted.Object); err != nil {
			return Conversion{}, err
		}
		var faults []error
		for _, fault := range admission.Admit(ctx, object.DeepCopy()) {
			faults = append(faults, from.Errorf("", "Orlop would refuse the result: %s", fault.Message))
		}
		key := [2]string{object.GetKind(), object.GetName()}
		if first, repeated := taken[key]; repeated && object.GetName() != "" {
			faults = append(faults, from.Errorf("", "the one at %s has that name too; rename one", first.Position()))
		}
		if result.Problems = slices.Concat(result.Problems, faults); len(faults) == 0 {
			taken[key], result.Objects = from, append(result.Objects, object)
		}
	}
	return result, nil
}

func ownAdmission(ctx context.Context) (*manifest.Admission, error) {
	definitions, err := controller.CRDs(ctx, controller.Options{})
	crds := make([]*apiextensionsv1.CustomResourceDefinition, len(definitions))
	for i, definition := range definitions {
		crds[i] = &apiextensionsv1.CustomResourceDefinition{}
		err = cmp.Or(err, runtime.DefaultUnstructuredConverter.FromUnstructured(definition.Object, crds[i]))
	}
	return manifest.NewAdmission(crds, nil), err
}

package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

const (
	// classKey is Velero's: an annotation on a claim, with _<driver> on a Backup, and a label on a class.
	classKey          = "velero.io/csi-volumesnapshot-class"
	defaultAnnotation = "snapshot.storage.kubernetes.io/is-default-class"
)

// Classes is a cluster's VolumeSnapshotClasses.
type Classes []kube.Object

// ListClasses reads the classes. A cluster without the snapshot API has none.
func ListClasses(ctx context.Context, source kube.Source) (Classes, error) {
	var classes Classes
	err := source.List(ctx, classResource, kube.Query{}, func(o kube.Object) error {
		if !o.Terminating() {
			classes = append(classes, o)
		}
		return nil
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return classes, err
}

// Choose returns the class for a claim, or "" if its driver has none.
func (c Classes) Choose(driver string, claim kube.Object, backupAnnotations map[string]string) (string, error) {
	own := slices.DeleteFunc(slices.Clone(c), func(class kube.Object) bool { return class.Text("driver") != driver })
	if asked := cmp.Or(claim.Annotation(classKey), backupAnnotations[classKey+"_"+driver]); asked != "" {
		if !slices.ContainsFunc(own, func(class kube.Object) bool { return class.Name == asked }) {
			return "", fmt.Errorf("the annotation %s asks for the VolumeSnapshotClass %q, "+
				"and the driver %s has none of that name", classKey, asked, driver)
		}
		return asked, nil
	}
	if len(own) == 0 {
		return "", nil
	}
	return slices.MinFunc(own, func(a, b kube.Object) int {
		return cmp.Or(cmp.Compare(preference(a), preference(b)),
			cmp.Compare(a.Meta("creationTimestamp"), b.Meta("creationTimestamp")), cmp.Compare(a.Name, b.Name))
	}).Name, nil
}

func preference(class kube.Object) int {
	switch set := class.Labels(); {
	case set.Has(classKey) && set[classKey] != "false":
		return 0
	case class.Annotation(defaultAnnotation) == "true":
		return 1
	}
	return 2
}

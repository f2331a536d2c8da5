package changes

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/source/workload"
)

// keepRestartAnnotation copies kubectl's restartedAt annotation from live to desired, if Orlop
// or a predecessor manages that field. An apply would otherwise remove it, and so
// restart the pods again. Under any other manager it stays by itself.
func (s Source) keepRestartAnnotation(desired, live *unstructured.Unstructured) error {
	managers := append([]string{s.Instance.FieldManager()}, s.Kind.FormerManagers...)
	path := []string{"spec", "template", "metadata", "annotations", workload.RestartedAt}
	mark, marked, _ := unstructured.NestedString(live.Object, path...)
	_, given, _ := unstructured.NestedString(desired.Object, path...)
	if !marked || given || !apply.FieldSetBy(live, managers, path...) {
		return nil
	}
	return unstructured.SetNestedField(desired.Object, mark, path...)
}

package render

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
)

// childProblems returns the faults of a source's Backends and Shares. Without them a
// source would be Ready while its tenants get no claim.
func childProblems(steps []changes.Step) []*status.Problem {
	var problems []*status.Problem
	for _, step := range steps {
		if step.Action == changes.Prune || step.Action == changes.Release || step.Err != nil {
			continue
		}
		if ready := faultOf(step.Live); ready.Reason != "" {
			problems = append(problems, status.Waitingf(ready.Reason, "%s %s: %s", step.Live.GetKind(),
				step.Live.GetName(), ready.Message))
		}
	}
	return problems
}

// faultOf returns a Backend's or Share's Ready condition if that needs a
// person, and otherwise the zero condition.
func faultOf(object *unstructured.Unstructured) metav1.Condition {
	if object == nil || object.GroupVersionKind().Group != v1alpha1.GroupVersion.Group ||
		object.GetKind() != "Backend" && object.GetKind() != "Share" {
		return metav1.Condition{}
	}
	stored, _ := object.Object["status"].(map[string]any)
	var state v1alpha1.CommonStatus
	if runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &state) != nil {
		return metav1.Condition{}
	}
	if ready := status.Ready(state); ready.Status == metav1.ConditionFalse && status.OwnFault(ready.Reason) {
		return ready
	}
	return metav1.Condition{}
}

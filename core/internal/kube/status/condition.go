package status

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// longestMessage keeps status small whatever a provider or server says.
const longestMessage = 2048

// SetReady records that the object is ready or, given a problem, why it is not.
func SetReady(status *v1alpha1.CommonStatus, generation int64, problem *Problem, readyMessage string) {
	condition := metav1.Condition{
		Type:               v1alpha1.ConditionReady,
		Status:             metav1.ConditionTrue,
		ObservedGeneration: generation,
		Reason:             v1alpha1.ReasonReady,
		Message:            readyMessage,
	}
	if problem != nil {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, problem.Reason,
			Clip(problem.Message)
	}
	status.ObservedGeneration = generation
	meta.SetStatusCondition(&status.Conditions, condition)
}

// Ready returns the Ready condition, which is zero if there is none.
func Ready(status v1alpha1.CommonStatus) metav1.Condition {
	if condition := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

// Paused is the problem of an object that has the pause annotation.
func Paused(object string) *Problem {
	return Waitingf(v1alpha1.ReasonPaused, "%s is paused; remove its annotation %s to resume", object,
		v1alpha1.AnnotationPaused)
}

// Clip shortens a message to a size that suits status.
func Clip(message string) string {
	if len(message) <= longestMessage {
		return message
	}
	return strings.ToValidUTF8(message[:longestMessage], "") + "…"
}

// FirstFew lists the first few of names, and counts the rest.
func FirstFew(names []string, few int) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

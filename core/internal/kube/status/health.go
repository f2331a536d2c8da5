package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// Current returns the Ready condition of an object at a generation. It is Unknown,
// and has no reason, until a host has reported on that generation.
func Current(status v1alpha1.CommonStatus, generation int64) metav1.Condition {
	unknown := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionUnknown}
	switch ready := Ready(status); {
	case ready.Status == "":
		unknown.Message = "no status: no host serves it, or its CRD has no room and Events carry it"
	case ready.ObservedGeneration != 0 && ready.ObservedGeneration < generation:
		unknown.Message = "no host has reported on its latest change"
	default:
		return ready
	}
	return unknown
}

// IsTenantsFault reports whether an object is a tenant's, or made of one, and has a reason that is the
// tenant's to mend. That is no alarm, or any tenant could raise one.
func IsTenantsFault(kind string, object metav1.Object, reason string) bool {
	ofOffer := kind == "Share" && object.GetAnnotations()[v1alpha1.AnnotationOffer] != ""
	needsAdministrator := reason == v1alpha1.ReasonRemovalHeld || reason == v1alpha1.ReasonSelfServiceOff
	return kind == "VolumeOffer" || ofOffer && !needsAdministrator
}

// Due reports whether an object should be Ready now, so that it is an alarm if it is not.
// phase is that of a Backup or a Restore. One that has ended is history, and one that
// runs is due only once it is stuck. A Schedule says if its last Backup failed.
func Due(kind string, phase v1alpha1.Phase, reason string) bool {
	switch kind {
	case "VolumeBackup":
		return false // Its Backup reports its failures.
	case "Backup", "Restore":
		return !phase.Final() && reason != "" && !Routine(reason)
	case "Schedule":
		return reason != v1alpha1.ReasonPaused
	}
	return true
}

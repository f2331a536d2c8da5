package status

import (
	"slices"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// bySeverity lists reasons from the mildest on. Any other is a fault, and more severe than all.
var bySeverity = []string{
	v1alpha1.ReasonReady,
	// Orlop is at work.
	v1alpha1.ReasonBinding,
	v1alpha1.ReasonProgressing,
	v1alpha1.ReasonResizing,
	v1alpha1.ReasonDeleting,
	// It waits for tenants, pods or a person, and nothing is broken.
	v1alpha1.ReasonNamespaceMissing,
	v1alpha1.ReasonNamespaceTerminating,
	v1alpha1.ReasonClaimMissing,
	v1alpha1.ReasonClaimDeleting,
	v1alpha1.ReasonReplacementPending,
	v1alpha1.ReasonWithdrawalPending,
	v1alpha1.ReasonPaused,
	v1alpha1.ReasonRolloutHeld,
	v1alpha1.ReasonRemovalHeld,
	// The fault is a Backend's.
	v1alpha1.ReasonBackendMissing,
	v1alpha1.ReasonBackendNotReady,
}

// Severity orders reasons. Higher is more severe.
func Severity(reason string) int {
	if i := slices.Index(bySeverity, reason); i >= 0 {
		return i
	}
	return len(bySeverity)
}

// Routine reports whether a reason passes by itself, and is not worth an Event.
func Routine(reason string) bool { return Severity(reason) <= Severity(v1alpha1.ReasonDeleting) }

// Waiting reports whether a reason is routine, or is a wait in which nothing is broken.
func Waiting(reason string) bool { return Severity(reason) <= Severity(v1alpha1.ReasonRemovalHeld) }

// OwnFault reports whether a reason is a fault of the object itself, and not of its Backend.
func OwnFault(reason string) bool { return Severity(reason) > Severity(v1alpha1.ReasonBackendNotReady) }

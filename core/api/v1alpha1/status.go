package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionReady is the condition that every kind has.
const ConditionReady = "Ready"

// Reasons that several kinds give. docs/operating.md has the remedy for each.
const (
	ReasonReady       = "Ready"
	ReasonProgressing = "Progressing"
	ReasonPaused      = "Paused"
	ReasonDeleting    = "Deleting"
	ReasonRemovalHeld = "RemovalHeld"
	ReasonRolloutHeld = "RolloutHeld"

	ReasonUnknownProvider = "UnknownProvider"
	ReasonSecretMissing   = "SecretMissing"
	ReasonBackendMissing  = "BackendMissing"
	ReasonBackendNotReady = "BackendNotReady"

	// ReasonConflict means that a name is taken by what is not Orlop's to adopt.
	ReasonConflict = "Conflict"
	// ReasonContested means that another controller keeps undoing Orlop's writes.
	ReasonContested = "Contested"
	// ReasonForbidden means that Orlop's own RBAC rules do not allow a request.
	ReasonForbidden = "Forbidden"
	// ReasonRefused means that the API server will not accept an object.
	ReasonRefused = "Refused"
	// ReasonAPIError is any other failure of a request to the API server.
	ReasonAPIError = "APIError"
)

// CommonStatus is the part of status that every kind has.
type CommonStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions always include Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

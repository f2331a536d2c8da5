package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// FromClaim names a claim that Orlop did not make, and whose data a Share gives to others.
type FromClaim struct {
	// Namespace is the claim's namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
	// Name is the claim's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
	// GracePeriod is how long other namespaces keep their access once the claim is deleted, and so how
	// long its deletion waits. The default is 10m.
	// +optional
	GracePeriod Duration `json:"gracePeriod,omitempty"`
}

// DefaultGracePeriod is the default of [FromClaim.GracePeriod].
const DefaultGracePeriod = 10 * time.Minute

// FirstClaimStatus identifies the claim that a Share with fromClaim shares.
type FirstClaimStatus struct {
	// UID is the claim's UID. A later claim of the same name is not shared.
	UID types.UID `json:"uid"`
	// VolumeName is the name of its PV.
	VolumeName string `json:"volumeName"`
}

const (
	// AnnotationFromClaim is on a Share's PV, and names as NAMESPACE/NAME the claim whose data it leads to.
	AnnotationFromClaim = "orlop.dev/from-claim"
	// FinalizerSharedPrefix begins the finalizer that each Share puts on the claim that it shares.
	FinalizerSharedPrefix = "orlop.dev/shared-"
)

// Reasons that a Share with fromClaim gives about that claim.
const (
	// ReasonClaimMissing means that the claim does not exist, or is not bound yet.
	ReasonClaimMissing = "ClaimMissing"
	// ReasonClaimDeleting lasts for the grace period, and ReasonClaimGone follows it.
	ReasonClaimDeleting = "ClaimDeleting"
	ReasonClaimGone     = "ClaimGone"
	// ReasonClaimNotOwned means that the volume is not the namespace's to share: a Share gave it the
	// claim or, for an offer, the volume was not provisioned for it.
	ReasonClaimNotOwned = "ClaimNotOwned"
)

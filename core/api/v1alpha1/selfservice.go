package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// VolumeOffer lets other namespaces ask for a claim of this one.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Claim",type=string,JSONPath=`.spec.claimName`
// +kubebuilder:printcolumn:name="Users",type=integer,JSONPath=`.status.userCount`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type VolumeOffer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec VolumeOfferSpec `json:"spec"`
	// +optional
	Status VolumeOfferStatus `json:"status,omitzero"`
}

// VolumeOfferSpec names a claim, and who may have it.
type VolumeOfferSpec struct {
	// ClaimName names a claim in the offer's namespace, whose volume was provisioned for it.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ClaimName string `json:"claimName"`
	// Readers may ask for a read-only claim.
	// +nullable
	// +optional
	Readers *Audience `json:"readers,omitempty"`
	// Writers may ask for a read-write claim. If the offered claim is read-only, so is theirs.
	// +nullable
	// +optional
	Writers *Audience `json:"writers,omitempty"`
	// GracePeriod is how long other namespaces keep their access once the claim is deleted, and so how
	// long its deletion waits. The default is 10m.
	// +optional
	GracePeriod Duration `json:"gracePeriod,omitempty"`
}

// VolumeOfferStatus says who has the claim's data.
type VolumeOfferStatus struct {
	CommonStatus `json:",inline"`
	// Share names the Share that Orlop has made of the offer.
	// +optional
	Share string `json:"share,omitempty"`
	// UserCount is the number of namespaces that have a claim on the data.
	// +optional
	UserCount int32 `json:"userCount"`
	// Users lists the first 100 of them, those with a closed claim first.
	// +optional
	Users []OfferUser `json:"users,omitempty"`
}

// OfferUser is a namespace that has a claim on an offer's data.
type OfferUser struct {
	// Namespace is the namespace's name.
	Namespace string `json:"namespace"`
	// Access is read or write.
	Access string `json:"access"`
	// Closed says that new pods are refused the claim. Running pods still have it mounted.
	// +optional
	Closed bool `json:"closed,omitempty"`
}

// VolumeOfferList is a list of VolumeOffers.
//
// +kubebuilder:object:root=true
type VolumeOfferList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []VolumeOffer `json:"items"`
}

// VolumeRequest asks for a claim, which is named after the request. If two in a namespace ask for the
// same volume, the older one is served.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Access",type=string,JSONPath=`.status.access`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type VolumeRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec VolumeRequestSpec `json:"spec"`
	// +optional
	Status VolumeRequestStatus `json:"status,omitzero"`
}

// VolumeRequestSpec names an offer or a Share.
//
// +kubebuilder:validation:XValidation:rule="has(self.offer) != has(self.share)",message="set either offer or share"
type VolumeRequestSpec struct {
	// Offer names a VolumeOffer.
	// +optional
	Offer *OfferReference `json:"offer,omitempty"`
	// Share names a Share that has onRequest.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Share string `json:"share,omitempty"`
}

// OfferReference names a VolumeOffer.
type OfferReference struct {
	// Namespace is the offer's namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
	// Name is the offer's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// VolumeRequestStatus says whether the request was granted.
type VolumeRequestStatus struct {
	CommonStatus `json:",inline"`
	// Access is what the namespace is granted: read or write.
	// +optional
	Access string `json:"access,omitempty"`
}

// VolumeRequestList is a list of VolumeRequests.
//
// +kubebuilder:object:root=true
type VolumeRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []VolumeRequest `json:"items"`
}

const (
	// AnnotationOffer is on the Share of a VolumeOffer, and holds the offer's UID/GENERATION.
	AnnotationOffer = "orlop.dev/offer"
	// AnnotationRequested is on a PV that was made for a VolumeRequest.
	AnnotationRequested = "orlop.dev/requested"
)

// Reasons of self-service.
const (
	// ReasonNotOffered means that the offer or Share does not exist, or does not admit the namespace.
	// One reason covers both, so that a tenant cannot probe for names.
	ReasonNotOffered = "NotOffered"
	// ReasonDuplicate means that an older request in the namespace asks for the same volume.
	ReasonDuplicate = "Duplicate"
	// ReasonSelfServiceOff means that a Share has onRequest, and the host reads no requests.
	ReasonSelfServiceOff = "SelfServiceOff"
)

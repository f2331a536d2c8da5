package v1alpha1

// Conditions that a source has beside Ready.
const (
	// ConditionProgressing is true while a workload of the source rolls out.
	ConditionProgressing = "Progressing"
	// ConditionDegraded is true while something is wrong that waiting will not cure.
	ConditionDegraded = "Degraded"
)

// Reasons that a source gives.
const (
	// ReasonAsExpected is the reason of a Progressing or Degraded condition that is false.
	ReasonAsExpected = "AsExpected"
	// ReasonKindMissing means that the cluster lacks the kind of a rendered object.
	ReasonKindMissing     = "KindMissing"
	ReasonRolloutStalled  = "RolloutStalled"
	ReasonPodsUnavailable = "PodsUnavailable"
)

// MaxRelatedObjects bounds [SourceStatus.RelatedObjects].
const MaxRelatedObjects = 64

// SourceStatus is the status that Orlop gives to a source, an object that a
// provider renders into others. Providers embed it in their source kinds.
type SourceStatus struct {
	CommonStatus `json:",inline"`
	// ObjectCount is the number of objects that are rendered from the source.
	// +optional
	ObjectCount int32 `json:"objectCount,omitempty"`
	// RelatedObjects lists the first 64 of them.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	RelatedObjects []RelatedObject `json:"relatedObjects,omitempty"`
	// Warnings lists the first 10 warnings. They do not affect Ready.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}

// RelatedObject names an object that is rendered from a source.
type RelatedObject struct {
	// Group is empty for the core group.
	// +optional
	Group string `json:"group,omitempty"`
	// Resource is the kind's lower-case plural.
	Resource string `json:"resource"`
	// Namespace is empty for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name"`
}

package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Share is a volume and who gets it: a PV and a PVC for each tenant.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=orlop
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Backend",type=string,JSONPath=`.spec.backend`
// +kubebuilder:printcolumn:name="Grants",type=integer,JSONPath=`.status.grants`
// +kubebuilder:printcolumn:name="Bound",type=integer,JSONPath=`.status.bound`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Share struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ShareSpec `json:"spec"`
	// +optional
	Status ShareStatus `json:"status,omitzero"`
}

// TenantPlaceholder stands for the tenant's name in a Share's names and labels.
const TenantPlaceholder = "{tenant}"

// ShareSpec describes a volume and its audience.
//
// +kubebuilder:validation:XValidation:rule="has(self.fromClaim) || has(self.backend)",fieldPath=".backend",reason="FieldValueRequired",message="set backend and capacity, or fromClaim"
// +kubebuilder:validation:XValidation:rule="has(self.fromClaim) || has(self.capacity)",fieldPath=".capacity",reason="FieldValueRequired",message="set backend and capacity, or fromClaim"
// +kubebuilder:validation:XValidation:rule="!has(self.fromClaim) || !(has(self.backend) || has(self.capacity) || has(self.perTenant) && self.perTenant)",fieldPath=".fromClaim",reason="FieldValueForbidden",message="the claim is the volume, so leave out backend, capacity and perTenant"
// +kubebuilder:validation:XValidation:rule="!has(self.fromClaim) || !has(self.deletionPolicy) || self.deletionPolicy != 'Delete'",fieldPath=".deletionPolicy",reason="FieldValueForbidden",message="the data of fromClaim is its owner's, and Orlop never deletes it"
// +kubebuilder:validation:XValidation:rule="has(self.fromClaim) == has(oldSelf.fromClaim) && (!has(self.fromClaim) || self.fromClaim.__namespace__ == oldSelf.fromClaim.__namespace__ && self.fromClaim.name == oldSelf.fromClaim.name)",fieldPath=".fromClaim",reason="FieldValueForbidden",message="a Share keeps to the claim that it was made for; make another Share"
type ShareSpec struct {
	// Backend names the Backend that holds the volume. It and capacity are required without fromClaim.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Backend string `json:"backend,omitempty"`
	// Capacity is the size that PVs and PVCs state. Where volumes have a size, raising it
	// grows them, and lowering it is refused.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self > 0 : size(self) <= 64 && !self.matches('[eE][-+]?[0-9]{3}') && quantity(self).isGreaterThan(quantity('0')) && !quantity(self).isGreaterThan(quantity('8Ei'))",message="capacity must be above zero and at most 8Ei"
	// +optional
	Capacity resource.Quantity `json:"capacity,omitzero"`
	// FromClaim shares a claim that exists, in place of a volume of a Backend.
	// +optional
	FromClaim *FromClaim `json:"fromClaim,omitempty"`
	// Parameters holds settings that the provider defines. Unknown keys are refused.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`
	// PerTenant gives each tenant a volume of its own, in place of one for all.
	// +optional
	PerTenant bool `json:"perTenant,omitempty"`
	// VolumeKey is the name that providers get for the Share, and that default PV
	// names are made from. The default is the Share's name. To rename a Share, set
	// this and claimName to the old name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	VolumeKey string `json:"volumeKey,omitempty"`

	// Readers get a read-only claim.
	// +optional
	Readers *Audience `json:"readers,omitempty"`
	// Writers get a read-write claim. A writer need not be a reader too.
	// +optional
	Writers *Audience `json:"writers,omitempty"`
	// OnRequest gives a reader or writer a claim only if it makes a VolumeRequest. The claim is named
	// after the request. It needs the controller self-service.
	// +optional
	OnRequest bool `json:"onRequest,omitempty"`
	// TenantKind makes the objects of a cluster-scoped kind the tenants, in place
	// of namespaces. Each owns its PV, and its PVC in the namespace of its name.
	// +optional
	TenantKind *TenantKind `json:"tenantKind,omitempty"`

	// ClaimName is the PVC's name, by default the Share's. It may hold {tenant}.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]|\{tenant\})(([-a-z0-9.]|\{tenant\})*([a-z0-9]|\{tenant\}))?$`
	// +optional
	ClaimName string `json:"claimName,omitempty"`
	// VolumeName is the PV's name, and must hold {tenant}. The default ends in a
	// hash, so that it never collides.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9.]*)?\{tenant\}([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	VolumeName string `json:"volumeName,omitempty"`
	// ClaimLabels are put on each PVC. Values may hold {tenant}.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	ClaimLabels map[string]string `json:"claimLabels,omitempty"`
	// VolumeLabels are put on each PV. Values may hold {tenant}.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	VolumeLabels map[string]string `json:"volumeLabels,omitempty"`
	// Adopt takes over what a predecessor made under the same names: PVs and PVCs even if they lead to
	// other data, and tenants' volumes that have no mark. Without it, Orlop adopts only a PV and PVC
	// that already match the Share.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// Revocation says what happens to pods that use a withdrawn claim. The default is Wait.
	// +optional
	Revocation PodPolicy `json:"revocation,omitempty"`
	// Demotion says what happens to pods whose access is reduced: from write to read,
	// to a narrower folder, or to other data. The default is Wait.
	// +optional
	Demotion PodPolicy `json:"demotion,omitempty"`
	// DeletionPolicy says what happens to the data when a user deletes the Share.
	// The default is Retain.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// DeletionDelay is how long the data outlasts a Share whose deletionPolicy is
	// Delete. Any Share that leads to the volume meanwhile cancels the deletion.
	// +optional
	DeletionDelay Duration `json:"deletionDelay,omitempty"`
}

// Audience is the tenants that are named, and those that the selector matches.
type Audience struct {
	// Namespaces lists tenants by name. One that does not exist yet is served
	// when it appears.
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`
	// Selector matches tenants by label. {} matches all.
	// +optional
	Selector *Selector `json:"selector,omitempty"`
	// Temporary lists tenants by name, each until a time.
	// +kubebuilder:validation:MaxItems=1024
	// +optional
	Temporary []TemporaryGrant `json:"temporary,omitempty"`
}

// TemporaryGrant names a tenant until a time.
type TemporaryGrant struct {
	// Namespace is the tenant's name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
	// Until is when the grant ends, such as 2027-01-15T00:00:00Z.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	Until metav1.Time `json:"until"`
}

// Selector is a Kubernetes label selector, with the checks that a schema can make.
//
// +structType=atomic
type Selector struct {
	// MatchLabels must all be among the tenant's labels.
	// +optional
	MatchLabels map[string]string `json:"matchLabels,omitempty"`
	// MatchExpressions must all hold.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	MatchExpressions []Requirement `json:"matchExpressions,omitempty"`
}

// Requirement is one expression of a Selector.
//
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="In and NotIn need values; Exists and DoesNotExist take none"
type Requirement struct {
	// Key is the label's name.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
	// Operator relates the label to the values.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`
	// Values lists the values for In and NotIn.
	// +optional
	Values []string `json:"values,omitempty"`
}

// TenantKind names a cluster-scoped kind.
type TenantKind struct {
	// APIVersion is the kind's group and version.
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+$`
	APIVersion string `json:"apiVersion"`
	// Kind is the kind's name.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
}

// PodPolicy says what happens to pods that hold access which they have lost.
//
// +kubebuilder:validation:Enum=Wait;DeletePods
type PodPolicy string

// The pod policies.
const (
	PodPolicyWait   PodPolicy = "Wait"
	PodPolicyDelete PodPolicy = "DeletePods"
)

// DeletionPolicy says what happens to data when its object is deleted.
//
// +kubebuilder:validation:Enum=Retain;Delete
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyRetain DeletionPolicy = "Retain"
	DeletionPolicyDelete DeletionPolicy = "Delete"
)

// Reasons that a Share gives.
const (
	ReasonBinding              = "Binding"
	ReasonWithdrawalPending    = "WithdrawalPending"
	ReasonReplacementPending   = "ReplacementPending"
	ReasonNamespaceMissing     = "NamespaceMissing"
	ReasonNamespaceTerminating = "NamespaceTerminating"
	ReasonTenantKindMissing    = "TenantKindMissing"
	// ReasonVolumeShared means that the existing claims of two tenants point at the same per-tenant volume.
	ReasonVolumeShared = "VolumeShared"
	// ReasonQuotaExceeded means that a ResourceQuota has no room for a claim.
	ReasonQuotaExceeded = "QuotaExceeded"
	// ReasonResizing and ReasonResizeFailed are about a claim that the CSI driver is to grow.
	ReasonResizing     = "Resizing"
	ReasonResizeFailed = "ResizeFailed"
	// ReasonPlanUnsteady means that a provider's plan changes while its inputs do not.
	ReasonPlanUnsteady = "PlanUnsteady"
)

// ConditionAccessEnforced says whether the API server refuses new pods a claim that
// a Share has closed. It has no bearing on Ready.
const ConditionAccessEnforced = "AccessEnforced"

// The reasons of [ConditionAccessEnforced].
const (
	ReasonPolicyInForce    = "PolicyInForce"
	ReasonPolicyMissing    = "PolicyMissing"
	ReasonPolicyNotInForce = "PolicyNotInForce"
)

// ShareStatus counts a Share's grants, and explains those that are not settled.
type ShareStatus struct {
	CommonStatus `json:",inline"`
	// Grants is the number of tenants that are to have a claim.
	// +optional
	Grants int32 `json:"grants"`
	// Bound is the number of those whose claim is bound.
	// +optional
	Bound int32 `json:"bound"`
	// Unsettled lists the first 20 tenants whose claim is not as it should be.
	// +optional
	Unsettled []UnsettledGrant `json:"unsettled,omitempty"`
	// BackendID is the id of the backend that the Share first used. A PV that is on another says so in
	// an annotation.
	// +optional
	BackendID string `json:"backendID,omitempty"`
	// FirstClaim identifies the claim that a Share with fromClaim shares.
	// +optional
	FirstClaim *FirstClaimStatus `json:"firstClaim,omitempty"`
	// Warnings name the first 10 settings that have no effect, or may keep pods from mounting.
	// +optional
	Warnings []string `json:"warnings,omitempty"`
	// Accepted records how wide the Share's audience is. An edit that opens it much wider is held for approval.
	// +optional
	Accepted *AcceptedReach `json:"accepted,omitempty"`
	// History records the deleted Shares that used the same volumes. It decides which volumes this
	// Share may delete.
	// +optional
	History VolumeHistory `json:"history,omitzero"`
	// Volumes remembers up to 2,000 block volumes, since a volume outlasts the PV that recorded these facts.
	// +optional
	Volumes []KnownVolume `json:"volumes,omitempty"`
}

// KnownVolume is a block volume that a PV of the Share has used.
type KnownVolume struct {
	// Name is the name that the provider gives the volume.
	Name string `json:"name"`
	// BackendID is the id of the backend that has it.
	BackendID string `json:"backendID"`
	// ID is the backend's own id for it, by which it is found if it is renamed there.
	// +optional
	ID string `json:"id,omitempty"`
	// Block says that it is a raw device, and must not be formatted.
	// +optional
	Block bool `json:"block,omitempty"`
	// FSType is its file system.
	// +optional
	FSType string `json:"fsType,omitempty"`
}

// AcceptedReach is how wide a Share's audience was when it was created, or last edited or approved.
type AcceptedReach struct {
	// Readers is All if the readers' selector matches every tenant, AllBut if it only excludes some,
	// and otherwise empty.
	// +optional
	Readers SelectorReach `json:"readers,omitempty"`
	// Writers is the same for the writers' selector.
	// +optional
	Writers SelectorReach `json:"writers,omitempty"`
	// TenantKind is the kind that the selectors choose from, unless that is Namespace.
	// +optional
	TenantKind string `json:"tenantKind,omitempty"`
	// PerTenant says that tenants have been given volumes of their own.
	// +optional
	PerTenant bool `json:"perTenant,omitempty"`
}

// SelectorReach is All for a selector that matches every tenant, AllBut for one that
// only leaves some out, and empty for one that asks for a label.
type SelectorReach string

// The values of [SelectorReach].
const (
	SelectorReachAllBut SelectorReach = "AllBut"
	SelectorReachAll    SelectorReach = "All"
)

// UnsettledGrant explains one tenant's claim.
type UnsettledGrant struct {
	// Tenant is the tenant's name.
	Tenant string `json:"tenant"`
	// Reason is as in a condition.
	Reason string `json:"reason"`
	// Message gives the cause and the remedy.
	Message string `json:"message"`
	// Pods lists the first 10 pods that still hold the claim.
	// +optional
	Pods []string `json:"pods,omitempty"`
}

// ShareList is a list of Shares.
//
// +kubebuilder:object:root=true
type ShareList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Share `json:"items"`
}

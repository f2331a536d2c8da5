package v1alpha1

// Labels and annotations that users set.
const (
	// AnnotationPaused stops Orlop's writes to an object and, on an owner, to all
	// that it owns. Any value but "false" pauses.
	AnnotationPaused = "orlop.dev/paused"
	// AnnotationApproved approves the hold whose id it has. `orlop approve` sets it.
	AnnotationApproved = "orlop.dev/approved"
	// AnnotationRecheck has a Backend checked at once whenever its value changes.
	AnnotationRecheck = "orlop.dev/recheck"
	// LabelInstance gives an object to the Orlop instance of that name. Objects
	// without it belong to the default instance.
	LabelInstance = "orlop.dev/instance"
)

// Labels and annotations that Orlop sets on the objects that it manages.
const (
	// LabelManagedBy holds the instance's name, or "orlop" for the default one.
	LabelManagedBy = "orlop.dev/managed-by"
	// LabelOwner holds a hash of AnnotationOwner, which may not fit in a label.
	LabelOwner = "orlop.dev/owner"
	// AnnotationOwner names the owner: Kind.group/name, or Kind.group/namespace/name.
	AnnotationOwner = "orlop.dev/owned-by"
	// LabelHash is a hash of the desired state. An annotation would raise a
	// Deployment's generation.
	LabelHash = "orlop.dev/hash"
)

// Labels that Orlop sets on rendered objects.
const (
	// LabelTie says what the source's deletion means for the object: see
	// TieReference and TieRelease. Without it the object is deleted.
	LabelTie = "orlop.dev/tie"
	// TieReference says that the object had an owner reference to the source. It is deleted with the
	// source, unless that reference was removed.
	TieReference = "reference"
	// TieRelease says that what was made from the object, such as a Share's claims, stays when the
	// source is deleted.
	TieRelease = "release"

	// LabelTemplate is a hash of the pod template that was last rendered, and
	// LabelRenderer one of the code that rendered it. Together they tell a user's
	// edit from an upgrade.
	LabelTemplate = "orlop.dev/template"
	LabelRenderer = "orlop.dev/renderer"
	// LabelRolloutHeld says that this template waits for approval.
	LabelRolloutHeld = "orlop.dev/rollout-held"
)

// Labels and annotations that Orlop sets on a Share's PVs.
const (
	// AnnotationTenant names the tenant that the PV is for.
	AnnotationTenant = "orlop.dev/tenant"
	// AnnotationBackend names the Backend that the volume is on.
	AnnotationBackend = "orlop.dev/backend"
	// AnnotationVolume is the volume's name at the backend.
	AnnotationVolume = "orlop.dev/volume"
	// AnnotationPath is the folder of the volume that the claim is limited to.
	AnnotationPath = "orlop.dev/path"
	// AnnotationBackendID is the backend's own id, if it differs from the Share's status.backendID.
	AnnotationBackendID = "orlop.dev/backend-id"
	// AnnotationHandleSuffix makes the volume handle of a replacement PV differ from that of the PV it replaced.
	AnnotationHandleSuffix = "orlop.dev/handle-suffix"
	// AnnotationVolumeID and AnnotationVolumeContext are what the backend said of a
	// volume whose id it assigns.
	AnnotationVolumeID      = "orlop.dev/volume-id"
	AnnotationVolumeContext = "orlop.dev/volume-context"
	// AnnotationSizedFor is the capacity that the volume was last made or grown for.
	// The PV's own may be rounded up. It is absent where volumes have no size.
	AnnotationSizedFor = "orlop.dev/sized-for"
	// LabelClosed says that new pods are refused the PV's claim, and why: withdrawn,
	// demoted, narrowed, moved or replaced.
	LabelClosed = "orlop.dev/closed"
	// AnnotationClosure records, as JSON, what the claim of a closed PV requested,
	// and which pods held it then.
	AnnotationClosure = "orlop.dev/closure"
)

// AnnotationNudges counts the times that Orlop has touched a PVC to have the
// binder look at it again.
const AnnotationNudges = "orlop.dev/nudges"

// The finalizer and annotations that Orlop sets on owners, such as Shares and sources.
const (
	// Finalizer keeps an owner until Orlop has cleaned up after it.
	Finalizer = "orlop.dev/cleanup"
	// AnnotationHeld describes, as a JSON [Hold], what waits for approval. It is
	// not in status because a source's CRD may have no room there.
	AnnotationHeld = "orlop.dev/held"
	// AnnotationAdmitted records an approved set of removals, so that the
	// approval outlasts a restart.
	AnnotationAdmitted = "orlop.dev/admitted"
	// AnnotationReleaseClaims makes deleting a Share take Orlop's marks off its
	// PVs and PVCs, where it would otherwise remove them.
	AnnotationReleaseClaims = "orlop.dev/release-claims"
	// AnnotationKeepClaims stops a rendered Share's withdrawals while its
	// source's removals are held. It names the source.
	AnnotationKeepClaims = "orlop.dev/keep-claims"
	// AnnotationLinks lists the objects that a source shares or links. They have no
	// marks by which to find them.
	AnnotationLinks = "orlop.dev/links"
)

// Hold is a set of changes that waits for `orlop approve`.
type Hold struct {
	// ID identifies the exact set.
	ID string `json:"id"`
	// Reason is RemovalHeld or RolloutHeld.
	Reason string `json:"reason"`
	// Count is the number of changes in the set.
	Count int `json:"count"`
	// Summary says what is held.
	Summary string `json:"summary"`
	// Always says that this kind of change is held however few objects it concerns.
	Always bool `json:"always,omitempty"`
}

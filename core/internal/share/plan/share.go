package plan

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/pv"
	"github.com/orlop-storage/orlop/core/provider"
)

// Share is a Share and what is known of its Backend: all that its grants have in common.
type Share struct {
	*Terms
	// Backend has no credentials.
	Backend provider.Backend
	// BackendID is the backend's own id, if it has ever answered. FirstBackendID is
	// that of the backend which the Share began on; see [Share.BackendIDOf].
	BackendID, FirstBackendID string

	// Unplannable says why the provider cannot be asked, and Unreachable why the
	// backend cannot. Unchecked says that it is too early to tell the latter.
	Unplannable, Unreachable error
	Unchecked                bool
	// MountFaults say which PVs no pod could use.
	MountFaults provider.MountFaults
	// Successors take over this Share's claims. They are set only while it is being deleted.
	Successors []*Terms
}

// BackendIDOf returns the id of the backend that one of the Share's PVs is on. A PV
// records the id only if it differs from FirstBackendID, so that an upgrade rewrites no PV.
func (s *Share) BackendIDOf(volume *corev1.PersistentVolume) string {
	return cmp.Or(volume.Annotations[v1alpha1.AnnotationBackendID], s.FirstBackendID)
}

// backendInDoubt says why BackendID may be out of date.
func (s *Share) backendInDoubt() error {
	if s.Unchecked {
		return ErrNotKnown
	}
	return s.Unreachable
}

// Request returns a question as the provider gets it.
func (s *Share) Request(tenant string, question Question) provider.PlanVolumeRequest {
	request := provider.PlanVolumeRequest{
		Backend: s.Backend, Share: s.ForProvider(), Tenant: tenant, ReadOnly: question.Access == Read,
		PersistentVolume: s.VolumeName(tenant), VolumeID: question.VolumeID, HandleSuffix: question.HandleSuffix,
		VolumeContext: question.VolumeContext,
	}
	if current := question.Current; current != nil && pv.HasMount(current) {
		request.Current = new(MountOf(current))
		request.HandleSuffix = current.Annotations[v1alpha1.AnnotationHandleSuffix]
	}
	return request
}

// Probe returns a request that finds a tenant's volume, whether or not it has a grant.
// With [AnyTenant], it serves to check the parameters and to find the Share's volume.
func (s *Share) Probe(tenant string) provider.PlanVolumeRequest {
	if s.Share.Spec.Writers == nil && s.Share.Spec.Readers != nil {
		return s.Request(tenant, Question{Access: Read})
	}
	return s.Request(tenant, Question{Access: Write})
}

// ForProvider returns the Share as providers get it.
func (t *Terms) ForProvider() provider.Share {
	described := provider.Share{
		Name:          t.VolumeKey(),
		Instance:      string(t.Instance),
		PerTenant:     t.Share.Spec.PerTenant,
		CapacityBytes: new(t.Share.Spec.Capacity.DeepCopy()).Value(),
	}
	if parameters := t.Share.Spec.Parameters; parameters != nil {
		described.Parameters = parameters.Raw
	}
	return described
}

// VolumeFor returns a planned volume as EnsureVolumes and DeleteVolume take it.
func (t *Terms) VolumeFor(tenant, name string) provider.Volume {
	volume := provider.Volume{
		Name: name, Share: t.ForProvider(), ShareUID: string(t.Share.UID), Adopt: t.Share.Spec.Adopt,
	}
	if t.Share.Spec.PerTenant {
		volume.Tenant = tenant
	}
	return volume
}

// CountsAsLoss reports whether the Share withdraws a PV, and the brake must count that.
// tenant is the PV's tenant, or nil if that is absent.
func (t *Terms) CountsAsLoss(volume *corev1.PersistentVolume, tenant *Tenant) bool {
	name := TenantOf(volume)
	if isGoing(volume) || t.Rule(name, tenant).AtMost != None || t.bypassesBrake(volume) {
		return false
	}
	if t.TenantsErr != nil || tenant != nil && !tenant.Deleting {
		return true
	}
	// A deleted tenant's PV is not counted. But after a change of tenantKind, the tenant only seems deleted.
	madeFor := NamespaceKind().GroupKind()
	if owner := metav1.GetControllerOfNoCopy(volume); owner != nil {
		madeFor = schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	}
	return madeFor != t.TenantKind().GroupKind()
}

// isGoing reports whether a PV is terminating or withdrawn. One that is closed for another
// cause does not count, since a new PV replaces it.
func isGoing(volume *corev1.PersistentVolume) bool {
	return volume.DeletionTimestamp != nil || CauseOf(volume) == Withdrawn
}

// awaitsBrake reports whether a PV's move to other data has yet to pass the brake.
func awaitsBrake(volume *corev1.PersistentVolume) bool {
	return CauseOf(volume) != Withdrawn && CauseOf(volume) != Moved
}

// Removal returns what the brake must see of the Share's PVs, so that it sees a mass
// removal whole. moves reports whether a tenant's claim would lead to other data.
func (t *Terms) Removal(
	volumes []*corev1.PersistentVolume, tenantOf func(name string) *Tenant, moves func(tenant string) bool,
) brake.Removal {
	removal := brake.Removal{Owner: t.Share, Noun: "claims"}
	for _, volume := range volumes {
		name := TenantOf(volume)
		if t.CountsAsLoss(volume, tenantOf(name)) || moves != nil && moves(name) && awaitsBrake(volume) {
			removal.Losses = append(removal.Losses, brake.Loss{UID: volume.UID, Name: name + "/" + t.ClaimName(name)})
		}
		if !isGoing(volume) {
			removal.Total++
		}
	}
	return removal
}

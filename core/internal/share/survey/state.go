package survey

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// state is the site as it would be after the steps that have been planned so far.
type state struct {
	Site
	result Result
	now    time.Time

	backends   map[string]*v1alpha1.Backend
	backendIDs map[string]string
	shares     map[string]*Share
	kinds      map[schema.GroupVersionKind]tenantKind
	volumes    map[string]*corev1.PersistentVolume
	claims     map[types.NamespacedName]*corev1.PersistentVolumeClaim

	// These indexes hold names. They are never pruned, so a name may be of an object that has gone.
	tenantsOf           plan.Index[string, string]
	volumesOf, claimsOf plan.Index[plan.Key, string]
	users               plan.Index[string, string]
	partners            plan.Index[types.NamespacedName, string]

	// offers and requests are nil until they have been read. Requests are by what they ask for.
	offers                 map[types.NamespacedName]*v1alpha1.VolumeOffer
	requests               map[apply.Owner][]*v1alpha1.VolumeRequest
	offersErr, requestsErr error
	// mounters is nil until it has been read.
	mounters *[]plan.Mounter
	// perTenant has each tenant's grants of per-tenant Shares.
	perTenant map[string][]*Grant
	// holders has the tenant, or "" for a shared volume, that each volume was ordered for.
	holders map[plan.VolumeID]string
	// existing holds the volumes that Shares' PVs led to at the start.
	existing sets.Set[plan.VolumeID]
	// heldByPods holds the names of the PVs and claims that go only once pods have stopped.
	heldByPods sets.Set[types.NamespacedName]
}

func newState(site Site, now time.Time) *state {
	return &state{
		Site: site, now: now, result: Result{Claims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{}},
		shares: map[string]*Share{}, kinds: map[schema.GroupVersionKind]tenantKind{},
		backends: map[string]*v1alpha1.Backend{}, backendIDs: map[string]string{},
		volumes:   map[string]*corev1.PersistentVolume{},
		claims:    map[types.NamespacedName]*corev1.PersistentVolumeClaim{},
		tenantsOf: plan.Index[string, string]{}, users: plan.Index[string, string]{},
		volumesOf: plan.Index[plan.Key, string]{}, claimsOf: plan.Index[plan.Key, string]{},
		perTenant: map[string][]*Grant{},
		holders:   map[plan.VolumeID]string{}, existing: sets.New[plan.VolumeID](),
		heldByPods: sets.New[types.NamespacedName](), partners: plan.Index[types.NamespacedName, string]{},
	}
}

func (s *state) putVolume(name string, volume *corev1.PersistentVolume) {
	if s.volumes[name] = volume; volume == nil {
		return
	}
	if key, ours := plan.KeyOf(s.Instance, volume); ours {
		s.tenantsOf.Add(key.Share, key.Tenant)
		s.volumesOf.Add(key, name)
		s.partners.Add(plan.PartnerOf(volume), name)
	}
	for _, mentioned := range plan.PossibleVolumes(volume) {
		s.users.Add(mentioned, name)
	}
}

func (s *state) putClaim(name types.NamespacedName, claim *corev1.PersistentVolumeClaim) {
	if s.claims[name] = claim; claim == nil {
		return
	}
	if key, ours := plan.KeyOf(s.Instance, claim); ours {
		s.tenantsOf.Add(key.Share, key.Tenant)
		s.claimsOf.Add(key, name.Name)
		s.partners.Add(plan.PartnerOf(claim), name.String())
	}
}

// volumesNamed returns the PVs that still exist, sorted by name.
func (s *state) volumesNamed(names iter.Seq[string]) (volumes []*corev1.PersistentVolume) {
	for _, name := range slices.Sorted(names) {
		if volume := s.volumes[name]; volume != nil {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

// volumesOfGrant leaves out a PV that has been released, or has passed to another grant.
func (s *state) volumesOfGrant(share, tenant string) []*corev1.PersistentVolume {
	key := plan.Key{Share: share, Tenant: tenant}
	return slices.DeleteFunc(s.volumesNamed(maps.Keys(s.volumesOf[key])), func(volume *corev1.PersistentVolume) bool {
		marked, ours := plan.KeyOf(s.Instance, volume)
		return !ours || marked != key
	})
}

func (s *state) volumesOfShare(share string) (volumes []*corev1.PersistentVolume) {
	for tenant := range s.tenantsOf[share] {
		volumes = append(volumes, s.volumesOfGrant(share, tenant)...)
	}
	return volumes
}

// simulate applies a grant's steps to the state. It reports whether that may unblock other grants.
func (s *state) simulate(ctx context.Context, grant *Grant) (progress bool, err error) {
	share, key := grant.Share, plan.Key{Share: grant.Share.Object.Name, Tenant: grant.Tenant}
	namespaces, err := s.directory(ctx, plan.NamespaceKind())
	if err != nil {
		return false, err
	}
	facts := &plan.Facts{
		Name: key.Tenant, Tenant: share.Tenant(key.Tenant), Namespace: namespaces.Tenant(key.Tenant),
		Memory:  grant.End.Memory,
		Volumes: map[string]*corev1.PersistentVolume{}, Claims: map[string]*corev1.PersistentVolumeClaim{},
	}
	for name := range s.volumesOf[key] {
		facts.Volumes[name] = s.volumes[name]
	}
	for name := range s.claimsOf[key] {
		facts.Claims[name] = s.claims[types.NamespacedName{Namespace: key.Tenant, Name: name}]
	}
	forecast, err := plan.Simulate(ctx, share.Share, facts, reader{s, grant}, s.now)
	if err != nil {
		return false, err
	}
	for name, volume := range facts.Volumes {
		s.putVolume(name, volume)
	}
	for name, claim := range facts.Claims {
		s.putClaim(types.NamespacedName{Namespace: key.Tenant, Name: name}, claim)
	}
	// A volume is made once, and not at all if it has a claim on it.
	forecast.Steps = slices.DeleteFunc(forecast.Steps, func(step plan.Step) bool {
		if step.Object() != nil || step.Action == plan.GrowVolume {
			return false
		}
		id := plan.VolumeID{BackendID: share.backend(), Volume: step.Volume.Name}
		_, known := s.holders[id]
		s.holders[id] = step.Volume.Tenant
		deletion, _ := plan.PendingDeletionOf(slices.Collect(maps.Values(s.backends)), id)
		if deletion != nil && !known {
			share.Rescued = append(share.Rescued, id.Volume)
			return true
		}
		return known || s.existing.Has(id) || step.Action == plan.CheckVolume
	})
	s.passOnWaits(forecast.Steps)
	progress = !grant.simulated || len(forecast.Steps) > 0
	if !grant.simulated {
		grant.Waits, grant.simulated = forecast.Waits, true
	}
	grant.End, grant.Steps = forecast.End, append(grant.Steps, forecast.Steps...)
	return progress, nil
}

// passOnWaits sets AfterPods on steps that need a name which another grant frees only once its pods have stopped.
func (s *state) passOnWaits(steps []plan.Step) {
	nameOf := func(step plan.Step) types.NamespacedName { return client.ObjectKeyFromObject(step.Object()) }
	inherits := slices.ContainsFunc(steps, func(step plan.Step) bool {
		return step.Action == plan.Create && s.heldByPods.Has(nameOf(step))
	})
	waits := inherits || slices.ContainsFunc(steps, func(step plan.Step) bool { return step.AfterPods })
	for i, step := range steps {
		if inherits && (step.Action == plan.Create || step.Cause == plan.Replaced || i > 0 && steps[i-1].AfterPods) {
			steps[i].AfterPods = true
		}
		if step.Action == plan.Delete && waits {
			s.heldByPods.Insert(nameOf(step))
		}
	}
}

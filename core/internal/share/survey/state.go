package survey

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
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

	// These hold names, some of objects that have gone since.
	tenantsOf           plan.Index[string, string]
	volumesOf, claimsOf plan.Index[plan.Key, string]
	users               plan.Index[string, string]
	partners            plan.Index[types.NamespacedName, string]

	// requests are by what they ask for, and nil until they have been read.
	requests    map[apply.Owner][]*v1alpha1.VolumeRequest
	requestsErr error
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

func (s *state) usersOf(mentioned string) (users []*corev1.PersistentVolume) {
	for _, name := range slices.Sorted(maps.Keys(s.users[mentioned])) {
		if volume := s.volumes[name]; volume != nil && slices.Contains(plan.PossibleVolumes(volume), mentioned) {
			users = append(users, volume)
		}
	}
	return users
}

// foresee takes a grant as far as it goes, and reports whether others may get further for it.
func (s *state) foresee(ctx context.Context, grant *Grant) (progress bool, err error) {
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
		if deletion, _ := plan.PendingDeletionOf(slices.Collect(maps.Values(s.backends)),
			id); deletion != nil && !known {
			share.Rescued = append(share.Rescued, id.Volume)
			return true
		}
		return known || s.existing.Has(id) || step.Action == plan.CheckVolume
	})
	s.passOnWaits(forecast.Steps)
	progress = !grant.looked || len(forecast.Steps) > 0
	if !grant.looked {
		grant.Now, grant.Waits, grant.looked = forecast.Now, forecast.Waits, true
	}
	grant.End, grant.Steps = forecast.End, append(grant.Steps, forecast.Steps...)
	return progress, nil
}

// passOnWaits marks the steps of a grant that takes a name which another frees only once pods have stopped.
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

// reader is the [plan.Reader] of one grant.
type reader struct {
	*state
	grant *Grant
}

func (r reader) Volume(_ context.Context, name string) (*corev1.PersistentVolume, error) {
	return r.volumes[name], nil
}

func (r reader) Claim(_ context.Context, name string) (*corev1.PersistentVolumeClaim, error) {
	return r.claims[types.NamespacedName{Namespace: r.grant.Tenant, Name: name}], nil
}

func (r reader) PairMembers(_ context.Context, partner types.NamespacedName) (halves []plan.PairMember, _ error) {
	for _, name := range slices.Sorted(maps.Keys(r.partners[partner])) {
		var object client.Object
		namespace, claimName, _ := strings.Cut(name, "/")
		if claim := r.claims[types.NamespacedName{Namespace: namespace, Name: claimName}]; claim != nil {
			object = claim
		} else if volume := r.volumes[name]; volume != nil {
			object = volume
		} else {
			continue
		}
		if key, ours := plan.KeyOf(r.Instance, object); ours && r.shares[key.Share] != nil &&
			plan.PartnerOf(object) == partner {
			halves = append(halves, plan.PairMember{Object: object, Owner: r.shares[key.Share].Terms})
		}
	}
	return halves, nil
}

func (r reader) Pods(ctx context.Context) ([]plan.Pod, error) {
	return Pods(ctx, r.Cluster, r.grant.Tenant)
}

// Quotas finds none without the right to, as the controller does.
func (r reader) Quotas(ctx context.Context) (quotas []corev1.ResourceQuota, err error) {
	found, err := list[*corev1.ResourceQuota](ctx, r.Cluster, &corev1.ResourceQuotaList{},
		client.InNamespace(r.grant.Tenant))
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	for _, quota := range found {
		quotas = append(quotas, *quota)
	}
	return quotas, err
}

func (r reader) Users(_ context.Context, volume string) ([]*corev1.PersistentVolume, error) {
	return r.usersOf(volume), nil
}

func (r reader) Siblings(volume string) (siblings plan.Siblings) {
	own := r.grant.Share
	if holder := r.holders[plan.VolumeID{BackendID: own.backend(), Volume: volume}]; holder != r.grant.Tenant {
		siblings.Holder = holder
	}
	for _, other := range r.perTenant[r.grant.Tenant] {
		if other != r.grant && (other.Share.BackendID != "" || other.Share.backend() == own.backend()) {
			siblings.Grants = append(siblings.Grants, plan.Sibling{
				GrantStatus: other.End.GrantStatus, Share: other.Share.Object.Name, BackendID: other.Share.backend(),
			})
		}
	}
	return siblings
}

func (r reader) Plan(ctx context.Context, request provider.PlanVolumeRequest) plan.Answer {
	return r.grant.Share.ask(ctx, request)
}

// OrderResult refuses a second tenant a volume, as the backend's mark does.
func (r reader) OrderResult(volume provider.Volume) plan.OrderResult {
	holder := r.holders[plan.VolumeID{BackendID: r.grant.Share.backend(), Volume: volume.Name}]
	if holder != "" && volume.Tenant != "" && holder != volume.Tenant {
		return plan.OrderResult{Err: plan.ErrHeldBy(holder)}
	}
	return plan.OrderResult{Err: plan.ErrNotKnown}
}

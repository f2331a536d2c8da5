// Package survey reads a whole cluster once, and simulates the Share planner's steps
// on it. It is behind every command that says what Shares lead to, and why.
package survey

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// Site says what to survey. Nothing in it is changed.
type Site struct {
	Cluster   Cluster
	Instance  apply.Instance
	Limits    brake.Limits
	Providers *catalog.Catalog

	// Wanted, if set, narrows the survey to some Shares and what those may depend on.
	Wanted func(share string) bool
	// Tenant, if set, gets a [Grant] in every Share, and narrows the survey to what those depend on.
	Tenant string
}

// Result is what a survey found.
type Result struct {
	// Shares are those that the instance serves, by name.
	Shares []*Share
	// Volumes and Claims are all that there are now.
	Volumes []*corev1.PersistentVolume
	Claims  map[types.NamespacedName]*corev1.PersistentVolumeClaim
}

// Share is all that one Share leads to.
type Share struct {
	*plan.Share
	// Object is the Share itself.
	Object *v1alpha1.Share
	// Probe is its provider's answer for any tenant, unless it is unplannable.
	Probe plan.Answer
	// Grants are by tenant, for each who has a claim, is to have one, or is named.
	Grants []*Grant
	// Held says that the brake would hold its withdrawals, and MovesHeld the claims that
	// would lead to other data.
	Held, MovesHeld bool
	// BackendInDoubt says that no host has checked the Backend as it is, so BackendID is a guess.
	BackendInDoubt bool
	// Cleanup says what becomes of a deleted Share's volumes, and CleanupErr why that is not known.
	Cleanup    []plan.Step
	CleanupErr error
	// FinalizerSteps add or remove the finalizer on its first claim.
	FinalizerSteps []plan.Step
	// Rescued are the volumes whose pending deletion it cancels.
	Rescued []string

	provider        provider.VolumeProvisioner
	sharer          provider.VolumeSharer
	providerName    string
	providerMissing bool
	directory       *plan.TenantIndex
}

// Tenant returns one of the Share's possible tenants, or nil.
func (s *Share) Tenant(name string) *plan.Tenant { return s.directory.Tenant(name) }

// Run surveys a site.
func Run(ctx context.Context, site Site, now time.Time) (*Result, error) {
	result, err := run(ctx, site, now)
	if err != nil || site.Tenant == "" {
		return result, err
	}
	// The brake counts all of a Share's losses. So if the tenant's grant has to pass it, the others are needed too.
	braked := sets.New[string]()
	for _, share := range result.Shares {
		if !site.plansInFull(share.Object) && share.Grants[0].Waits.State == plan.Held {
			braked.Insert(share.Object.Name)
		}
	}
	if len(braked) == 0 {
		return result, nil
	}
	wider := site
	wider.Wanted = func(share string) bool { return braked.Has(share) || site.Wanted != nil && site.Wanted(share) }
	return run(ctx, wider, now)
}

func run(ctx context.Context, site Site, now time.Time) (*Result, error) {
	s := newState(site, now)
	objects, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(objects, func(a, b *v1alpha1.Share) int { return cmp.Compare(a.Name, b.Name) })
	keyOf := func(share *v1alpha1.Share) string { return (&plan.Terms{Share: share}).VolumeKey() }
	byKey := map[string][]v1alpha1.Share{}
	for _, object := range objects {
		byKey[keyOf(object)] = append(byKey[keyOf(object)], *object)
	}
	var grants []*Grant
	for _, object := range objects {
		object.Status.Accepted = plan.InheritedReach(object, byKey[keyOf(object)])
		// Without the finalizer it goes at once, and no host looks at it again.
		if object.DeletionTimestamp == nil || controllerutil.ContainsFinalizer(object, v1alpha1.Finalizer) {
			share := s.open(ctx, object)
			s.result.Shares, grants = append(s.result.Shares, share), append(grants, share.Grants...)
		}
	}
	s.findSuccessors()
	// Withdrawals go first, since they free names. Then come tenants with a PV, so that they keep their volume.
	slices.SortStableFunc(grants, func(a, b *Grant) int { return cmp.Compare(s.priority(a), s.priority(b)) })
	// One grant may wait for another, so those that are stuck go again while any moves.
	for moved := true; moved; {
		var stuck []*Grant
		moved = false
		for _, grant := range grants {
			progress, err := s.simulate(ctx, grant)
			if err != nil {
				return nil, err
			}
			if moved = moved || progress; grant.End.State == plan.Pending || isConflict(grant.End.Problem) {
				stuck = append(stuck, grant)
			}
		}
		grants = stuck
	}
	for _, share := range s.result.Shares {
		s.conclude(ctx, share)
	}
	return &s.result, nil
}

func (s *state) findSuccessors() {
	for _, old := range s.result.Shares {
		if !old.Deleting() {
			continue
		}
		for _, successor := range s.result.Shares {
			if successor.IsSuccessorOf(old.Terms) {
				old.Successors = append(old.Successors, successor.Terms)
			}
		}
	}
}

func isConflict(problem *status.Problem) bool {
	return problem != nil && problem.Reason == v1alpha1.ReasonConflict
}

func (s *state) priority(grant *Grant) int {
	switch {
	case grant.Decision().Access == plan.None:
		return 0
	case len(grant.Volumes) > 0 || s.volumes[grant.Share.VolumeName(grant.Tenant)] != nil:
		return 1
	default:
		return 2
	}
}

func (s *state) open(ctx context.Context, object *v1alpha1.Share) *Share {
	share := &Share{Object: object, Share: &plan.Share{Terms: plan.CompileAt(s.Instance, object, s.now)}}
	s.shares[object.Name] = share
	share.directory, share.TenantsErr = s.directory(ctx, share.TenantKind())
	if object.Spec.OnRequest {
		share.SetRequests(s.requestsFor(ctx, plan.TargetOf(object)))
	}
	volumes := s.volumesOfShare(object.Name)
	share.Unplannable = s.connect(ctx, share, volumes)
	share.FirstBackendID = cmp.Or(object.Status.BackendID, share.BackendID)
	for _, volume := range volumes {
		backendID := cmp.Or(share.BackendIDOf(volume), share.backend())
		s.existing.Insert(plan.VolumeID{BackendID: backendID, Volume: volume.Annotations[v1alpha1.AnnotationVolume]})
	}
	if share.Unplannable == nil {
		share.Probe = share.ask(ctx, share.Share.Probe(plan.AnyTenant))
	}
	for _, tenant := range sets.List(s.concerned(share)) {
		grant := &Grant{Share: share, Tenant: tenant, Volumes: s.volumesOfGrant(object.Name, tenant)}
		if share.Grants = append(share.Grants, grant); object.Spec.PerTenant && !share.Deleting() {
			s.perTenant[tenant] = append(s.perTenant[tenant], grant)
		}
	}
	return share
}

// plansInFull reports whether all of a Share's grants are planned. Those of a per-tenant Share
// always are, since any of them can block one that is wanted.
func (s Site) plansInFull(share *v1alpha1.Share) bool {
	return share.Spec.PerTenant || s.Wanted == nil && s.Tenant == "" || s.Wanted != nil && s.Wanted(share.Name)
}

// concerned returns the tenants to plan a Share for.
func (s *state) concerned(share *Share) sets.Set[string] {
	name, tenants := share.Object.Name, sets.New[string]()
	if s.plansInFull(share.Object) {
		tenants = share.directory.Audience(share.Terms).Union(s.tenantsOf[name])
	}
	if s.Tenant != "" {
		tenants.Insert(s.Tenant)
	}
	return tenants
}

// conclude plans what concerns all of a Share's grants.
func (s *state) conclude(ctx context.Context, share *Share) {
	var volumes []*corev1.PersistentVolume
	moves := map[string]bool{}
	for _, grant := range share.Grants {
		volumes, moves[grant.Tenant] = append(volumes, grant.Volumes...), grant.Waits.Moves
	}
	object := share.Object
	share.FinalizerSteps, _ = share.PlanFinalizer(s.volumesOfShare(object.Name), s.now)
	holds := func(moves func(tenant string) bool) bool {
		removal := share.Removal(volumes, share.Tenant, moves)
		return s.Limits.Holds(object, len(removal.Losses), removal.Total) ||
			object.Annotations[v1alpha1.AnnotationKeepClaims] != ""
	}
	// The host reviews withdrawals before moves, since it knows of a move only from the provider's answer.
	_, onHold := brake.HoldOf(object)
	share.MovesHeld = holds(func(tenant string) bool { return moves[tenant] })
	share.Held = holds(nil) || onHold && share.MovesHeld
	if !share.DeletesData() || apply.Paused(object) {
		return
	}
	if share.CleanupErr = share.Unplannable; share.CleanupErr == nil {
		share.Cleanup, share.CleanupErr = s.planCleanup(ctx, share)
	}
}

package share

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// stateTable holds the last known state of each Share and grant. All of it is rebuilt from
// the cluster after a restart.
type stateTable struct {
	mu     sync.RWMutex
	shares map[string]*shareState
	// byTenant has the Shares in which a tenant has an entry.
	byTenant plan.Index[string, string]
	// byBackend has the Shares that name a Backend.
	byBackend plan.Index[string, string]
	// awaitingSnapshot are the Shares whose latest spec has no snapshot yet.
	awaitingSnapshot sets.Set[string]
	// edits grows with each Share that is made or edited.
	edits int
	// entries counts all grants, and pending the Pending ones.
	entries, pending int
}

type shareState struct {
	snapshot *snapshot
	grants   map[string]*grantState
	// probe is the answer for [plan.AnyTenant], or nil if it is still to come.
	probe *plan.Answer
}

// grantState is the outcome of the last pass over a grant.
type grantState struct {
	plan.GrantStatus
	unboundSince time.Time
	// answers are the provider's, kept until the claim is bound.
	answers []cachedAnswer
	plans   planHistory
	// version grows when the inputs change, so that an outdated result is not recorded, and
	// interrupt then ends the wait for the provider.
	version   int
	interrupt func()
}

func newStateTable() *stateTable {
	return &stateTable{
		shares: map[string]*shareState{}, awaitingSnapshot: sets.New[string](),
		byTenant: plan.Index[string, string]{}, byBackend: plan.Index[string, string]{},
	}
}

// noteEdit records that a Share is new or edited, and so needs a new snapshot.
func (t *stateTable) noteEdit(share client.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var known *v1alpha1.Share
	if state := t.shares[share.GetName()]; state != nil && state.snapshot.share.Share.UID == share.GetUID() {
		if known = state.snapshot.share.Share; known.Generation >= share.GetGeneration() {
			return
		}
	}
	t.awaitingSnapshot.Insert(share.GetName())
	// Deleting a Share raises its generation but changes no spec, so it is no edit. A later change
	// of the spec is one: it may set deletionPolicy to Retain.
	onlyDeleted := share.GetDeletionTimestamp() != nil &&
		(known == nil || known.DeletionTimestamp == nil && known.Generation+1 == share.GetGeneration())
	if !onlyDeleted {
		t.edits++
	}
}

func (t *stateTable) editCount() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.edits
}

// noteSnapshot records that a Share's latest spec has its snapshot. It reports whether one was awaited.
func (t *stateTable) noteSnapshot(share string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	expected := t.awaitingSnapshot.Has(share)
	t.awaitingSnapshot.Delete(share)
	return expected
}

// snapshot returns a Share's snapshot and probe. Either may be nil.
func (t *stateTable) snapshot(share string) (*snapshot, *plan.Answer) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if state := t.shares[share]; state != nil {
		return state.snapshot, state.probe
	}
	return nil, nil
}

// statusOf returns a grant's status, and the snapshot of its Share or nil.
func (t *stateTable) statusOf(key plan.Key) (*snapshot, plan.GrantStatus) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	state := t.shares[key.Share]
	switch {
	case state == nil:
		return nil, plan.GrantStatus{}
	case state.grants[key.Tenant] == nil:
		return state.snapshot, plan.GrantStatus{State: plan.Idle}
	default:
		return state.snapshot, state.grants[key.Tenant].GrantStatus
	}
}

// sharesOn lists the Shares that name a Backend or, given "", all.
func (t *stateTable) sharesOn(backend string) []string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if backend == "" {
		return slices.Collect(maps.Keys(t.shares))
	}
	return t.byBackend[backend].UnsortedList()
}

// install makes a snapshot the one that passes use. [stateTable.markStale] must follow.
func (t *stateTable) install(next *snapshot) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if state := t.shares[next.name]; state == nil {
		t.shares[next.name] = &shareState{grants: map[string]*grantState{}}
	} else {
		t.byBackend.Remove(state.snapshot.share.Share.Spec.Backend, next.name)
	}
	t.shares[next.name].snapshot = next
	t.byBackend.Add(next.share.Share.Spec.Backend, next.name)
}

// markStale marks grants as pending after a new snapshot, and returns their tenants. concerned has each
// tenant's new access. If only the audience has changed, a bound grant that has that access is left alone.
func (t *stateTable) markStale(share string, concerned map[string]plan.Access, specChanged bool) (stale []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.shares[share]
	state.probe = nil
	for tenant := range state.grants {
		if _, listed := concerned[tenant]; !listed {
			concerned[tenant] = plan.None
		}
	}
	for tenant, access := range concerned {
		if e := state.grants[tenant]; specChanged || e == nil || e.State != plan.Bound || e.Access != access {
			t.invalidate(share, state, tenant)
			stale = append(stale, tenant)
		}
	}
	return stale
}

// markTenantStale marks a tenant's grants in some Shares as pending, or with allGrants all of its grants.
// It returns those Shares.
func (t *stateTable) markTenantStale(tenant string, shares []string, allGrants bool) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if allGrants {
		shares = sets.New(shares...).Union(t.byTenant[tenant]).UnsortedList()
	}
	for _, share := range shares {
		if state := t.shares[share]; state != nil {
			t.invalidate(share, state, tenant)
		}
	}
	return shares
}

func (t *stateTable) invalidate(share string, state *shareState, tenant string) {
	e := t.set(share, state, tenant, plan.GrantStatus{})
	if e.version++; e.interrupt != nil {
		e.interrupt()
	}
}

// set keeps the counts and indexes right. An idle grant has no entry.
func (t *stateTable) set(share string, state *shareState, tenant string, next plan.GrantStatus) *grantState {
	count := func(e *grantState, by int) {
		if t.entries += by; e.State == plan.Pending {
			t.pending += by
		}
	}
	e := state.grants[tenant]
	if e == nil {
		e = &grantState{}
	} else {
		count(e, -1)
	}
	if e.GrantStatus = next; next.State == plan.Idle {
		delete(state.grants, tenant)
		t.byTenant.Remove(tenant, share)
		return e
	}
	state.grants[tenant] = e
	t.byTenant.Add(tenant, share)
	count(e, 1)
	return e
}

// begin returns what a pass starts from. The snapshot is nil if the Share is gone.
func (t *stateTable) begin(key plan.Key, interrupt func()) (*snapshot, grantState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.shares[key.Share]
	if state == nil {
		return nil, grantState{}
	}
	e := state.grants[key.Tenant]
	if e == nil {
		e = t.set(key.Share, state, key.Tenant, plan.GrantStatus{})
	}
	e.interrupt = interrupt
	return state.snapshot, *e
}

// record stores a pass's outcome, unless its inputs have changed since it began.
// Whatever changed them has queued the grant again.
func (t *stateTable) record(key plan.Key, next grantState) (recorded bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.shares[key.Share]
	if state == nil || state.grants[key.Tenant] == nil || state.grants[key.Tenant].version != next.version {
		return false
	}
	if next.interrupt = nil; next.State == plan.Bound {
		next.answers = nil
	}
	*t.set(key.Share, state, key.Tenant, next.GrantStatus) = next
	return true
}

// recordProbe stores the answer to a snapshot's probe.
func (t *stateTable) recordProbe(used *snapshot, answer plan.Answer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if state := t.shares[used.name]; state != nil && state.snapshot == used {
		state.probe = &answer
	}
}

// drop forgets a Share, and returns its tenants.
func (t *stateTable) drop(share string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.shares[share]
	if state == nil {
		return nil
	}
	tenants := slices.Collect(maps.Keys(state.grants))
	for _, tenant := range tenants {
		t.set(share, state, tenant, plan.GrantStatus{State: plan.Idle})
	}
	delete(t.shares, share)
	t.byBackend.Remove(state.snapshot.share.Share.Spec.Backend, share)
	return tenants
}

// tally counts a Share's grants, and returns those that wait for the brake.
func (t *stateTable) tally(share string) (counted plan.Tally, held map[string]plan.GrantStatus) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	held = map[string]plan.GrantStatus{}
	if state := t.shares[share]; state != nil {
		for tenant, e := range state.grants {
			if counted.Add(tenant, e.GrantStatus); e.State == plan.Held || e.SoftDeleted && e.Problem != nil {
				held[tenant] = e.GrantStatus
			}
		}
	}
	return counted, held
}

// siblings returns a tenant's grants in the other per-tenant Shares. A Share that has no snapshot yet
// may add one, so it also returns such a Share, or "". It picks preferred if it can.
func (t *stateTable) siblings(key plan.Key, preferred string) (grants []plan.Sibling, awaited string) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, name := range sets.List(t.byTenant[key.Tenant]) {
		if share := t.shares[name].snapshot.share; name != key.Share && share.Share.Spec.PerTenant &&
			!share.Deleting() {
			grants = append(grants, plan.Sibling{
				GrantStatus: t.shares[name].grants[key.Tenant].GrantStatus,
				Share:       name, BackendID: share.BackendID, Unchecked: share.Unchecked,
			})
		}
	}
	return grants, pick(t.awaitingSnapshot, preferred)
}

func pick(names sets.Set[string], preferred string) string {
	if names.Has(preferred) {
		return preferred
	}
	for name := range names {
		return name
	}
	return ""
}

// inBulk reports whether so many grants wait that one listing is cheaper than a
// request for each, though the server then goes through every object of the kind.
func (t *stateTable) inBulk() bool {
	const fewest, scannedPerRequest = 16, 40
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.pending >= max(fewest, t.entries/scannedPerRequest)
}

// sameStatus reports whether the Share's status would show both alike.
func sameStatus(a, b plan.GrantStatus) bool {
	sameProblem := a.Problem == b.Problem || a.Problem != nil && b.Problem != nil && *a.Problem == *b.Problem
	return a.State == b.State && a.Access == b.Access && sameProblem && slices.Equal(a.Pods, b.Pods) &&
		a.Note == b.Note && slices.Equal(a.Warnings, b.Warnings)
}

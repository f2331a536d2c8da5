package share

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// ledger is what the loops know of each Share and grant. All of it is rebuilt from
// the cluster after a restart.
type ledger struct {
	mu       sync.RWMutex
	accounts map[string]*account
	// byTenant has the Shares in which a tenant has an entry.
	byTenant plan.Index[string, string]
	// unread are the Shares whose latest spec has no snapshot yet.
	unread sets.Set[string]
	// edits grows with each Share that is made or edited.
	edits int
	// entries counts all grants, and pending those in that state.
	entries, pending int
}

type account struct {
	snapshot *snapshot
	grants   map[string]*entry
	// probe is the answer for [plan.AnyTenant], or nil if it is still to come.
	probe *plan.Answer
}

// entry is the outcome of the last pass over a grant.
type entry struct {
	plan.GrantStatus
	unboundSince time.Time
	// answers are the provider's, kept until the claim is bound.
	answers []answered
	plans   planHistory
	// version tells a pass that its inputs have changed since it began, and
	// interrupt ends that pass's wait for the provider.
	version   int
	interrupt func()
}

func newLedger() *ledger {
	return &ledger{accounts: map[string]*account{}, byTenant: plan.Index[string, string]{}, unread: sets.New[string]()}
}

// expect notes a Share that a watch has shown.
func (l *ledger) expect(share client.Object) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.accounts[share.GetName()]; a == nil || a.snapshot.share.Share.UID != share.GetUID() ||
		a.snapshot.share.Share.Generation < share.GetGeneration() {
		if l.unread.Insert(share.GetName()); share.GetDeletionTimestamp() == nil {
			l.edits++
		}
	}
}

func (l *ledger) editCount() int {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.edits
}

// markRead is the end of [ledger.expect]. It reports whether that was called.
func (l *ledger) markRead(share string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	expected := l.unread.Has(share)
	l.unread.Delete(share)
	return expected
}

// snapshot returns a Share's snapshot and probe. Either may be nil.
func (l *ledger) snapshot(share string) (*snapshot, *plan.Answer) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if a := l.accounts[share]; a != nil {
		return a.snapshot, a.probe
	}
	return nil, nil
}

// standing returns a grant's standing, and the snapshot of its Share or nil.
func (l *ledger) standing(key plan.Key) (*snapshot, plan.GrantStatus) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	a := l.accounts[key.Share]
	switch {
	case a == nil:
		return nil, plan.GrantStatus{}
	case a.grants[key.Tenant] == nil:
		return a.snapshot, plan.GrantStatus{State: plan.Idle}
	default:
		return a.snapshot, a.grants[key.Tenant].GrantStatus
	}
}

// sharesOn lists the Shares that name a Backend or, given "", all.
func (l *ledger) sharesOn(backend string) (shares []string) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for name, a := range l.accounts {
		if backend == "" || a.snapshot.share.Share.Spec.Backend == backend {
			shares = append(shares, name)
		}
	}
	return shares
}

// install makes a snapshot the one that passes use. [ledger.restage] must follow.
func (l *ledger) install(next *snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts[next.name] == nil {
		l.accounts[next.name] = &account{grants: map[string]*entry{}}
	}
	l.accounts[next.name].snapshot = next
}

// restage returns the tenants to look at again, given the access of each who may be
// concerned. Unless the shape has changed, a bound claim with that access is spared.
func (l *ledger) restage(share string, concerned map[string]plan.Access, reshaped bool) (stale []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[share]
	a.probe = nil
	for tenant := range a.grants {
		if _, listed := concerned[tenant]; !listed {
			concerned[tenant] = plan.None
		}
	}
	for tenant, access := range concerned {
		if e := a.grants[tenant]; reshaped || e == nil || e.State != plan.Bound || e.Access != access {
			l.invalidate(share, a, tenant)
			stale = append(stale, tenant)
		}
	}
	return stale
}

// touch marks a tenant's grants in some Shares, and with allGrants all that it has,
// as to be looked at again. It returns those Shares.
func (l *ledger) touch(tenant string, shares []string, allGrants bool) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if allGrants {
		shares = sets.New(shares...).Union(l.byTenant[tenant]).UnsortedList()
	}
	for _, share := range shares {
		if a := l.accounts[share]; a != nil {
			l.invalidate(share, a, tenant)
		}
	}
	return shares
}

func (l *ledger) invalidate(share string, a *account, tenant string) {
	e := l.set(share, a, tenant, plan.GrantStatus{})
	if e.version++; e.interrupt != nil {
		e.interrupt()
	}
}

// set keeps the counts and indexes right. An idle grant has no entry.
func (l *ledger) set(share string, a *account, tenant string, next plan.GrantStatus) *entry {
	count := func(e *entry, by int) {
		if l.entries += by; e.State == plan.Pending {
			l.pending += by
		}
	}
	e := a.grants[tenant]
	if e == nil {
		e = &entry{}
	} else {
		count(e, -1)
	}
	if e.GrantStatus = next; next.State == plan.Idle {
		delete(a.grants, tenant)
		l.byTenant.Remove(tenant, share)
		return e
	}
	a.grants[tenant] = e
	l.byTenant.Add(tenant, share)
	count(e, 1)
	return e
}

// begin returns what a pass starts from. The snapshot is nil if the Share is gone.
func (l *ledger) begin(key plan.Key, interrupt func()) (*snapshot, entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[key.Share]
	if a == nil {
		return nil, entry{}
	}
	e := a.grants[key.Tenant]
	if e == nil {
		e = l.set(key.Share, a, key.Tenant, plan.GrantStatus{})
	}
	e.interrupt = interrupt
	return a.snapshot, *e
}

// record stores a pass's outcome, unless its inputs have changed since it began.
// Whatever changed them has queued the grant again.
func (l *ledger) record(key plan.Key, next entry) (recorded bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[key.Share]
	if a == nil || a.grants[key.Tenant] == nil || a.grants[key.Tenant].version != next.version {
		return false
	}
	if next.interrupt = nil; next.State == plan.Bound {
		next.answers = nil
	}
	*l.set(key.Share, a, key.Tenant, next.GrantStatus) = next
	return true
}

// recordProbe stores the answer to a snapshot's probe.
func (l *ledger) recordProbe(used *snapshot, answer plan.Answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.accounts[used.name]; a != nil && a.snapshot == used {
		a.probe = &answer
	}
}

// drop forgets a Share, and returns its tenants.
func (l *ledger) drop(share string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[share]
	if a == nil {
		return nil
	}
	tenants := slices.Collect(maps.Keys(a.grants))
	for _, tenant := range tenants {
		l.set(share, a, tenant, plan.GrantStatus{State: plan.Idle})
	}
	delete(l.accounts, share)
	return tenants
}

// tally counts a Share's grants, and returns those that wait for the brake.
func (l *ledger) tally(share string) (counted plan.Tally, held map[string]plan.GrantStatus) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	held = map[string]plan.GrantStatus{}
	if a := l.accounts[share]; a != nil {
		for tenant, e := range a.grants {
			if counted.Add(tenant, e.GrantStatus); e.State == plan.Held || e.SoftDeleted && e.Problem != nil {
				held[tenant] = e.GrantStatus
			}
		}
	}
	return counted, held
}

// siblings returns a tenant's grants in the other per-tenant Shares. unread is a
// Share that may yet add one, or "". It is preferred if that is still one.
func (l *ledger) siblings(key plan.Key, preferred string) (grants []plan.Sibling, unread string) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, name := range sets.List(l.byTenant[key.Tenant]) {
		if share := l.accounts[name].snapshot.share; name != key.Share && share.Share.Spec.PerTenant &&
			!share.Deleting() {
			grants = append(grants, plan.Sibling{
				GrantStatus: l.accounts[name].grants[key.Tenant].GrantStatus,
				Share:       name, BackendID: share.BackendID, Unchecked: share.Unchecked,
			})
		}
	}
	return grants, pick(l.unread, preferred)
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
func (l *ledger) inBulk() bool {
	const fewest, scannedPerRequest = 16, 40
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.pending >= max(fewest, l.entries/scannedPerRequest)
}

// sameNews reports whether status would say the same of both.
func sameNews(a, b plan.GrantStatus) bool {
	sameProblem := a.Problem == b.Problem || a.Problem != nil && b.Problem != nil && *a.Problem == *b.Problem
	return a.State == b.State && a.Access == b.Access && sameProblem && slices.Equal(a.Pods, b.Pods) &&
		a.Note == b.Note && slices.Equal(a.Warnings, b.Warnings)
}

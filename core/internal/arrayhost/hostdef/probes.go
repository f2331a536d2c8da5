package hostdef

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// probeKey is one way to log in to one address. A corrected Secret is a new
// key, and so is tried at once.
type probeKey struct {
	policy, address string
	login           [sha256.Size]byte
}

func (k probeKey) String() string { return k.policy + "/" + k.address }

func probeKeyOf(planner *hostplan.Planner, array provider.Array) probeKey {
	login := fmt.Appendf(nil, "%q %q %q %q", planner.Policy.Spec.Provider, array.Entry, array.Config,
		map[string]string(array.Credentials))
	return probeKey{policy: planner.Policy.Name, address: array.Address, login: sha256.Sum256(login)}
}

type probe struct {
	planner  *hostplan.Planner
	array    provider.Array
	interval time.Duration
	users    sets.Set[nodeKey]

	identity provider.InspectArrayResponse
	err      error
	// notBefore is the time before which the array gets no call with this login.
	notBefore time.Time
}

// probes reads each array's id, once for all its nodes. While that fails,
// as with a wrong password, no node calls the array.
type probes struct {
	loop    *hub.Loop[probeKey]
	nodes   *hub.Loop[nodeKey]
	backoff workqueue.TypedRateLimiter[probeKey]

	mu    sync.Mutex
	byKey map[probeKey]*probe
	used  map[nodeKey][]probeKey
}

func newProbes(nodes *hub.Loop[nodeKey]) *probes {
	return &probes{
		nodes: nodes, backoff: newBackoff[probeKey](), byKey: map[probeKey]*probe{}, used: map[nodeKey][]probeKey{},
	}
}

// identify returns the array's last answer, and has user woken when that changes.
func (p *probes) identify(
	key probeKey, user nodeKey, planner *hostplan.Planner, array provider.Array, interval time.Duration,
) (provider.InspectArrayResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.byKey[key]
	if known == nil {
		known = &probe{array: array, users: sets.New[nodeKey](), err: hostplan.ErrUnidentified}
		p.byKey[key] = known
	}
	if known.planner == nil || known.interval != interval {
		p.loop.Add(key)
	}
	known.planner, known.interval = planner, interval
	known.users.Insert(user)
	return known.identity, known.err
}

// use records that a node needs these probes, and no others.
func (p *probes) use(user nodeKey, keys []probeKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range p.used[user] {
		if known := p.byKey[key]; known != nil && !slices.Contains(keys, key) {
			known.users.Delete(user)
		}
	}
	if p.used[user] = keys; len(keys) == 0 {
		delete(p.used, user)
	}
}

// pauseLeft returns how long the array is to be left alone.
func (p *probes) pauseLeft(key probeKey) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.byKey[key]; known != nil {
		return max(0, time.Until(known.notBefore))
	}
	return 0
}

// noteFailure pauses all hosts' calls to an array after one was denied or throttled.
func (p *probes) noteFailure(key probeKey, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.byKey[key]
	if code := provider.CodeOf(err); known != nil && (code == provider.CodeDenied || code == provider.CodeThrottled) {
		wait := status.Explain(err).RetryAfter
		known.notBefore = time.Now().Add(wait)
		if code == provider.CodeDenied {
			p.setAnswer(known, known.identity, err)
			p.loop.AddAfter(key, wait)
		}
	}
}

func (p *probes) setAnswer(known *probe, identity provider.InspectArrayResponse, err error) {
	changed := identity != known.identity || fmt.Sprint(err) != fmt.Sprint(known.err)
	known.identity, known.err = identity, err
	if changed {
		for user := range known.users {
			p.nodes.Add(user)
		}
	}
}

// wanted returns a copy of a probe, and drops one that no node uses.
func (p *probes) wanted(key probeKey) (probe, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.byKey[key]; known != nil && len(known.users) > 0 {
		return *known, true
	}
	delete(p.byKey, key)
	p.backoff.Forget(key)
	return probe{}, false
}

func (p *probes) sync(ctx context.Context, key probeKey) (time.Duration, error) {
	if wait := p.pauseLeft(key); wait > 0 {
		return wait, nil
	}
	asked, ok := p.wanted(key)
	if !ok {
		return 0, nil
	}
	identity, err := asked.planner.Identify(ctx, asked.array)
	if ctx.Err() != nil {
		return 0, nil
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	known, code := p.byKey[key], provider.CodeOf(err)
	// These failures leave the last answer in place, since they say nothing of the array or its hosts.
	if transient := code == provider.CodeProviderDown ||
		(code == provider.CodeThrottled && known.err == nil); !transient {
		p.setAnswer(known, identity, err)
	}
	if err == nil {
		p.backoff.Forget(key)
		return known.interval, nil
	}
	wait := status.Explain(err).RetryAfter
	known.notBefore = time.Now().Add(wait)
	return max(wait, p.backoff.When(key)), nil
}

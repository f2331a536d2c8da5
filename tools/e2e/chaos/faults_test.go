package chaos_test

import (
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/orlop-storage/orlop/tools/internal/chaos/proxy"
)

// fault is one kind of trouble.
type fault struct {
	name   string
	weight int
	inject func(strike)
}

// The leader may not outlive these. Most cost a Lease's duration, so they are rare.
var mortalFaults = []fault{
	{"the API server is killed and started", 3, strike.restartAPIServer},
	{"the leader is killed as a write lands", 6, strike.killLeader},
	{"the leader is stopped", 6, strike.stopLeader},
	{"the leader is frozen until another leads", 4, strike.freezeLeaderOut},
	{"the leader is frozen for a moment", 8, func(s strike) { s.soon(s.freezeLeader()) }},
	{"the leader cannot reach its Lease", 3, strike.cutLease},
}

var otherFaults = []fault{
	{"a plugin is killed as its write lands", 36, strike.killPlugin},
	{
		"a plugin is frozen for a moment", 36, func(s strike) {
			s.soon(freeze(s.plugins(s.leader, pick(s.roll, providers...))))
		},
	},
	{"a plugin is frozen for good", 2, func(s strike) { freeze(s.plugins(s.leader, pick(s.roll, providers...))) }},
	{"watches are cut", 50, func(s strike) { s.api.Cut(pick(s.roll, watched...)) }},
	{"watches lag", 70, func(s strike) { s.soon(s.api.Stall(pick(s.roll, watched...))) }},
	{"the API server is slow", 25, func(s strike) { s.disturb(&s.api.Faults, s.slow()) }},
	{"the API server throttles or fails", 30, func(s strike) { s.disturb(&s.api.Faults, s.failing()) }},
	{"the API server fails after the write", 50, func(s strike) { s.disturb(&s.api.Faults, s.failingLate()) }},
	{"Azure is slow", 25, func(s strike) { s.disturb(&s.azure.Faults, s.slow()) }},
	{"Azure throttles or fails", 25, func(s strike) { s.disturb(&s.azure.Faults, s.failing()) }},
	{"Azure fails after the write", 35, func(s strike) { s.disturb(&s.azure.Faults, s.failingLate()) }},
	{"Azure's SAS is revoked and replaced", 15, strike.rotateSAS},
	{"the array is slow", 20, func(s strike) { s.disturb(&s.arrayFaults, s.slow()) }},
	{"the array throttles or fails", 25, func(s strike) { s.disturb(&s.arrayFaults, s.failing()) }},
	{"the array fails after the write", 35, func(s strike) { s.disturb(&s.arrayFaults, s.failingLate()) }},
	{"the array's password is changed", 15, strike.rotatePassword},
}

// Those that grants hang on come twice.
var watched = []string{
	"shares", "namespaces", "shares", "namespaces", "persistentvolumes", "persistentvolumeclaims",
	"backends", "secrets",
	"drivers", "daemonsets", "deployments", "nodes", "csinodes", "arrayhosts",
}

// schedule draws faults, each kind at least once if there is room. The last
// two fifths spare the leader, so that what it leaks adds up.
func schedule(roll *rand.Rand, count int) []fault {
	all := slices.Concat(mortalFaults, otherFaults)
	drawn := slices.Clone(all)
	for len(drawn) < count*3/5 {
		drawn = append(drawn, draw(roll, all))
	}
	roll.Shuffle(len(drawn), func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
	for len(drawn) < count {
		drawn = append(drawn, draw(roll, otherFaults))
	}
	return drawn[:count]
}

func draw(roll *rand.Rand, from []fault) fault {
	var deck []fault
	for _, f := range from {
		deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
	}
	return pick(roll, deck...)
}

// strike is the injection of one fault.
type strike struct {
	*rig
	roll   *rand.Rand
	leader *replica
}

// ending is how a fault that is in force will end.
type ending struct {
	due func() bool
	end func()
}

func (r *rig) endFaults() {
	r.endings = slices.DeleteFunc(r.endings, func(e ending) bool {
		due := e.due()
		if due {
			e.end()
		}
		return due
	})
}

func (s strike) when(due func() bool, end func()) { s.endings = append(s.endings, ending{due, end}) }

func (s strike) soon(end func()) { s.when(after(s.upTo(6*pace)), end) }

func after(wait time.Duration) (due func() bool) {
	at := time.Now().Add(wait)
	return func() bool { return time.Now().After(at) }
}

func (s strike) upTo(longest time.Duration) time.Duration {
	return time.Duration(1 + s.roll.Int64N(int64(longest)))
}

func isWrite(request proxy.Request) bool { return request.Write }

// disturb lasts longer if no request has met it. It leaves the Lease alone, which
// has a fault of its own.
func (s strike) disturb(server *proxy.Faults, f proxy.Fault) {
	match, met := f.Match, &atomic.Bool{}
	f.Match = func(request proxy.Request) bool {
		matches := !isLease(request) && (match == nil || match(request))
		met.CompareAndSwap(false, matches)
		return matches
	}
	soon, atLast := after(s.upTo(6*pace)), after(12*pace)
	s.when(func() bool { return soon() && met.Load() || atLast() }, server.Inject(f))
	// A backend is called only when there is something to make or remove.
	switch server {
	case &s.azure.Faults:
		s.did(s.moveShare(s.roll))
	case &s.arrayFaults:
		s.did(s.changeNode(s.roll))
	}
}

func (s strike) slow() proxy.Fault {
	return proxy.Fault{Effect: proxy.Effect{Delay: s.upTo(300 * time.Millisecond)}}
}

func (s strike) failing() proxy.Fault {
	return proxy.Fault{Effect: pick(s.roll,
		proxy.Effect{Status: http.StatusTooManyRequests}, proxy.Effect{
			Status: http.StatusServiceUnavailable,
		}, proxy.Effect{Drop: true})}
}

func (s strike) failingLate() proxy.Fault {
	effect := pick(s.roll, proxy.Effect{Status: http.StatusGatewayTimeout}, proxy.Effect{Drop: true})
	effect.AfterRun = true
	return proxy.Fault{Match: isWrite, Effect: effect}
}

// atNextWrite calls kill between a write and its answer, or soon if none comes.
func (s strike) atNextWrite(server *proxy.Faults, kill func()) {
	kill = sync.OnceFunc(kill)
	s.disturb(server, proxy.Fault{Match: isWrite, Effect: proxy.Effect{Then: kill}})
	s.when(s.endings[len(s.endings)-1].due, kill)
}

func (s strike) killPlugin() {
	provider := pick(s.roll, providers...)
	server := map[string]*proxy.Faults{
		"azure-blob": &s.azure.Faults, "ibm-block": &s.arrayFaults, "ceph": &s.api.Faults,
	}[provider]
	plugins := s.plugins(s.leader, provider)
	s.atNextWrite(server, func() { signal(plugins, syscall.SIGKILL) })
}

func (s strike) killLeader() {
	s.leader.deposed = true
	s.atNextWrite(&s.api.Faults, s.leader.Kill)
}

func (s strike) stopLeader() {
	s.leader.deposed = true
	_ = s.leader.Signal(syscall.SIGTERM) // It may have ended by itself.
}

// freezeLeader stops a whole pod, as a paused machine does.
func (s strike) freezeLeader() (thaw func()) {
	_ = s.leader.Signal(syscall.SIGSTOP)
	thawPlugins := freeze(s.plugins(s.leader, ""))
	return func() {
		thawPlugins()
		_ = s.leader.Signal(syscall.SIGCONT)
	}
}

func (s strike) freezeLeaderOut() {
	s.leader.deposed = true
	// An earlier, short freeze must not thaw it in time to renew.
	s.when(func() bool { return s.model.Leader() != s.leader.name }, s.api.Inject(s.leaseOutage()))
	s.when(func() bool { return s.model.Leader() != s.leader.name }, s.freezeLeader())
}

func (s strike) cutLease() {
	s.leader.deposed = true
	s.when(func() bool { return !s.leader.Running() }, s.api.Inject(s.leaseOutage()))
}

func (s strike) leaseOutage() proxy.Fault {
	return proxy.Fault{
		Match:  func(request proxy.Request) bool { return isLease(request) && request.Client == s.leader.name },
		Effect: proxy.Effect{Drop: true},
	}
}

func (s strike) restartAPIServer() {
	s.Cluster.StopAPIServer()
	s.Cluster.StartAPIServer(s.t)
}

func (s strike) rotateSAS() {
	revoked := s.signature
	s.azure.Inject(proxy.Fault{
		Match:  func(request proxy.Request) bool { return request.Client == revoked },
		Effect: proxy.Effect{Status: http.StatusForbidden},
	})
	s.soon(s.issueSAS)
}

func (s strike) rotatePassword() {
	s.changePassword()
	s.soon(s.publishPassword)
}

func freeze(processes []*os.Process) (thaw func()) {
	signal(processes, syscall.SIGSTOP)
	return func() { signal(processes, syscall.SIGCONT) }
}

func signal(processes []*os.Process, sig syscall.Signal) {
	for _, process := range processes {
		_ = process.Signal(sig) // Another fault may have ended it.
	}
}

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
	inject func(injection)
}

// These may end the leader. Most cost a Lease's duration, so they are rare.
var leaderFaults = []fault{
	{"the API server is killed and started", 3, injection.restartAPIServer},
	{"the leader is killed as a write lands", 6, injection.killLeader},
	{"the leader is stopped", 6, injection.stopLeader},
	{"the leader is frozen until another leads", 4, injection.freezeLeaderOut},
	{"the leader is frozen for a moment", 8, func(s injection) { s.endSoon(s.freezeLeader()) }},
	{"the leader cannot reach its Lease", 3, injection.cutLease},
}

var otherFaults = []fault{
	{"a plugin is killed as its write lands", 36, injection.killPlugin},
	{"a plugin is frozen for a moment", 36, func(s injection) { s.endSoon(freeze(s.somePlugin())) }},
	{"a plugin is frozen for good", 2, func(s injection) { freeze(s.somePlugin()) }},
	{"watches are cut", 50, func(s injection) { s.api.Cut(pick(s.random, watched...)) }},
	{"watches lag", 70, func(s injection) { s.endSoon(s.api.Stall(pick(s.random, watched...))) }},
	{"the API server is slow", 25, func(s injection) { s.disturb(&s.api.Faults, s.slow()) }},
	{"the API server throttles or fails", 30, func(s injection) { s.disturb(&s.api.Faults, s.failing()) }},
	{"the API server fails after the write", 50, func(s injection) { s.disturb(&s.api.Faults, s.failingLate()) }},
	{"Azure is slow", 25, func(s injection) { s.disturb(&s.azure.Faults, s.slow()) }},
	{"Azure throttles or fails", 25, func(s injection) { s.disturb(&s.azure.Faults, s.failing()) }},
	{"Azure fails after the write", 35, func(s injection) { s.disturb(&s.azure.Faults, s.failingLate()) }},
	{"Azure's SAS is revoked and replaced", 15, injection.rotateSAS},
	{"the array is slow", 20, func(s injection) { s.disturb(&s.arrayFaults, s.slow()) }},
	{"the array throttles or fails", 25, func(s injection) { s.disturb(&s.arrayFaults, s.failing()) }},
	{"the array fails after the write", 35, func(s injection) { s.disturb(&s.arrayFaults, s.failingLate()) }},
	{"the array's password is changed", 15, injection.rotatePassword},
}

// watched has the resources whose watches can be cut or lag. Those that decide most grants come twice.
var watched = []string{
	"shares", "shares", "namespaces", "namespaces", "volumeoffers", "volumerequests",
	"persistentvolumes", "persistentvolumeclaims", "pods", "backends", "secrets",
	"drivers", "daemonsets", "deployments", "nodes", "csinodes", "arrayhosts",
}

// schedule draws faults, each kind at least once if there is room. The last
// two fifths spare the leader, so that what it leaks adds up.
func schedule(random *rand.Rand, count int) []fault {
	all := slices.Concat(leaderFaults, otherFaults)
	drawn := slices.Clone(all)
	for len(drawn) < count*3/5 {
		drawn = append(drawn, draw(random, all))
	}
	random.Shuffle(len(drawn), func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
	for len(drawn) < count {
		drawn = append(drawn, draw(random, otherFaults))
	}
	return drawn[:count]
}

func draw(random *rand.Rand, from []fault) fault {
	var deck []fault
	for _, f := range from {
		deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
	}
	return pick(random, deck...)
}

// injection is what one fault is injected with.
type injection struct {
	*site
	random *rand.Rand
	leader *replica
}

// activeFault is one that is in force, until due says that end is to be called.
type activeFault struct {
	due func() bool
	end func()
}

func (s *site) endFaults() {
	s.activeFaults = slices.DeleteFunc(s.activeFaults, func(f activeFault) bool {
		due := f.due()
		if due {
			f.end()
		}
		return due
	})
}

func (s injection) endWhen(due func() bool, end func()) {
	s.activeFaults = append(s.activeFaults, activeFault{due, end})
}

func (s injection) endSoon(end func()) { s.endWhen(after(upTo(s.random, 6*pace)), end) }

func after(wait time.Duration) (due func() bool) {
	at := time.Now().Add(wait)
	return func() bool { return time.Now().After(at) }
}

func (s injection) somePlugin() []*os.Process {
	return s.plugins(s.leader, pick(s.random, providers...))
}

func isWrite(request proxy.Request) bool { return request.Write }

// disturb injects a fault, which lasts longer if no request has met it. It leaves the Lease alone, which
// has a fault of its own.
func (s injection) disturb(server *proxy.Faults, f proxy.Fault) {
	match, met := f.Match, &atomic.Bool{}
	f.Match = func(request proxy.Request) bool {
		matches := !isLease(request) && (match == nil || match(request))
		met.CompareAndSwap(false, matches)
		return matches
	}
	soon, atLast := after(upTo(s.random, 6*pace)), after(12*pace)
	s.endWhen(func() bool { return soon() && met.Load() || atLast() }, server.Inject(f))
	// A backend is called only when there is something to make or remove.
	switch server {
	case &s.azure.Faults:
		s.changeContainers(s.random)
	case &s.arrayFaults:
		pick(s.random, s.changeNode, s.changeDisks)(s.random)
	}
}

func (s injection) slow() proxy.Fault {
	return proxy.Fault{Effect: proxy.Effect{Delay: upTo(s.random, 300*time.Millisecond)}}
}

func (s injection) failing() proxy.Fault {
	effects := []proxy.Effect{
		{Status: http.StatusTooManyRequests}, {Status: http.StatusServiceUnavailable}, {Drop: true},
	}
	return proxy.Fault{Effect: pick(s.random, effects...)}
}

func (s injection) failingLate() proxy.Fault {
	effect := pick(s.random, proxy.Effect{Status: http.StatusGatewayTimeout}, proxy.Effect{Drop: true})
	effect.AfterRun = true
	return proxy.Fault{Match: isWrite, Effect: effect}
}

// atNextWrite calls kill between a write and its answer, or soon if none comes.
func (s injection) atNextWrite(server *proxy.Faults, kill func()) {
	kill = sync.OnceFunc(kill)
	s.disturb(server, proxy.Fault{Match: isWrite, Effect: proxy.Effect{Then: kill}})
	s.endWhen(s.activeFaults[len(s.activeFaults)-1].due, kill)
}

func (s injection) killPlugin() {
	provider := pick(s.random, providers...)
	server := map[string]*proxy.Faults{
		"azure-blob": &s.azure.Faults, "ibm-block": &s.arrayFaults, "ceph": &s.api.Faults,
	}[provider]
	plugins := s.plugins(s.leader, provider)
	s.atNextWrite(server, func() { signal(plugins, syscall.SIGKILL) })
}

func (s injection) killLeader() {
	s.leader.deposed = true
	s.atNextWrite(&s.api.Faults, s.leader.Kill)
}

func (s injection) stopLeader() {
	s.leader.deposed = true
	_ = s.leader.Signal(syscall.SIGTERM) // It may have ended by itself.
}

// freezeLeader stops a whole pod, as a paused machine does.
func (s injection) freezeLeader() (thaw func()) {
	_ = s.leader.Signal(syscall.SIGSTOP)
	thawPlugins := freeze(s.plugins(s.leader, ""))
	return func() {
		thawPlugins()
		_ = s.leader.Signal(syscall.SIGCONT)
	}
}

func (s injection) freezeLeaderOut() {
	s.leader.deposed = true
	// An earlier, short freeze must not thaw it in time to renew.
	s.endWhen(func() bool { return s.model.Leader() != s.leader.name }, s.api.Inject(s.leaseOutage()))
	s.endWhen(func() bool { return s.model.Leader() != s.leader.name }, s.freezeLeader())
}

func (s injection) cutLease() {
	s.leader.deposed = true
	s.endWhen(func() bool { return !s.leader.Running() }, s.api.Inject(s.leaseOutage()))
}

func (s injection) leaseOutage() proxy.Fault {
	return proxy.Fault{
		Match:  func(request proxy.Request) bool { return isLease(request) && request.Client == s.leader.name },
		Effect: proxy.Effect{Drop: true},
	}
}

func (s injection) restartAPIServer() {
	s.Cluster.StopAPIServer()
	s.Cluster.StartAPIServer(s.t)
}

func (s injection) rotateSAS() {
	revoked := s.signature
	s.azure.Inject(proxy.Fault{
		Match:  func(request proxy.Request) bool { return request.Client == revoked },
		Effect: proxy.Effect{Status: http.StatusForbidden},
	})
	s.endSoon(s.issueSAS)
}

func (s injection) rotatePassword() {
	s.changePassword()
	s.endSoon(s.publishPassword)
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

package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// The promises that can be broken.
var (
	ErrNotGranted = errors.New("never granted")
	ErrNotWanted  = errors.New("made though never wanted")
	ErrDeleted    = errors.New("deleted though wanted, or not Orlop's")
	ErrDataLost   = errors.New("data is lost")
	ErrTwoWriters = errors.New("two replicas write at once")
	ErrDiffers    = errors.New("the state is not as it should be")
	ErrLeak       = errors.New("something has leaked")
)

// Thing is something that was seen to exist.
type Thing struct {
	Key
	UID string
	// Reach has no container for a Claim, which does not say.
	Reach Reach
	// Going says that its deletion has begun.
	Going bool
	// Unbound says that a Volume or a Claim waits for the other.
	Unbound bool
}

// Model follows one cluster. Its methods may be called at any time.
type Model struct {
	mu          sync.Mutex
	timelines   map[Key]*timeline
	things      map[string]Thing
	ports       map[string]string
	hosts       map[string][]string
	containers  map[string]*container
	leader      string
	lastWrite   string
	quietChecks int
	violations  []error
}

// New returns the model of an empty cluster.
func New() *Model {
	return &Model{timelines: map[Key]*timeline{}, things: map[string]Thing{}, containers: map[string]*container{}}
}

// Violations returns every broken promise so far.
func (m *Model) Violations() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return errors.Join(m.violations...)
}

func (m *Model) violate(promise error, format string, args ...any) {
	m.violations = append(m.violations, fmt.Errorf("%w: %s", promise, fmt.Sprintf(format, args...)))
}

func (m *Model) timeline(key Key) *timeline {
	if m.timelines[key] == nil {
		m.timelines[key] = newTimeline()
	}
	return m.timelines[key]
}

// Want records a wish. Call it before the cluster can know.
func (m *Model) Want(wish Wish) {
	m.mu.Lock()
	defer m.mu.Unlock()
	things := wish.Things()
	for key, reach := range things {
		m.timeline(key).add(want{true, reach})
	}
	for key, t := range m.timelines {
		if _, wanted := things[key]; !wanted {
			t.add(want{})
		}
	}
	m.ports = maps.Clone(wish.Nodes)
}

// Pardon allows one removal of each thing, which a user is about to cause.
func (m *Model) Pardon(keys ...Key) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		m.timeline(key).pardons++
	}
}

// Saw judges a thing that is new or has changed.
func (m *Model) Saw(thing Thing) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.saw(thing)
}

func (m *Model) saw(thing Thing) {
	before, known := m.things[thing.UID]
	m.things[thing.UID] = thing
	if !known || thing.Key != before.Key || (thing.Reach.Write && !before.Reach.Write) {
		m.judgeMade(thing)
	}
	if thing.Going && !before.Going {
		m.judgeRemoved(thing)
	}
}

func (m *Model) judgeMade(thing Thing) {
	t := m.timeline(thing.Key)
	// A writer's Volume is made read-only in place, and may first be seen so.
	explains := func(wished Reach) bool {
		return (thing.Kind == Claim || wished.Container == thing.Reach.Container) &&
			(wished.Write || !thing.Reach.Write)
	}
	if t.made(explains) {
		return
	}
	promise := ErrNotWanted
	if thing.Kind == Volume || thing.Kind == Claim {
		promise = ErrNotGranted
	}
	m.violate(promise, "%s is %s, and was to be %s", thing.Key, want{true, thing.Reach}, t)
}

func (m *Model) judgeRemoved(thing Thing) {
	if t := m.timeline(thing.Key); !t.removed() {
		m.violate(ErrDeleted, "%s, which was to be %s", thing.Key, t)
	}
}

// Gone judges the end of a thing.
func (m *Model) Gone(uid string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gone(uid)
}

func (m *Model) gone(uid string) {
	if thing, known := m.things[uid]; known && !thing.Going {
		m.judgeRemoved(thing)
	}
	delete(m.things, uid)
}

// SawHosts judges the array's hosts, given by node with their ports.
func (m *Model) SawHosts(hosts map[string][]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for node, had := range m.hosts {
		has, stays := hosts[node]
		if port := m.ports[node]; !stays {
			m.gone(Host + node)
		} else if slices.Contains(had, port) && !slices.Contains(has, port) {
			m.violate(ErrDeleted, "port %s of host %s", port, node)
		}
	}
	for node := range hosts {
		m.saw(Thing{Key: Key{Kind: Host, Name: node}, UID: Host + node})
	}
	m.hosts = hosts
}

// Live returns the things of a kind that exist and are not going, in order.
func (m *Model) Live(kind string) []Thing {
	m.mu.Lock()
	defer m.mu.Unlock()
	things := slices.DeleteFunc(slices.Collect(maps.Values(m.things)), func(t Thing) bool {
		return t.Kind != kind || t.Going
	})
	slices.SortFunc(things, func(a, b Thing) int { return strings.Compare(a.String(), b.String()) })
	return things
}

// Differences says how what exists falls short of the last wish.
func (m *Model) Differences() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var faults []string
	found := map[Key]bool{}
	for _, thing := range m.things {
		wished, actual := m.timeline(thing.Key).last(), want{true, thing.Reach}
		if thing.Kind == Claim {
			actual.reach.Container = wished.reach.Container
		}
		if actual != wished || thing.Going || thing.Unbound || found[thing.Key] {
			faults = append(faults, fmt.Sprintf("%s is %s (going: %t, unbound: %t, twice: %t), and should be %s",
				thing.Key, actual, thing.Going, thing.Unbound, found[thing.Key], wished))
		}
		found[thing.Key] = true
	}
	for key, t := range m.timelines {
		if t.last().exists && !found[key] {
			faults = append(faults, key.String()+" is missing")
		}
	}
	for node, port := range m.ports {
		if !slices.Contains(m.hosts[node], port) {
			faults = append(faults, fmt.Sprintf("host %s lacks port %s", node, port))
		}
	}
	return failure(ErrDiffers, faults)
}

// Rest says that the cluster has come to rest, so that old wishes excuse nothing more.
func (m *Model) Rest() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.timelines {
		t.rest()
	}
	for _, c := range m.containers {
		c.doomed = false
	}
}

func failure(promise error, faults []string) error {
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return fmt.Errorf("%w:\n%s", promise, strings.Join(faults, "\n"))
}

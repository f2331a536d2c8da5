package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// The promises that can be broken.
var (
	ErrNotGranted = errors.New("never granted")
	ErrNotWanted  = errors.New("made though never wanted")
	ErrDeleted    = errors.New("removed though wanted, or not Orlop's")
	ErrNotHeld    = errors.New("a mass removal has passed without approval")
	ErrNotClosed  = errors.New("a closed claim is open to new pods")
	ErrPodHarmed  = errors.New("a running pod has lost its mount")
	ErrDataLost   = errors.New("data is lost")
	ErrTwoWriters = errors.New("two replicas write at once")
	ErrDiffers    = errors.New("the state is not as it should be")
	ErrLeak       = errors.New("something has leaked")
)

// Model follows one cluster. Its methods may be called from any goroutine.
type Model struct {
	now func() time.Time

	mu sync.Mutex
	// desired is the latest state. While that is being applied, the cluster may still have replaced.
	desired, replaced Desired
	applying          bool
	// upToDate is the time up to which the histories have every deadline.
	upToDate  time.Time
	histories map[Key]*history
	// objects are by UID.
	objects map[string]*trackedObject
	// hosts has the ports of each node's host.
	hosts   map[string][]string
	volumes map[string]*volume
	// largestGiB has the most that a block Share has asked for, and deletesPods its policy, by the Share's name.
	largestGiB  map[string]int
	deletesPods map[string]bool
	pods        map[string]*pod
	// held has the UIDs of the PVs whose removal needs an approval.
	held []string

	leader      string
	lastWrite   string
	quietChecks int

	counts     map[string]int
	violations []error
}

// New returns the model of an empty cluster. now is the clock that Orlop reads too.
func New(now func() time.Time) *Model {
	return &Model{
		now: now, upToDate: now(), histories: map[Key]*history{}, objects: map[string]*trackedObject{},
		volumes: map[string]*volume{}, largestGiB: map[string]int{}, deletesPods: map[string]bool{},
		pods: map[string]*pod{}, counts: map[string]int{},
	}
}

// lock also adds to the histories what the deadlines that have passed have changed.
func (m *Model) lock() (unlock func()) {
	m.mu.Lock()
	now := m.now()
	deadlines := m.desired.deadlines(m.upToDate, now)
	if m.applying {
		deadlines = append(deadlines, m.replaced.deadlines(m.upToDate, now)...)
	}
	slices.SortFunc(deadlines, time.Time.Compare)
	for _, at := range slices.CompactFunc(deadlines, time.Time.Equal) {
		if m.applying { // Either may have come first.
			m.record(m.replaced.Objects(at))
		}
		if m.record(m.desired.Objects(at)) {
			m.counts["temporary grants and grace periods that ran out"]++
		}
	}
	m.upToDate = now
	return m.mu.Unlock
}

// Change records a desired state, and calls apply to give it to the cluster.
func (m *Model) Change(desired Desired, apply func()) {
	unlock := m.lock()
	m.replaced, m.desired, m.applying = m.desired, desired.clone(), true
	m.record(m.desired.Objects(m.upToDate))
	for name, share := range desired.Shares {
		m.largestGiB[name], m.deletesPods[name] = max(m.largestGiB[name], share.GiB), share.DeletePods
	}
	m.releasePodsOfDeletedTenants()
	m.forgetRescuers()
	unlock()

	apply()

	defer m.lock()()
	m.applying = false
	m.noteRescuers()
}

// record adds to the histories, and reports whether any has changed.
func (m *Model) record(objects map[Key]Access) (changed bool) {
	for key := range objects {
		m.history(key)
	}
	for key, h := range m.histories {
		access, exists := objects[key]
		changed = changed || h.last() != state{exists, access}
		h.add(state{exists, access})
	}
	return changed
}

func (m *Model) history(key Key) *history {
	if m.histories[key] == nil {
		m.histories[key] = newHistory()
	}
	return m.histories[key]
}

// nearDeadline separates the deadlines that a run waits for from those that it never reaches.
const nearDeadline = time.Minute

// Differences says how what exists differs from the latest desired state.
func (m *Model) Differences() error {
	defer m.lock()()
	var found []string
	if len(m.desired.deadlines(m.upToDate, m.upToDate.Add(nearDeadline))) > 0 {
		found = append(found, "a temporary grant or a grace period has yet to run out")
	}
	exists := map[Key]bool{}
	for _, object := range m.objects {
		want, have := m.history(object.Key).last(), state{true, object.Access}
		if object.Kind == Claim {
			have.access.Volume = want.access.Volume
		}
		// The PV of a first claim that was deleted is released.
		unbound := object.Unbound && m.history(Key{Claim, object.Tenant, object.Name}).last().exists
		if have != want || object.going() || unbound || exists[object.Key] {
			found = append(found, fmt.Sprintf("%s is %s (going: %t, unbound: %t, twice: %t), and should be %s",
				object.Key, have, object.going(), unbound, exists[object.Key], want))
		}
		exists[object.Key] = true
	}
	for key, h := range m.histories {
		if h.last().exists && !exists[key] {
			found = append(found, key.String()+" is missing")
		}
	}
	for node, port := range m.desired.Nodes {
		if !slices.Contains(m.hosts[node], port) {
			found = append(found, fmt.Sprintf("host %s lacks port %s", node, port))
		}
	}
	for name := range m.pods {
		found = append(found, fmt.Sprintf("pod %s still runs (to be deleted by Orlop: %t)", name, m.mustDelete(name)))
	}
	return failure(ErrDiffers, found)
}

// Settled says that the cluster is as desired, so that old states explain nothing more.
func (m *Model) Settled() {
	defer m.lock()()
	for _, h := range m.histories {
		h.settle()
	}
	for _, object := range m.objects {
		h := m.history(object.Key)
		object.seenAt, object.madeFor = h.lastIndex(), max(object.madeFor, h.cursor)
	}
	for _, v := range m.volumes {
		v.deletable = false
	}
}

// Counts says how often each kind of event was judged.
func (m *Model) Counts() map[string]int {
	defer m.lock()()
	return maps.Clone(m.counts)
}

// Violations returns every broken promise so far.
func (m *Model) Violations() error {
	defer m.lock()()
	return errors.Join(m.violations...)
}

func (m *Model) violate(promise error, format string, args ...any) {
	m.violations = append(m.violations, fmt.Errorf("%w: %s", promise, fmt.Sprintf(format, args...)))
}

func failure(promise error, found []string) error {
	if len(found) == 0 {
		return nil
	}
	slices.Sort(found)
	return fmt.Errorf("%w:\n%s", promise, strings.Join(found, "\n"))
}

package array

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
)

// index says which host has which port. The array cannot be asked that: its
// list of hosts shows no ports, so each host has to be read once.
type index struct {
	hosts  map[string]*host
	owners map[string]*host
	// unread holds the names and ids of hosts that are new, or may have changed.
	unread map[string]bool

	listed    time.Time
	rescanned time.Time
	// crawling says that a goroutine is reading the unread hosts.
	crawling bool
}

func newIndex() index {
	return index{hosts: map[string]*host{}, owners: map[string]*host{}, unread: map[string]bool{}}
}

func (x *index) put(h *host) {
	x.forget(h.name)
	x.hosts[h.name] = h
	for _, key := range port.Keys(h.ports.All()) {
		x.owners[key] = h
	}
}

func (x *index) forget(name string) {
	if h := x.hosts[name]; h != nil {
		for _, key := range port.Keys(h.ports.All()) {
			if x.owners[key] == h {
				delete(x.owners, key)
			}
		}
	}
	delete(x.hosts, name)
	delete(x.unread, name)
}

// applyListing takes a list of all hosts. It forgets those that are gone, and marks new and changed ones unread.
func (x *index) applyListing(listed []summary) {
	gone := maps.Clone(x.hosts)
	for _, s := range listed {
		delete(gone, s.name)
		if known := x.hosts[s.name]; known == nil || known.summary != s {
			x.unread[s.name] = true
		}
	}
	for name := range gone {
		x.forget(name)
	}
}

// hasIDFrom reports whether a known host has that id or a higher one.
func (x *index) hasIDFrom(lowest int) bool {
	for _, h := range x.hosts {
		if id, err := strconv.Atoi(h.id); err == nil && id >= lowest {
			return true
		}
	}
	return false
}

// ownersOf returns the names of the hosts that have any of the ports, sorted.
func (x *index) ownersOf(ports []string) []string {
	var names []string
	for _, key := range port.Keys(ports) {
		if owner := x.owners[key]; owner != nil {
			names = append(names, owner.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// stale reports whether a host must be read again: it is marked unread, or was last read before asOf.
func (x *index) stale(name string, asOf time.Time) bool {
	return x.unread[name] || x.hosts[name] != nil && x.hosts[name].read.Before(asOf)
}

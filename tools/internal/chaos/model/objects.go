package model

import (
	"slices"
	"strings"
)

// Object is something that was seen to exist.
type Object struct {
	Key
	UID string
	// Access has no volume for a claim, which does not name one.
	Access Access
	// Deleting says that its deletion has begun.
	Deleting bool
	// Closed is why a PV refuses new pods, or "".
	Closed string
	// Unbound says that a PV or a claim waits for the other.
	Unbound bool
}

// going counts a closed PV too, since that is when access is taken away.
func (o Object) going() bool { return o.Deleting || o.Closed != "" }

type trackedObject struct {
	Object
	// These are indexes of its history. madeFor is the oldest state that explains the object. seenAt was the
	// latest when the object was first seen, or when the cluster last settled.
	madeFor, seenAt int
}

// AllowRemoval allows one removal of each object, which a user is about to cause.
func (m *Model) AllowRemoval(keys ...Key) {
	defer m.lock()()
	for _, key := range keys {
		m.history(key).allowed++
	}
}

// Saw judges an object that is new or has changed.
func (m *Model) Saw(object Object) {
	defer m.lock()()
	m.saw(object)
}

func (m *Model) saw(now Object) {
	object, known := m.objects[now.UID]
	if !known {
		object = &trackedObject{}
		m.objects[now.UID] = object
	}
	before := object.Object
	object.Object = now
	if !known || now.Key != before.Key || now.Access.Write && !before.Access.Write {
		m.judgeCreation(object)
	}
	if now.going() && !before.going() {
		m.judgeRemoval(object)
	}
	if before.Closed != "" && now.Closed == "" {
		m.violate(ErrNotClosed, "%s has been opened again", now.Key)
	}
	if now.Deleting && !before.Deleting {
		m.judgeUnmount(now)
	}
}

func (m *Model) judgeCreation(object *trackedObject) {
	h := m.history(object.Key)
	// A writer's PV is made read-only in place, and may first be seen so.
	explained := h.explainsCreation(func(desired Access) bool {
		sameData := object.Kind == Claim || desired.Volume == object.Access.Volume
		return sameData && (desired.Write || !object.Access.Write)
	})
	object.madeFor, object.seenAt = h.cursor, h.lastIndex()
	if object.Kind == PV {
		m.counts["PVs made"]++
	}
	if explained {
		return
	}
	promise := ErrNotWanted
	if object.Kind == PV || object.Kind == Claim {
		promise = ErrNotGranted
	}
	m.violate(promise, "%s is %s, and was to be %s", object.Key, state{true, object.Access}, h)
}

func (m *Model) judgeRemoval(object *trackedObject) {
	if h := m.history(object.Key); !h.explainsRemoval(object.madeFor) {
		m.violate(ErrDeleted, "%s, which was to be %s", object.Key, h)
	}
	if slices.Contains(m.held, object.UID) {
		m.violate(ErrNotHeld, "%s is removed", object.Key)
	}
}

// Gone judges the end of an object.
func (m *Model) Gone(uid string) {
	defer m.lock()()
	m.gone(uid)
}

func (m *Model) gone(uid string) {
	if object, known := m.objects[uid]; known {
		last := object.Object
		last.Deleting = true
		m.saw(last)
		delete(m.objects, uid)
	}
}

// SawHosts judges the array's hosts, given by node with their ports.
func (m *Model) SawHosts(hosts map[string][]string) {
	defer m.lock()()
	for node, had := range m.hosts {
		has, stays := hosts[node]
		if port := m.desired.Nodes[node]; !stays {
			m.gone(Host + node)
		} else if slices.Contains(had, port) && !slices.Contains(has, port) {
			m.violate(ErrDeleted, "port %s of host %s", port, node)
		}
	}
	for node := range hosts {
		m.saw(Object{Key: Key{Kind: Host, Name: node}, UID: Host + node})
	}
	m.hosts = hosts
}

// Live returns the objects of a kind that are neither closed nor being deleted, in order.
func (m *Model) Live(kind string) []Object {
	return m.list(func(o *trackedObject) bool { return o.Kind == kind && !o.going() })
}

// Closed returns the closed PVs, in order.
func (m *Model) Closed() []Object {
	return m.list(func(o *trackedObject) bool { return o.Closed != "" })
}

// Usable returns the tenants' PVs that Orlop has had no cause to take away, in order.
func (m *Model) Usable() []Object { return m.list(m.isUsable) }

func (m *Model) isUsable(o *trackedObject) bool {
	_, foreign := m.desired.Foreign[o.Key]
	h := m.history(o.Key)
	return o.Kind == PV && o.Tenant != Lender && !foreign && !o.going() && !o.Unbound &&
		o.seenAt == h.lastIndex() && h.last() == state{true, o.Access}
}

func (m *Model) list(wanted func(*trackedObject) bool) (objects []Object) {
	defer m.lock()()
	for _, object := range m.objects {
		if wanted(object) {
			objects = append(objects, object.Object)
		}
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.String(), b.String()) })
	return objects
}

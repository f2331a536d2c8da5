// Package model judges a cluster whose users keep changing what they ask for. It is written from the docs, and
// imports nothing of Orlop's.
//
// Orlop may lag behind its users, and skip what they have taken back. It may never act on a state that nobody asked
// for, or go back to an earlier one. So what happens to each object must be a subsequence of its desired states.
// The clock only shows that something has happened too early, so a slow machine causes no violation.
package model

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// The kinds of objects. Host is one on the array.
const (
	PV         = "PersistentVolume"
	Claim      = "PersistentVolumeClaim"
	CSIDriver  = "CSIDriver"
	Deployment = "Deployment"
	DaemonSet  = "DaemonSet"
	Service    = "Service"
	Host       = "Host"
)

// Lender is the namespace whose own claims are shared with others.
const Lender = "lender"

// Key names an object. A PV goes by the tenant and the name of its claim.
type Key struct{ Kind, Tenant, Name string }

func (k Key) String() string { return k.Kind + " " + path.Join(k.Tenant, k.Name) }

// Access is the data that a PV or a claim leads to. It is zero for other kinds.
type Access struct {
	// Volume is a container, or a volume on the array.
	Volume string
	Write  bool
}

// Desired is all that users have asked for, at one moment.
type Desired struct {
	// Tenants holds each tenant's team, and Nodes each node's port.
	Tenants, Nodes map[string]string
	// Shares are by the name of their claims.
	Shares   map[string]Share
	Requests map[Request]bool
	Drivers  map[string]Driver
	// Foreign objects are not Orlop's, and must stay.
	Foreign map[Key]Access
}

// Request is a VolumeRequest. It has the name of the claim that it asks for.
type Request struct{ Tenant, Share string }

// Source is where a Share's data is.
type Source int

// The sources.
const (
	Blob Source = iota
	Block
	// FromClaim and Offer share a claim of [Lender]'s, whose name is the Share's Volume.
	FromClaim
	Offer
)

// Share is a Share or a VolumeOffer: a volume, or one for each tenant, and who gets it.
type Share struct {
	Source Source
	// Volume holds {tenant} if each tenant has its own.
	Volume           string
	Readers, Writers Audience
	OnRequest        bool
	GiB              int
	// DeletePods is both its revocation and its demotion. It is the same for all Shares of one name.
	DeletePods bool
	// DeleteData has its volumes deleted, DeletionDelay after the Share.
	DeleteData    bool
	DeletionDelay time.Duration
	// GraceEnds is set once its first claim has been deleted. Nobody has access from then on.
	GraceEnds time.Time
	// RenamedTo is the Share's own name if it has been renamed. Its claims keep the first.
	RenamedTo string
	// ID stands for the UID: it tells a Share from an earlier one of its name.
	ID int
}

// PerTenant reports whether each tenant has a volume of its own.
func (s Share) PerTenant() bool { return strings.Contains(s.Volume, "{tenant}") }

// HasFirstClaim reports whether it shares a claim of [Lender]'s.
func (s Share) HasFirstClaim() bool { return s.Source == FromClaim || s.Source == Offer }

func (s Share) volumeOf(tenant string) string {
	return strings.ReplaceAll(s.Volume, "{tenant}", tenant)
}

// leadsTo reports whether a volume is the Share's, or would be that of one of its tenants.
func (s Share) leadsTo(volume string) bool {
	prefix, _, perTenant := strings.Cut(s.Volume, "{tenant}")
	return volume == s.Volume || perTenant && strings.HasPrefix(volume, prefix)
}

// Audience is the tenants of some teams, and some by name.
type Audience struct {
	Teams, Names []string
	// Guest, if set, has a temporary grant that ends at Until.
	Guest string
	Until time.Time
}

func (a Audience) has(tenant, team string, now time.Time) bool {
	return slices.Contains(a.Teams, team) || slices.Contains(a.Names, tenant) ||
		tenant == a.Guest && now.Before(a.Until)
}

// Driver is a Ceph driver.
type Driver struct {
	ClusterName      string
	Addons, Liveness bool
}

// Objects returns what a Driver of that name leads to.
func (d Driver) Objects(name string) []Key {
	keys := []Key{
		{Kind: CSIDriver, Name: name},
		{Kind: Deployment, Name: name + "-ctrlplugin"},
		{Kind: DaemonSet, Name: name + "-nodeplugin"},
	}
	if d.Addons {
		keys = append(keys, Key{Kind: DaemonSet, Name: name + "-nodeplugin-csi-addons"})
	}
	if d.Liveness {
		keys = append(keys, Key{Kind: Service, Name: strings.ReplaceAll(name, ".", "-") + "-liveness"})
	}
	return keys
}

// Objects returns what should exist at a time.
func (d Desired) Objects(now time.Time) map[Key]Access {
	objects := map[Key]Access{}
	for name, share := range d.Shares {
		for tenant := range d.Tenants {
			if access, granted := d.accessOf(tenant, name, now); granted {
				objects[Key{PV, tenant, name}], objects[Key{Claim, tenant, name}] = access, access
			}
		}
		if first := (Access{share.Volume, true}); share.HasFirstClaim() {
			objects[Key{PV, Lender, share.Volume}] = first
			if share.GraceEnds.IsZero() {
				objects[Key{Claim, Lender, share.Volume}] = first
			}
		}
	}
	for name, driver := range d.Drivers {
		for _, key := range driver.Objects(name) {
			objects[key] = Access{}
		}
	}
	for node := range d.Nodes {
		objects[Key{Kind: Host, Name: node}] = Access{}
	}
	maps.Copy(objects, d.Foreign)
	return objects
}

func (d Desired) accessOf(tenant, name string, now time.Time) (_ Access, granted bool) {
	share, team := d.Shares[name], d.Tenants[tenant]
	_, nameIsTaken := d.Foreign[Key{Claim, tenant, name}]
	graceIsOver := !share.GraceEnds.IsZero() && !now.Before(share.GraceEnds)
	if nameIsTaken || graceIsOver || share.OnRequest && !d.Requests[Request{tenant, name}] {
		return Access{}, false
	}
	write := share.Writers.has(tenant, team, now)
	return Access{share.volumeOf(tenant), write}, write || share.Readers.has(tenant, team, now)
}

// deadlines returns the times at which what should exist changes by itself, after one time and up to another.
func (d Desired) deadlines(after, upTo time.Time) (times []time.Time) {
	for _, share := range d.Shares {
		for _, at := range []time.Time{share.Readers.Until, share.Writers.Until, share.GraceEnds} {
			if at.After(after) && !at.After(upTo) {
				times = append(times, at)
			}
		}
	}
	return times
}

func (d Desired) clone() Desired {
	return Desired{
		Tenants: maps.Clone(d.Tenants), Nodes: maps.Clone(d.Nodes), Shares: maps.Clone(d.Shares),
		Requests: maps.Clone(d.Requests), Drivers: maps.Clone(d.Drivers), Foreign: maps.Clone(d.Foreign),
	}
}

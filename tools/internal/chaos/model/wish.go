// Package model says what may exist in a cluster whose users keep changing their
// minds, and finds fault with what does. It is written from the docs, and
// imports nothing of Orlop's.
//
// Orlop may lag behind its users, and skip what they have taken back. It may
// never act on a wish that nobody had, or go back to an earlier one. So what
// happens to each thing must be a subsequence of what was wished for it, which
// takes no clock to check.
package model

import (
	"path"
	"slices"
	"strings"
)

// The kinds of things. Host is one on the array.
const (
	Volume     = "PersistentVolume"
	Claim      = "PersistentVolumeClaim"
	CSIDriver  = "CSIDriver"
	Deployment = "Deployment"
	DaemonSet  = "DaemonSet"
	Service    = "Service"
	Host       = "Host"
)

// Key names a thing. A Volume goes by the tenant and the name of its claim.
type Key struct{ Kind, Tenant, Name string }

func (k Key) String() string { return k.Kind + " " + path.Join(k.Tenant, k.Name) }

// Reach is the data that a Volume or a Claim leads to. It is zero for the rest.
type Reach struct {
	Container string
	Write     bool
}

// Wish is all that users have asked for, at one moment.
type Wish struct {
	// Tenants holds each tenant's team, and Nodes each node's port.
	Tenants, Nodes map[string]string
	Shares         map[string]Share
	Drivers        map[string]Driver
	// Foreign things are not Orlop's, and must stay.
	Foreign map[Key]Reach
}

// Share is a container, or one for each tenant, and who gets it.
type Share struct {
	// Container holds {tenant} if each tenant has its own.
	Container        string
	Readers, Writers Audience
	GiB              int
	DeleteData       bool
	// Delayed says that its data would go only long after the run has ended.
	Delayed bool
	// Alias is the Share's own name if it has been renamed. Its claims keep the first.
	Alias string
	// Life tells Shares of one name apart.
	Life int
}

// PerTenant reports whether each tenant has a container of its own.
func (s Share) PerTenant() bool { return strings.Contains(s.Container, "{tenant}") }

func (s Share) containerOf(tenant string) string {
	return strings.ReplaceAll(s.Container, "{tenant}", tenant)
}

// Audience is the tenants of some teams, and some by name.
type Audience struct {
	Teams, Names []string
	// Guest is named until a time that the run does not reach, and Former was until one that has passed.
	Guest, Former string
}

func (a Audience) has(tenant, team string) bool {
	return slices.Contains(a.Teams, team) || slices.Contains(a.Names, tenant) || tenant == a.Guest
}

// Driver is a Ceph driver.
type Driver struct {
	ClusterName      string
	Addons, Liveness bool
}

// Things returns what should exist.
func (w Wish) Things() map[Key]Reach {
	things := map[Key]Reach{}
	for name, share := range w.Shares {
		for tenant, team := range w.Tenants {
			_, taken := w.Foreign[Key{Claim, tenant, name}]
			if write := share.Writers.has(tenant, team); !taken && (write || share.Readers.has(tenant, team)) {
				reach := Reach{share.containerOf(tenant), write}
				things[Key{Volume, tenant, name}], things[Key{Claim, tenant, name}] = reach, reach
			}
		}
	}
	for name, driver := range w.Drivers {
		for _, key := range driver.Things(name) {
			things[key] = Reach{}
		}
	}
	for node := range w.Nodes {
		things[Key{Kind: Host, Name: node}] = Reach{}
	}
	for key, reach := range w.Foreign {
		things[key] = reach
	}
	return things
}

// Things returns what a Driver of that name leads to.
func (d Driver) Things(name string) []Key {
	keys := []Key{
		{Kind: CSIDriver, Name: name}, {Kind: Deployment, Name: name + "-ctrlplugin"}, {
			Kind: DaemonSet, Name: name + "-nodeplugin",
		},
	}
	if d.Addons {
		keys = append(keys, Key{Kind: DaemonSet, Name: name + "-nodeplugin-csi-addons"})
	}
	if d.Liveness {
		keys = append(keys, Key{Kind: Service, Name: strings.ReplaceAll(name, ".", "-") + "-liveness"})
	}
	return keys
}

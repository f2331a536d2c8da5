package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Index maps each key to a set of values. The zero value is not usable.
type Index[K, V comparable] map[K]sets.Set[V]

// Add puts a value under a key.
func (x Index[K, V]) Add(key K, value V) {
	if x[key] == nil {
		x[key] = sets.New[V]()
	}
	x[key].Insert(value)
}

// Remove takes a value from under a key.
func (x Index[K, V]) Remove(key K, value V) {
	if x[key].Delete(value).Len() == 0 {
		delete(x, key)
	}
}

// trait is something by which a Share can choose a tenant: its name, one value
// of a label, or any value of it. The zero trait is every tenant's.
type trait struct {
	name, key, value string
	anyValue         bool
}

// TenantIndex holds the tenants of one kind and the Shares that choose among them.
// It finds either from the other without a scan. It is not for concurrent use.
type TenantIndex struct {
	tenants        map[string]*Tenant
	shares         map[string]*Terms
	tenantsByTrait Index[trait, string]
	sharesByTrait  Index[trait, string]
}

// NewTenantIndex returns an empty directory.
func NewTenantIndex() *TenantIndex {
	return &TenantIndex{
		tenants: map[string]*Tenant{}, shares: map[string]*Terms{},
		tenantsByTrait: Index[trait, string]{}, sharesByTrait: Index[trait, string]{},
	}
}

// Tenant returns a tenant, or nil.
func (d *TenantIndex) Tenant(name string) *Tenant { return d.tenants[name] }

// Names lists the tenants, sorted.
func (d *TenantIndex) Names() []string { return slices.Sorted(maps.Keys(d.tenants)) }

// SetTenant adds, changes or, given nil, removes a tenant. It returns the Shares
// whose ruling on it has changed.
func (d *TenantIndex) SetTenant(name string, tenant *Tenant) []string {
	old := d.tenants[name]
	before, after := traitsOf(name, old), traitsOf(name, tenant)
	concerned := sets.New[string]()
	for t := range before.SymmetricDifference(after) {
		if after.Has(t) {
			d.tenantsByTrait.Add(t, name)
		} else {
			d.tenantsByTrait.Remove(t, name)
		}
		for share := range d.sharesByTrait[t] {
			if d.shares[share].Rule(name, old).Access != d.shares[share].Rule(name, tenant).Access {
				concerned.Insert(share)
			}
		}
	}
	if d.tenants[name] = tenant; tenant == nil {
		delete(d.tenants, name)
	}
	return sets.List(concerned)
}

// SetShare adds, changes or, given nil, removes a Share.
func (d *TenantIndex) SetShare(name string, terms *Terms) {
	if old := d.shares[name]; old != nil {
		for _, t := range old.traits() {
			d.sharesByTrait.Remove(t, name)
		}
		delete(d.shares, name)
	}
	if terms != nil {
		d.shares[name] = terms
		for _, t := range terms.traits() {
			d.sharesByTrait.Add(t, name)
		}
	}
}

// Audience returns the tenants that a Share names or selects, but for those who would have to ask.
func (d *TenantIndex) Audience(terms *Terms) sets.Set[string] {
	found := terms.Named()
	for _, a := range terms.audiences() {
		if a.selector == nil {
			continue
		}
		for _, t := range d.narrowest(a.requirements()) {
			for name := range d.tenantsByTrait[t] {
				if a.selects(d.tenants[name].Labels) {
					found.Insert(name)
				}
			}
		}
	}
	maps.DeleteFunc(found, func(name string, _ sets.Empty) bool { return terms.Unrequested(name) })
	return found
}

// narrowest returns the traits of the requirement that the fewest tenants meet.
func (d *TenantIndex) narrowest(requirements labels.Requirements) []trait {
	best, fewest := []trait{{}}, len(d.tenants)
	for _, requirement := range requirements {
		traits, count := traitsIn(requirement), 0
		for _, t := range traits {
			count += len(d.tenantsByTrait[t])
		}
		if needsLabel(requirement) && count < fewest {
			best, fewest = traits, count
		}
	}
	return best
}

func traitsOf(name string, tenant *Tenant) sets.Set[trait] {
	if tenant == nil {
		return nil
	}
	traits := sets.New(trait{}, trait{name: name})
	for key, value := range tenant.Labels {
		traits.Insert(trait{key: key, value: value}, trait{key: key, anyValue: true})
	}
	return traits
}

func traitsIn(requirement labels.Requirement) []trait {
	if operator := requirement.Operator(); operator != selection.In && operator != selection.NotIn {
		return []trait{{key: requirement.Key(), anyValue: true}}
	}
	var traits []trait
	for _, value := range requirement.ValuesUnsorted() {
		traits = append(traits, trait{key: requirement.Key(), value: value})
	}
	return traits
}

// traits lists what a tenant must gain or lose for the Share's ruling to change.
func (t *Terms) traits() []trait {
	var traits []trait
	for name := range t.Named() {
		traits = append(traits, trait{name: name})
	}
	for _, a := range t.audiences() {
		if a.selects(nil) {
			traits = append(traits, trait{})
		}
		for _, requirement := range a.requirements() {
			traits = append(traits, traitsIn(requirement)...)
		}
	}
	return traits
}

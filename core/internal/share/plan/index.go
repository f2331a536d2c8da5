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

// Remove removes a value, and the key with its last one.
func (x Index[K, V]) Remove(key K, value V) {
	if x[key].Delete(value).Len() == 0 {
		delete(x, key)
	}
}

// trait is something by which a Share can choose a tenant: its name, one value
// of a label, or any value of it. Every tenant has the zero trait.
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

// NewTenantIndex returns an empty index.
func NewTenantIndex() *TenantIndex {
	return &TenantIndex{
		tenants: map[string]*Tenant{}, shares: map[string]*Terms{},
		tenantsByTrait: Index[trait, string]{}, sharesByTrait: Index[trait, string]{},
	}
}

// Tenant returns a tenant, or nil.
func (x *TenantIndex) Tenant(name string) *Tenant { return x.tenants[name] }

// Names lists the tenants, sorted.
func (x *TenantIndex) Names() []string { return slices.Sorted(maps.Keys(x.tenants)) }

// SetTenant adds, changes or, given nil, removes a tenant. It returns the Shares
// whose decision on it has changed.
func (x *TenantIndex) SetTenant(name string, tenant *Tenant) []string {
	old := x.tenants[name]
	before, after := traitsOf(name, old), traitsOf(name, tenant)
	concerned := sets.New[string]()
	for t := range before.SymmetricDifference(after) {
		if after.Has(t) {
			x.tenantsByTrait.Add(t, name)
		} else {
			x.tenantsByTrait.Remove(t, name)
		}
		for share := range x.sharesByTrait[t] {
			if x.shares[share].Rule(name, old).Access != x.shares[share].Rule(name, tenant).Access {
				concerned.Insert(share)
			}
		}
	}
	if x.tenants[name] = tenant; tenant == nil {
		delete(x.tenants, name)
	}
	return sets.List(concerned)
}

// WarningsChangedBy returns the Shares whose warnings [TenantIndex.SetTenant] would change. Their decisions need not.
func (x *TenantIndex) WarningsChangedBy(name string, tenant *Tenant) []string {
	old, concerned := x.tenants[name], sets.New[string]()
	for t := range traitsOf(name, old).SymmetricDifference(traitsOf(name, tenant)) {
		for share := range x.sharesByTrait[t] {
			terms := x.shares[share]
			if !slices.Equal(terms.ineffectiveGrants(name, old), terms.ineffectiveGrants(name, tenant)) {
				concerned.Insert(share)
			}
		}
	}
	return sets.List(concerned)
}

// SetShare adds, changes or, given nil, removes a Share.
func (x *TenantIndex) SetShare(name string, terms *Terms) {
	if old := x.shares[name]; old != nil {
		for _, t := range old.traits() {
			x.sharesByTrait.Remove(t, name)
		}
		delete(x.shares, name)
	}
	if terms != nil {
		x.shares[name] = terms
		for _, t := range terms.traits() {
			x.sharesByTrait.Add(t, name)
		}
	}
}

// Audience returns the tenants that a Share names or selects. With onRequest, only those that have a request.
func (x *TenantIndex) Audience(terms *Terms) sets.Set[string] {
	found := terms.Named()
	for _, a := range terms.audiences() {
		if a.selector == nil {
			continue
		}
		for _, t := range x.narrowest(a.requirements()) {
			for name := range x.tenantsByTrait[t] {
				if a.selects(x.tenants[name].Labels) {
					found.Insert(name)
				}
			}
		}
	}
	maps.DeleteFunc(found, func(name string, _ sets.Empty) bool { return terms.Unrequested(name) })
	return found
}

// narrowest returns the traits of the requirement that the fewest tenants meet.
func (x *TenantIndex) narrowest(requirements labels.Requirements) []trait {
	best, fewest := []trait{{}}, len(x.tenants)
	for _, requirement := range requirements {
		traits, count := traitsIn(requirement), 0
		for _, t := range traits {
			count += len(x.tenantsByTrait[t])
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

// traits lists what a tenant must gain or lose for the Share's decision to change.
func (t *Terms) traits() []trait {
	var traits []trait
	for name := range t.Named() {
		traits = append(traits, trait{name: name})
	}
	for _, a := range t.decidingAudiences() {
		if a.selects(nil) {
			traits = append(traits, trait{})
		}
		for _, requirement := range a.requirements() {
			traits = append(traits, traitsIn(requirement)...)
		}
	}
	return traits
}

package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Access is what a tenant may do with a volume.
type Access string

// The kinds of access.
const (
	None  Access = ""
	Read  Access = "read"
	Write Access = "write"
)

// Tenant has the fields that the planner reads of a namespace, or of an object of a Share's tenantKind.
type Tenant struct {
	UID      types.UID
	Labels   labels.Set
	Deleting bool
}

// TenantFrom returns object, which must not be nil, as a tenant.
func TenantFrom(object metav1.Object) *Tenant {
	return &Tenant{UID: object.GetUID(), Labels: object.GetLabels(), Deleting: object.GetDeletionTimestamp() != nil}
}

// Decision is the access that a Share gives one tenant.
type Decision struct {
	// Access is what the tenant certainly gets. AtMost is higher only while a selector is invalid or
	// the tenants cannot be read. Until that ends, the tenant gets nothing new and keeps up to AtMost.
	Access, AtMost Access
}

// limitedTo relies on None, Read and Write sorting in that order.
func (d Decision) limitedTo(limit Decision) Decision {
	return Decision{min(d.Access, limit.Access), min(d.AtMost, limit.AtMost)}
}

// Allows returns what the Share's audiences give a tenant, which is nil if it is absent. For the
// Share of an offer, that is no more than the offer gives now.
func (t *Terms) Allows(name string, tenant *Tenant) Decision {
	if t.Deleting() || t.offer.ended {
		return Decision{}
	}
	decision := t.allowedBy(t.readers, t.writers, name, tenant)
	if t.offer.newerVersion != "" {
		return decision.limitedTo(t.allowedBy(t.offer.readers, t.offer.writers, name, tenant))
	}
	return decision
}

func (t *Terms) allowedBy(readers, writers audience, name string, tenant *Tenant) (decision Decision) {
	for _, a := range []struct {
		audience
		access Access
	}{{readers, Read}, {writers, Write}} {
		switch {
		case tenant != nil && (a.names.Has(name) || a.selects(tenant.Labels)):
			decision = Decision{a.access, a.access}
		case a.hasEnded(name) && (a.selector == nil || !t.tenantsUnavailable()):
			// No mistake in the spec extends a temporary grant. After an outage, the selector may still match.
		case tenant != nil && a.err != nil,
			t.TenantsErr != nil && (a.names.Has(name) || a.selector != nil || a.err != nil):
			decision.AtMost = a.access
		}
	}
	return decision
}

// tenantsUnavailable reports whether the tenants cannot be read for a fault of the API server, which will pass.
func (t *Terms) tenantsUnavailable() bool {
	return t.TenantsErr != nil && status.Explain(t.TenantsErr).Reason == v1alpha1.ReasonAPIError
}

func (t *Terms) explainAudience(name string, tenant *Tenant) string {
	decision := t.Allows(name, tenant)
	giver := t.readers
	if decision.Access == Write {
		giver = t.writers
	}
	switch {
	case t.Deleting():
		return "the Share is being deleted"
	case t.offer.ended:
		return "the claim is no longer offered"
	case decision != t.allowedBy(t.readers, t.writers, name, tenant):
		return "the latest edit of the VolumeOffer says so"
	case decision.Access != None && !giver.until[name].IsZero():
		return giver.field + ".temporary names it until " + formatTime(giver.until[name])
	case decision.Access != None && giver.names.Has(name):
		return giver.field + ".namespaces names it"
	case decision.Access != None:
		return fmt.Sprintf("%s.selector {%s} matches it", giver.field, giver.selector)
	case decision.AtMost != None:
		return "it cannot be told: " + t.Err().Error()
	case tenant == nil && t.TenantsErr == nil:
		return fmt.Sprintf("there is no %s %s", t.TenantKind().Kind, name)
	}
	denial := "it is not named"
	if ended := t.endedAt(name); !ended.IsZero() {
		denial = "its temporary grant expired at " + formatTime(ended)
	}
	for _, a := range t.audiences() {
		if a.selector != nil {
			denial += fmt.Sprintf(", and %s.selector {%s} does not match it", a.field, a.selector)
		}
	}
	return denial
}

// Named returns the tenants that the Share lists by name.
func (t *Terms) Named() sets.Set[string] { return t.readers.names.Union(t.writers.names) }

func (t *Terms) names(tenant string) bool {
	return t.readers.names.Has(tenant) || t.writers.names.Has(tenant)
}

// SelectingLabels returns the keys of those labels in set that make one of the Share's selectors match it.
func (t *Terms) SelectingLabels(set labels.Set) []string {
	keys := sets.New[string]()
	for _, a := range t.audiences() {
		for _, requirement := range a.requirements() {
			if needsLabel(requirement) && a.selects(set) {
				keys.Insert(requirement.Key())
			}
		}
	}
	return sets.List(keys)
}

func needsLabel(requirement labels.Requirement) bool {
	return requirement.Operator() == selection.In || requirement.Operator() == selection.Exists
}

func (t *Terms) audiences() []audience { return []audience{t.writers, t.readers} }

// decidingAudiences are all that [Terms.Allows] reads.
func (t *Terms) decidingAudiences() []audience {
	return []audience{t.writers, t.readers, t.offer.writers, t.offer.readers}
}

type audience struct {
	field string
	names sets.Set[string]
	// until has the end of each temporary grant that still runs, and ended that of each that has expired.
	until, ended map[string]time.Time
	// selector is nil if there is none, or if err says that it is invalid.
	selector labels.Selector
	err      error
}

func (a audience) selects(set labels.Set) bool { return a.selector != nil && a.selector.Matches(set) }

func (a audience) requirements() labels.Requirements {
	if a.selector == nil {
		return nil
	}
	requirements, _ := a.selector.Requirements()
	return requirements
}

func compileAudience(field string, spec *v1alpha1.Audience, now time.Time) audience {
	if spec == nil {
		return audience{field: field}
	}
	compiled := audience{field: field, names: sets.New(spec.Namespaces...)}
	if compiled.addTemporary(spec.Temporary, now); spec.Selector == nil {
		return compiled
	}
	// matchLabels become sorted expressions, so that an invalid selector always gives the same error.
	var expressions []metav1.LabelSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(spec.Selector.MatchLabels)) {
		expressions = append(expressions, metav1.LabelSelectorRequirement{
			Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{spec.Selector.MatchLabels[key]},
		})
	}
	for _, requirement := range spec.Selector.MatchExpressions {
		expressions = append(expressions, metav1.LabelSelectorRequirement(requirement))
	}
	var err error
	compiled.selector, err = metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: expressions})
	if err != nil {
		compiled.selector, compiled.err = nil, provider.Invalidf(field+".selector", "%v", err)
	}
	return compiled
}

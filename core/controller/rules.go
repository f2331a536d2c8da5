package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
)

// RBAC is the rights that a choice of providers and controllers needs. Leader
// election is the manager's, and is not included.
type RBAC struct {
	// Cluster is for a ClusterRole.
	Cluster []rbacv1.PolicyRule
	// Namespaced is for a Role in each namespace.
	Namespaced map[string][]rbacv1.PolicyRule
}

// Rules returns the rights that [Setup] needs with the same options, and no
// more. It fails if a provider is down.
func Rules(ctx context.Context, options Options) (RBAC, error) {
	settings, chosen, err := options.resolve(ctx, catalog.Environment{})
	if err != nil {
		return RBAC{}, err
	}
	if err := settings.Providers.Down(); err != nil {
		return RBAC{}, err
	}
	rules := hub.Rules{}
	rules.Allow("", "events", "create", "patch")
	for _, c := range chosen {
		c.Rules(settings, &rules)
	}
	if options.Observe {
		rules = onlyReading(rules)
		if movers := settings.Movers.Namespace; movers != "" {
			delete(rules, movers) // An observer runs no Job.
		}
	}
	rbac := RBAC{Cluster: merge(rules[""]), Namespaced: map[string][]rbacv1.PolicyRule{}}
	for namespace, scoped := range rules {
		if namespace != "" {
			rbac.Namespaced[namespace] = merge(scoped)
		}
	}
	return rbac, nil
}

// onlyReading keeps the rights to read named resources. A get on a subresource, or
// on *, would allow an exec or a proxy.
func onlyReading(rules hub.Rules) hub.Rules {
	kept := hub.Rules{}
	for namespace, scoped := range rules {
		for _, rule := range scoped {
			rule.Verbs = sets.List(sets.New(rule.Verbs...).Intersection(sets.New("get", "list", "watch")))
			rule.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(resource string) bool {
				return strings.ContainsAny(resource, "*/")
			})
			if len(rule.Verbs) > 0 && len(rule.Resources) > 0 {
				kept.Add(namespace, rule)
			}
		}
	}
	return kept
}

// merge returns one rule for each resource, in a stable order.
func merge(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	type target struct{ group, resource, names string }
	verbs := map[target][]string{}
	for _, rule := range rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				key := target{group, resource, strings.Join(rule.ResourceNames, " ")}
				verbs[key] = append(verbs[key], rule.Verbs...)
			}
		}
	}
	var merged []rbacv1.PolicyRule
	for _, key := range slices.SortedFunc(maps.Keys(verbs), func(a, b target) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.resource, b.resource), cmp.Compare(a.names, b.names))
	}) {
		merged = append(merged, rbacv1.PolicyRule{
			APIGroups:     []string{key.group},
			Resources:     []string{key.resource},
			ResourceNames: strings.Fields(key.names),
			Verbs:         sets.List(sets.New(verbs[key]...)),
		})
	}
	return merged
}

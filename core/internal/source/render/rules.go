package render

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

var readVerbs = []string{"get", "list", "watch"}

func rules(settings hub.Settings, rules *hub.Rules) {
	for _, entry := range settings.Providers.Described() {
		if entry.Can(provider.ServesDrivers) {
			providerRules(entry, rules)
		}
	}
}

// providerRules keeps rights on namespaced kinds to the namespaces that are served,
// unless a cluster-scoped source may lead anywhere.
func providerRules(entry *catalog.Entry, rules *hub.Rules) {
	inScope := entry.Namespaces
	if slices.ContainsFunc(entry.Sources, func(source provider.SourceKind) bool { return source.Kind.ClusterScoped }) {
		inScope = []string{""}
	}
	allow := func(namespaces []string, kind provider.Kind, subresource string, verbs ...string) {
		if kind.ClusterScoped {
			namespaces = []string{""}
		}
		for _, namespace := range namespaces {
			rules.Add(namespace, rbacv1.PolicyRule{
				APIGroups: []string{kind.Group()}, Resources: []string{kind.Resource + subresource}, Verbs: verbs,
			})
		}
	}
	for _, kind := range rendering.Readable(entry.Description) {
		allow(inScope, kind, "", readVerbs...)
	}
	for _, kind := range rendering.Linkable(entry.Description) {
		allow(inScope, kind, "", "patch")
		// Some clusters let only those who may delete an object give it an owner.
		if !slices.ContainsFunc(entry.Sources, func(source provider.SourceKind) bool { return source.Kind == kind }) {
			allow(inScope, kind, "", "delete")
		}
	}
	for _, kind := range entry.Writes {
		allow(inScope, kind, "", "create", "patch", "delete")
	}
	for _, kind := range entry.Reports {
		allow(inScope, kind, "", "get", "list", "watch", "create", "patch", "delete")
		allow(inScope, kind, "/status", "update")
	}
	// Orlop's own kinds get no owner references.
	owns := slices.ContainsFunc(slices.Concat(entry.Writes, entry.Reports), func(kind provider.Kind) bool {
		return kind.Group() != v1alpha1.GroupVersion.Group
	})
	for _, source := range entry.Sources {
		if entry.DefaultSource(source.Kind) != nil {
			allow(entry.Namespaces, source.Kind, "", "create")
		}
		// Cluster-wide: in a terminating namespace Orlop's Role may be gone, and the finalizer must still come off.
		allow([]string{""}, source.Kind, "", "get", "list", "watch", "patch")
		if !source.Kind.ClusterScoped {
			rules.Add("", rbacv1.PolicyRule{
				APIGroups: []string{""}, Resources: []string{"namespaces"}, ResourceNames: entry.Namespaces,
				Verbs: []string{"get"},
			})
		}
		allow(entry.Namespaces, source.Kind, "/status", "update")
		if owns {
			// Some clusters ask for this of whoever sets blockOwnerDeletion.
			allow(entry.Namespaces, source.Kind, "/finalizers", "update")
		}
		rules.Add("", rbacv1.PolicyRule{
			APIGroups: []string{crdKind.Group}, Resources: []string{"customresourcedefinitions"},
			ResourceNames: []string{crdName(source.Kind)}, Verbs: []string{"list", "watch"},
		})
		for _, namespace := range scopes(entry, source.Kind) {
			allow([]string{eventNamespace(namespace)}, provider.Kind{APIVersion: "v1", Resource: "events"}, "", "list")
		}
	}
	grantRules(entry, inScope, rules)
	shareRules(entry, rules)
}

// grantRules gives Orlop the rights that rendered roles grant. Kubernetes demands
// either that or the right to escalate, which is far broader.
func grantRules(entry *catalog.Entry, inScope []string, rules *hub.Rules) {
	writesClusterRoles := slices.ContainsFunc(entry.Writes, func(kind provider.Kind) bool {
		return kind.Kind == "ClusterRole"
	})
	for _, grant := range entry.Grants {
		namespaces := inScope
		if writesClusterRoles && !grant.OnlyInRoles {
			namespaces = []string{""}
		}
		for _, namespace := range namespaces {
			rules.Add(namespace, rbacv1.PolicyRule{
				APIGroups: grant.Groups, Resources: grant.Resources, Verbs: grant.Verbs,
			})
		}
	}
}

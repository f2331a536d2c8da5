// Package rbac renders the service accounts, roles and bindings of a driver's pods.
package rbac

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

// Kinds returns the kinds that [Add] renders.
func Kinds() []provider.Kind {
	return []provider.Kind{
		object.ServiceAccount, object.Role, object.RoleBinding, object.ClusterRole, object.ClusterRoleBinding,
	}
}

// Grants returns every right that a rendered role may hand out.
func Grants() []provider.Rule {
	var rules []provider.Rule
	add := func(grants []grant, onlyInRoles bool) {
		for _, g := range grants {
			rules = append(rules, provider.Rule{
				Groups: []string{g.group}, Resources: slices.Clone(g.resources), Verbs: slices.Clone(g.verbs),
				OnlyInRoles: onlyInRoles,
			})
		}
	}
	add(slices.Concat(Controller.cluster, Node.cluster), false)
	add(slices.Concat(Controller.namespace, Node.namespace), true)
	return rules
}

// Plugin is one of a driver's two plugins.
type Plugin struct {
	Rights Rights
	Type   api.DriverType
	// Workload begins the names of the roles and bindings. It holds the
	// driver's name, so it is unique in the cluster.
	Workload       string
	Namespace      string
	ServiceAccount string
	// LiveAccounts are those that its workloads have now. Pods whose rollout is held still need them.
	LiveAccounts []string
}

// accounts returns each account that needs the plugin's rights, once.
func (p Plugin) accounts() []string {
	accounts := []string{p.ServiceAccount}
	for _, account := range p.LiveAccounts {
		if account != "" && !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

// Add adds the plugins' accounts and rights to an answer.
func Add(answer *object.Answer, plugins ...Plugin) {
	added := map[string]bool{}
	for _, p := range plugins {
		// Plugins may have the same account, and Drivers of one type do by default.
		if !added[p.ServiceAccount] {
			answer.Add(object.Named(object.ServiceAccount, p.Namespace, p.ServiceAccount),
				provider.Rendered{Ownership: provider.OwnershipShared, Adopt: true})
		}
		added[p.ServiceAccount] = true
		p.addRole(answer, object.ClusterRole, object.ClusterRoleBinding, "-cr", p.Rights.cluster)
		p.addRole(answer, object.Role, object.RoleBinding, "-r", p.Rights.namespace)
	}
}

// addRole uses the namespaced Go types for both scopes, which share their fields.
func (p Plugin) addRole(answer *object.Answer, roleKind, bindingKind provider.Kind, suffix string, grants []grant) {
	var rules []rbacv1.PolicyRule
	for _, g := range grants {
		if slices.Contains(g.types, p.Type) {
			rules = append(rules, rbacv1.PolicyRule{
				APIGroups: []string{g.group}, Resources: g.resources, Verbs: g.verbs,
			})
		}
	}
	if len(rules) == 0 {
		return
	}
	var subjects []rbacv1.Subject
	for _, account := range p.accounts() {
		subjects = append(subjects, rbacv1.Subject{
			Kind: rbacv1.ServiceAccountKind, Namespace: p.Namespace, Name: account,
		})
	}
	role := object.Named(roleKind, p.Namespace, p.Workload+suffix)
	binding := object.Named(bindingKind, p.Namespace, role.Name+"b")
	answer.Add(rbacv1.Role{TypeMeta: role.TypeMeta, ObjectMeta: role.ObjectMeta, Rules: rules}, provider.Rendered{})
	answer.Add(rbacv1.RoleBinding{
		TypeMeta:   binding.TypeMeta,
		ObjectMeta: binding.ObjectMeta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: roleKind.Kind, Name: role.Name},
		Subjects:   subjects,
	}, provider.Rendered{Recreate: true})
}

package cli

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/host/internal/install"
)

// accessObjects returns the host's identity and rights, in the order to apply.
func accessObjects(options controller.Options, rbac controller.RBAC) []any {
	name, home := install.Name(options.Instance, options.Observe), options.Namespace
	account := install.ServiceAccount(options.Observe)
	labels := install.Labels()
	host := rbacv1ac.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(home).WithName(account)
	roleRef := func(kind, name string) *rbacv1ac.RoleRefApplyConfiguration {
		return rbacv1ac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind(kind).WithName(name)
	}
	role := func(namespace, name string, rules []rbacv1.PolicyRule) []any {
		return []any{
			rbacv1ac.Role(name, namespace).WithLabels(labels).WithRules(policyRules(rules)...),
			rbacv1ac.RoleBinding(name, namespace).WithLabels(labels).WithRoleRef(roleRef("Role", name)).
				WithSubjects(host),
		}
	}

	objects := []any{
		corev1ac.Namespace(home),
		corev1ac.ServiceAccount(account, home).WithLabels(labels),
		rbacv1ac.ClusterRole(name).WithLabels(labels).WithRules(policyRules(rbac.Cluster)...),
		rbacv1ac.ClusterRoleBinding(name).WithLabels(labels).WithRoleRef(roleRef("ClusterRole", name)).
			WithSubjects(host),
	}
	if movers := install.MoverNamespace(home); rbac.Namespaced[movers] != nil {
		level := map[string]string{"pod-security.kubernetes.io/enforce": "baseline"}
		objects = append(objects, corev1ac.Namespace(movers).WithLabels(level))
	}
	objects = append(objects, role(home, name+":leader-election", leaderElectionRules(options))...)
	for _, namespace := range slices.Sorted(maps.Keys(rbac.Namespaced)) {
		objects = append(objects, role(namespace, name, rbac.Namespaced[namespace])...)
	}
	return objects
}

// leaderElectionRules has two rules because RBAC cannot limit create by name.
func leaderElectionRules(options controller.Options) []rbacv1.PolicyRule {
	// A real host's account may also hold the observer's Lease, so that it can run with --observe.
	own := install.Name(options.Instance, options.Observe)
	leases := slices.Compact([]string{own, install.Name(options.Instance, true)})
	groups, resources := []string{"coordination.k8s.io"}, []string{"leases"}
	return []rbacv1.PolicyRule{
		{APIGroups: groups, Resources: resources, Verbs: []string{"create"}},
		{APIGroups: groups, Resources: resources, Verbs: []string{"get", "update"}, ResourceNames: leases},
	}
}

func policyRules(rules []rbacv1.PolicyRule) []*rbacv1ac.PolicyRuleApplyConfiguration {
	converted := make([]*rbacv1ac.PolicyRuleApplyConfiguration, len(rules))
	for i, rule := range rules {
		converted[i] = rbacv1ac.PolicyRule().WithAPIGroups(rule.APIGroups...).WithResources(rule.Resources...).
			WithResourceNames(rule.ResourceNames...).WithNonResourceURLs(rule.NonResourceURLs...).
			WithVerbs(rule.Verbs...)
	}
	return converted
}

package webhook

import (
	rbacv1 "k8s.io/api/rbac/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"

	"github.com/orlop-storage/orlop/core/provider"
)

// Grants lists the rights that the rendered roles hand out.
func Grants() []provider.Rule {
	return []provider.Rule{
		{Groups: []string{""}, Resources: []string{"serviceaccounts"}, Verbs: []string{"get", "list", "watch"}},
		{
			Groups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"create", "get", "update", "patch"},
			OnlyInRoles: true,
		},
	}
}

func (inst *installation) serviceAccount() *corev1ac.ServiceAccountApplyConfiguration {
	return corev1ac.ServiceAccount(name, inst.namespace)
}

func clusterRole() *rbacv1ac.ClusterRoleApplyConfiguration {
	return rbacv1ac.ClusterRole(name).WithRules(coreRule("serviceaccounts", "get", "watch", "list"))
}

// role is OpenShift's. The webhook never uses it, so a hardened one has none.
func (inst *installation) role() *rbacv1ac.RoleApplyConfiguration {
	return rbacv1ac.Role(name, inst.namespace).WithRules(
		coreRule("secrets", "create"),
		coreRule("secrets", "get", "update", "patch").WithResourceNames(name),
	)
}

func (inst *installation) clusterRoleBinding() *rbacv1ac.ClusterRoleBindingApplyConfiguration {
	return rbacv1ac.ClusterRoleBinding(name).WithRoleRef(roleRef("ClusterRole")).WithSubjects(inst.subject())
}

func (inst *installation) roleBinding() *rbacv1ac.RoleBindingApplyConfiguration {
	return rbacv1ac.RoleBinding(name, inst.namespace).WithRoleRef(roleRef("Role")).WithSubjects(inst.subject())
}

func (inst *installation) subject() *rbacv1ac.SubjectApplyConfiguration {
	return rbacv1ac.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(inst.namespace).WithName(name)
}

func roleRef(kind string) *rbacv1ac.RoleRefApplyConfiguration {
	return rbacv1ac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind(kind).WithName(name)
}

func coreRule(resource string, verbs ...string) *rbacv1ac.PolicyRuleApplyConfiguration {
	return rbacv1ac.PolicyRule().WithAPIGroups("").WithResources(resource).WithVerbs(verbs...)
}

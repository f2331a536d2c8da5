package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"

	"github.com/orlop-storage/orlop/core/controller"
)

const serviceAccount = "orlop"

// installName names an instance's roles, its bindings and its Lease.
func installName(instance string) string { return strings.TrimSuffix("orlop-"+instance, "-") }

func newManifestsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print the CRDs and the RBAC objects that a host needs",
		Long: `Print, as YAML documents, the CRDs, the namespace, the service account "orlop" and
the least rights that the chosen providers and controllers need. No cluster is asked.

Give it the flags and the provider settings that 'orlop run' will have. Watched
namespaces other than the host's own must exist already.`,
		Example: `  orlop manifests --providers azure-blob | kubectl apply --server-side -f -`,
		Args:    cobra.NoArgs,
	}
	plugins, controllers := addPluginFlags(cmd), addControllerFlags(cmd)
	onlyCRDs := cmd.Flags().Bool("crds", false, "print only the CRDs")
	nodeAgent := addAgentInstallFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("crds", "agent")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		running, err := plugins.start(cmd)
		if err != nil {
			return err
		}
		defer running.Stop()
		options, err := controllers.build(cmd, running.Providers())
		if err != nil {
			return err
		}
		objects, err := manifests(cmd.Context(), options, *onlyCRDs)
		if err != nil {
			return err
		}
		return printDocuments(cmd.OutOrStdout(), append(objects, nodeAgent.manifests(options.Namespace)...))
	}
	return cmd
}

func manifests(ctx context.Context, options controller.Options, onlyCRDs bool) ([]any, error) {
	crds, err := controller.CRDs(ctx, options)
	if err != nil {
		return nil, err
	}
	var objects []any
	for _, crd := range crds {
		objects = append(objects, crd)
	}
	if onlyCRDs {
		return objects, nil
	}
	rbac, err := controller.Rules(ctx, options)
	if err != nil {
		return nil, err
	}
	return append(objects, accessObjects(options, rbac)...), nil
}

// accessObjects returns the host's identity and rights, in the order to apply.
func accessObjects(options controller.Options, rbac controller.RBAC) []any {
	name, home := installName(options.Instance), options.Namespace
	labels := map[string]string{"app.kubernetes.io/name": "orlop"}
	host := rbacv1ac.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(home).WithName(serviceAccount)
	roleRef := func(kind, name string) *rbacv1ac.RoleRefApplyConfiguration {
		return rbacv1ac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind(kind).WithName(name)
	}
	role := func(namespace, name string, rules []rbacv1.PolicyRule) []any {
		return []any{
			rbacv1ac.Role(name, namespace).WithLabels(labels).WithRules(policyRules(rules)...),
			rbacv1ac.RoleBinding(name, namespace).WithLabels(labels).WithRoleRef(roleRef("Role", name)).WithSubjects(host),
		}
	}

	objects := []any{
		corev1ac.Namespace(home),
		corev1ac.ServiceAccount(serviceAccount, home).WithLabels(labels),
		rbacv1ac.ClusterRole(name).WithLabels(labels).WithRules(policyRules(rbac.Cluster)...),
		rbacv1ac.ClusterRoleBinding(name).WithLabels(labels).WithRoleRef(roleRef("ClusterRole", name)).WithSubjects(host),
	}
	objects = append(objects, role(home, name+":leader-election", leaderElectionRules(name))...)
	for _, namespace := range slices.Sorted(maps.Keys(rbac.Namespaced)) {
		objects = append(objects, role(namespace, name, rbac.Namespaced[namespace])...)
	}
	return objects
}

// leaderElectionRules has two rules because RBAC cannot limit create by name.
func leaderElectionRules(lease string) []rbacv1.PolicyRule {
	groups, resources := []string{"coordination.k8s.io"}, []string{"leases"}
	return []rbacv1.PolicyRule{
		{APIGroups: groups, Resources: resources, Verbs: []string{"create"}},
		{APIGroups: groups, Resources: resources, Verbs: []string{"get", "update"}, ResourceNames: []string{lease}},
	}
}

func policyRules(rules []rbacv1.PolicyRule) []*rbacv1ac.PolicyRuleApplyConfiguration {
	converted := make([]*rbacv1ac.PolicyRuleApplyConfiguration, len(rules))
	for i, rule := range rules {
		converted[i] = rbacv1ac.PolicyRule().WithAPIGroups(rule.APIGroups...).WithResources(rule.Resources...).
			WithResourceNames(rule.ResourceNames...).WithNonResourceURLs(rule.NonResourceURLs...).WithVerbs(rule.Verbs...)
	}
	return converted
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/host/internal/install"
)

func newManifestsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "manifests [flags] [-- RUN FLAGS]",
		Short: "Print what installs a host, for kubectl apply",
		Long: `Print, as YAML documents, the CRDs, the namespace, the service account "orlop", the
least rights that the chosen providers and controllers need, and the admission policy
that refuses new pods a claim which a Share has closed. With the controller
self-service it adds tenants' rights to the roles admin, edit and view. No cluster is asked.

Give it the flags and the provider settings that 'orlop run' will have. Watched
namespaces other than the host's own must exist already. With a backup controller it
also prints the namespace of the Jobs that move volumes, unless you name another.

With --image it adds the Deployment, and so prints what the Helm chart installs.
The Deployment gets those flags and settings, and any flags that follow --.`,
		Example: `  orlop manifests --providers azure-blob | kubectl apply --server-side -f -
  orlop manifests --image example.com/orlop:v1 -- --log-format json`,
	}
	plugins, controllers := addPluginFlags(cmd), addControllerFlags(cmd)
	controllers.addMoverNamespaceFlag(cmd)
	onlyCRDs := cmd.Flags().Bool("crds", false, "print only the CRDs")
	withPolicy := cmd.Flags().Bool("admission-policy", true, "print the admission policy for Shares' claims")
	cmd.Flags().BoolVar(&controllers.options.Observe, "observe", false,
		"for 'orlop run --observe': only rights to read and a Lease, for the service account orlop-observer")
	withCIRole := cmd.Flags().Bool("ci-role", false,
		"add the ClusterRole orlop-ci, which can run plan, status, access and why, and cannot write or read Secrets")
	var skipped nameList
	cmd.Flags().Var(&skipped, "skip-crds", "names or groups of CRDs to leave out, because others own them")
	deployment, nodeAgent := addDeploymentFlags(cmd), addAgentInstallFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("crds", "agent")
	cmd.MarkFlagsMutuallyExclusive("crds", "image")
	cmd.MarkFlagsMutuallyExclusive("crds", "ci-role")
	cmd.MarkFlagsMutuallyExclusive("observe", "agent")
	cmd.RunE = func(cmd *cobra.Command, runArgs []string) error {
		if err := cmp.Or(deployment.check(cmd, runArgs), nodeAgent.check(cmd, deployment.host)); err != nil {
			return err
		}
		running, err := plugins.start(cmd)
		if err != nil {
			return err
		}
		defer running.Stop()
		options, err := controllers.build(cmd, running.Providers())
		if err != nil {
			return err
		}
		objects, err := crdObjects(cmd.Context(), options, skipped)
		if err != nil {
			return err
		}
		if *onlyCRDs {
			return printDocuments(cmd.OutOrStdout(), objects)
		}
		rbac, err := controller.Rules(cmd.Context(), options)
		if err != nil {
			return err
		}
		objects = append(objects, accessObjects(options, rbac)...)
		if *withPolicy {
			policy, err := controller.AdmissionPolicy(cmd.Context(), options)
			if err != nil {
				return err
			}
			for _, object := range policy {
				object.SetLabels(install.Labels())
				objects = append(objects, object)
			}
		}
		tenantRoles, err := controller.TenantRoles(cmd.Context(), options)
		if err != nil {
			return err
		}
		for _, role := range tenantRoles {
			objects = append(objects, rbacv1ac.ClusterRole(role.Name).WithLabels(install.Labels()).
				WithLabels(role.Labels).WithRules(policyRules(role.Rules)...))
		}
		if *withCIRole {
			role, err := ciRole(cmd.Context(), options)
			if err != nil {
				return err
			}
			objects = append(objects, role)
		}
		pods, err := deployment.manifests(cmd, options)
		if err != nil {
			return err
		}
		agents := nodeAgent.manifests(options.Namespace, deployment.host)
		return printDocuments(cmd.OutOrStdout(), slices.Concat(objects, pods, agents))
	}
	return cmd
}

func crdObjects(ctx context.Context, options controller.Options, skipped []string) ([]any, error) {
	crds, err := controller.CRDs(ctx, options)
	if err != nil {
		return nil, err
	}
	var objects []any
	unmatched := sets.New(skipped...)
	for _, crd := range crds {
		_, group, _ := strings.Cut(crd.GetName(), ".")
		unmatched.Delete(crd.GetName(), group)
		if !slices.Contains(skipped, crd.GetName()) && !slices.Contains(skipped, group) {
			objects = append(objects, crd)
		}
	}
	if len(unmatched) > 0 {
		return nil, fmt.Errorf("--skip-crds: %s is not the name or the group of a CRD that would be printed",
			sets.List(unmatched)[0])
	}
	return objects, nil
}

package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/plugin/supervisor"
)

// pluginValues is one entry under "plugins" in the Helm chart's values.
type pluginValues struct {
	Image string `json:"image"`
	// Path is where the program is in the image.
	Path   string `json:"path"`
	SHA256 string `json:"sha256,omitempty"`
	// ClusterRules and NamespaceRules are what the host needs for this plugin
	// beyond its own rights. The latter hold in each namespace that it watches.
	ClusterRules   []rbacv1.PolicyRule `json:"clusterRules,omitempty"`
	NamespaceRules []rbacv1.PolicyRule `json:"namespaceRules,omitempty"`
	// OtherNamespaceRules hold in just the namespace that is their key.
	OtherNamespaceRules map[string][]rbacv1.PolicyRule `json:"otherNamespaceRules,omitempty"`
	CRDs                []*unstructured.Unstructured   `json:"crds,omitempty"`
}

func newProviderValuesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "values PATH --image IMAGE",
		Short: "Print the Helm values that add a plugin to a host",
		Long: `Print the Helm values that add the plugin at PATH to Orlop's chart: its image, its
CRDs, and the rights that it needs the host to have. The image must hold the
program at its root. The plugin's settings come from the environment.`,
		Example: "  orlop provider values bin/orlop-provider-acme --image example.com/acme:v1 > acme.yaml",
		Args:    cobra.ExactArgs(1),
	}
	image := cmd.Flags().String("image", "", "`image` that holds the plugin")
	_ = cmd.MarkFlagRequired("image")
	pin := cmd.Flags().String("pin", "", "the program's `file` as it is in the image, to pin its checksum")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file := filepath.Base(args[0])
		name, ok := strings.CutPrefix(file, supervisor.FilePrefix)
		if !ok {
			return fmt.Errorf("%s is not named %sNAME, so no host would load it", args[0], supervisor.FilePrefix)
		}
		values := pluginValues{Image: *image, Path: "/" + file}
		if *pin != "" {
			program, err := os.ReadFile(*pin)
			if err != nil {
				return err
			}
			values.SHA256 = fmt.Sprintf("%x", sha256.Sum256(program))
		}
		plugin := pluginFlags{supervisor.Options{Dir: filepath.Dir(args[0]), Names: []string{name}}}
		running, err := plugin.start(cmd)
		if err != nil {
			return err
		}
		defer running.Stop()
		if err := values.addNeeds(cmd.Context(), controller.Options{Providers: running.Providers()}); err != nil {
			return err
		}
		return printYAML(cmd.OutOrStdout(), map[string]map[string]pluginValues{"plugins": {name: values}})
	}
	return cmd
}

// addNeeds adds what a host with the plugin needs, and one without does not.
func (v *pluginValues) addNeeds(ctx context.Context, withPlugin controller.Options) error {
	rbac, rbacErr := controller.Rules(ctx, withPlugin)
	crds, crdsErr := controller.CRDs(ctx, withPlugin)
	baseRBAC, baseRBACErr := controller.Rules(ctx, controller.Options{})
	baseCRDs, baseCRDsErr := controller.CRDs(ctx, controller.Options{})
	if err := cmp.Or(rbacErr, crdsErr, baseRBACErr, baseCRDsErr); err != nil {
		return err
	}
	const home = controller.DefaultNamespace
	v.ClusterRules = without(rbac.Cluster, baseRBAC.Cluster)
	v.NamespaceRules = without(rbac.Namespaced[home], baseRBAC.Namespaced[home])
	v.OtherNamespaceRules = rbac.Namespaced
	delete(v.OtherNamespaceRules, home)
	v.CRDs = without(crds, baseCRDs)
	return nil
}

func without[T any](all, unwanted []T) []T {
	return slices.DeleteFunc(all, func(item T) bool {
		return slices.ContainsFunc(unwanted, func(other T) bool { return reflect.DeepEqual(item, other) })
	})
}

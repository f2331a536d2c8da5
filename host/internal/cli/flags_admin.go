package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/admin"
	"github.com/orlop-storage/orlop/core/provider"
)

// adminFlags are the flags of the commands that act on a cluster's Orlop objects.
type adminFlags struct {
	cluster *clusterFlags
	// plugins is nil for a command that has no use for the providers' kinds.
	plugins   *pluginFlags
	instance  string
	namespace string
	// removals has the host's limits, for a command that predicts holds.
	removals controllerFlags
}

func addAdminFlags(cmd *cobra.Command, plugins *pluginFlags, namespaceUsage string) *adminFlags {
	f := addClusterScopedAdminFlags(cmd, plugins)
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", namespaceUsage)
	return f
}

// addClusterScopedAdminFlags is [addAdminFlags] without --namespace.
func addClusterScopedAdminFlags(cmd *cobra.Command, plugins *pluginFlags) *adminFlags {
	f := &adminFlags{cluster: addClusterFlags(cmd), plugins: plugins}
	cmd.Flags().StringVar(&f.instance, "instance", "", "`name` of the Orlop instance (default: the unnamed one)")
	return f
}

func (f *adminFlags) client(cmd *cobra.Command) (*admin.Client, error) {
	config, err := f.cluster.restConfig()
	if err != nil {
		return nil, err
	}
	options := admin.Options{Instance: f.instance}
	if f.plugins != nil {
		if options.Sources, err = f.sourceKinds(cmd); err != nil {
			return nil, err
		}
	}
	return admin.New(config, options)
}

// clientWithProviders leaves the plugins running, until stop is called.
func (f *adminFlags) clientWithProviders(cmd *cobra.Command) (client *admin.Client, stop func(), err error) {
	config, err := f.cluster.restConfig()
	if err != nil {
		return nil, nil, err
	}
	limit, fraction, err := f.removals.removalLimits(cmd)
	if err != nil {
		return nil, nil, err
	}
	running, err := f.plugins.start(cmd)
	if err != nil {
		return nil, nil, err
	}
	options := admin.Options{
		Instance: f.instance, Providers: running.Providers(), RemovalLimit: limit, RemovalFraction: fraction,
	}
	if client, err = admin.New(config, options); err != nil {
		running.Stop()
	}
	return client, running.Stop, err
}

func (f *adminFlags) sourceKinds(cmd *cobra.Command) ([]provider.SourceKind, error) {
	running, err := f.plugins.start(cmd)
	if err != nil {
		return nil, err
	}
	defer running.Stop()
	var kinds []provider.SourceKind
	for _, plugin := range running.Plugins() {
		description, err := plugin.Describe(cmd.Context(), provider.DescribeRequest{})
		if err != nil {
			cmd.PrintErrf("Warning: the kinds of provider %s are left out: %v\n", plugin.Name(), err)
		}
		kinds = append(kinds, description.Sources...)
	}
	return kinds, nil
}

// ref reads KIND/NAME or KIND NAME, as kubectl does.
func (f *adminFlags) ref(args []string) (admin.Ref, error) {
	parts := strings.Split(strings.Join(args, "/"), "/")
	if len(parts) != 2 || parts[0] == "" || parts[1] == "" {
		return admin.Ref{}, errors.New("name one object as KIND/NAME, such as share/census")
	}
	return admin.Ref{Kind: parts[0], Namespace: f.namespace, Name: parts[1]}, nil
}

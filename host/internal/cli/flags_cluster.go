package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"

	"github.com/orlop-storage/orlop/core/provider"
)

// clusterFlags are kubectl's connection flags. They leave out --namespace, as
// what it means depends on the command.
type clusterFlags struct {
	config *genericclioptions.ConfigFlags
}

func addClusterFlags(cmd *cobra.Command) *clusterFlags {
	config := genericclioptions.NewConfigFlags(true)
	config.Namespace, config.CacheDir = nil, nil
	flags := pflag.NewFlagSet("cluster", pflag.ContinueOnError)
	config.AddFlags(flags)
	// Twenty flags that every kubectl user knows would bury the command's own.
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "kubeconfig" && flag.Name != "context" })
	flags.Lookup("kubeconfig").Usage = "path of the kubeconfig file; kubectl's other connection flags, " +
		"such as --server and --as, work too"
	flags.Lookup("context").Usage = "kubeconfig context to use"
	cmd.Flags().AddFlagSet(flags)
	return &clusterFlags{config: config}
}

// restConfig says how to reach the cluster, from a kubeconfig or from in a pod.
func (f *clusterFlags) restConfig() (*rest.Config, error) {
	config, err := f.config.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	if f.isFallback(config) {
		return nil, errors.New(
			"no cluster is configured: pass --kubeconfig or --context, set KUBECONFIG, or run in a pod")
	}
	// The API server's own fairness limits requests better than a client can.
	config.QPS = -1
	config.UserAgent = "orlop/" + provider.BuildVersion()
	return config, nil
}

// isFallback reports whether config is only kubectl's last resort, localhost:8080.
func (f *clusterFlags) isFallback(config *rest.Config) bool {
	if config.Host != "http://localhost:8080" || *f.config.APIServer != "" {
		return false
	}
	raw, err := f.config.ToRawKubeConfigLoader().RawConfig()
	return err != nil || raw.Contexts[cmp.Or(*f.config.Context, raw.CurrentContext)] == nil
}

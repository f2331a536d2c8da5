package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/host/internal/install"
)

// deploymentFlags add the host's own pods to what `orlop manifests` prints.
type deploymentFlags struct {
	host                     install.Host
	pluginImages, pluginSums nameList
}

func addDeploymentFlags(cmd *cobra.Command) *deploymentFlags {
	f, flags := &deploymentFlags{}, cmd.Flags()
	flags.StringVar(&f.host.Image, "image", "", "add a Deployment that runs the host from this `image`")
	flags.Int32Var(&f.host.Replicas, "replicas", 2, "the Deployment's replicas")
	flags.Var((*nameList)(&f.host.PullSecrets), "image-pull-secrets",
		"Secrets for pulling the host's, the plugins' and the agent's images")
	flags.StringVar(&f.host.CABundle, "ca-bundle", "",
		"`name` of a ConfigMap of PEM files, to trust as well as the public CAs")
	flags.Var(&f.pluginImages, "plugin-image",
		"`name=image` of a loaded plugin that the pod takes from the root of its own image; may be repeated")
	flags.Var(&f.pluginSums, "plugin-sha256",
		"`name=sum` that the file in that image must have; repeat it for more architectures")
	flags.BoolVar(&f.host.AssignedUser, "assigned-user", false,
		"name no user for a pod with --plugin-image, since the cluster assigns one, as OpenShift does")
	return f
}

// check refuses flags that would have no effect, and keeps runArgs for the host.
func (f *deploymentFlags) check(cmd *cobra.Command, runArgs []string) error {
	if len(runArgs) > 0 && cmd.ArgsLenAtDash() != 0 {
		return fmt.Errorf("unexpected argument %q; flags for 'orlop run' go after --", runArgs[0])
	}
	if f.host.Image == "" {
		needImage := []string{"image", "replicas", "ca-bundle", "plugin-image", "plugin-sha256", "assigned-user"}
		for _, name := range needImage {
			if cmd.Flags().Changed(name) {
				return fmt.Errorf("--%s is for the Deployment, which needs an image in --image", name)
			}
		}
		if len(runArgs) > 0 {
			return errors.New("flags after -- are for the Deployment, which needs an image in --image")
		}
	}
	if f.host.Replicas < 0 {
		return fmt.Errorf("--replicas %d is negative", f.host.Replicas)
	}
	f.host.Args = runArgs
	return checkRunArgs(runArgs)
}

// checkRunArgs refuses flags that `orlop run` would reject in the pod, or that would change the rights
// which it needs.
func checkRunArgs(args []string) error {
	run := newRunCommand()
	if err := errors.Join(run.ParseFlags(args), run.ValidateArgs(run.Flags().Args())); err != nil {
		return fmt.Errorf("after --: %w", err)
	}
	setByManifests := []string{
		"namespace", "watch-namespaces", "providers", "controllers", "instance", "plugin-dir", "plugin-pins",
		"leader-elect", "observe", "mover-namespace",
	}
	var err error
	run.Flags().Visit(func(flag *pflag.Flag) {
		if slices.Contains(setByManifests, flag.Name) {
			err = fmt.Errorf("--%s cannot come after --: the Deployment's follows from the flags before it, "+
				"as the host's rights do", flag.Name)
		}
	})
	return err
}

func (f *deploymentFlags) manifests(cmd *cobra.Command, options controller.Options) ([]any, error) {
	host := f.host
	if host.Image == "" {
		return nil, nil
	}
	if len(options.Providers) == 0 {
		return nil, errors.New("no plugins were found, so the host would have no rights for them; " +
			"put them beside orlop, or name their folder with --plugin-dir")
	}
	host.Namespace, host.Instance, host.Observe = options.Namespace, options.Instance, options.Observe
	host.Controllers, host.WatchNamespaces = options.Controllers, options.WatchNamespaces
	host.MoverNamespace = options.Movers.Namespace
	host.Settings = map[string]string{}
	for _, p := range options.Providers {
		description, err := p.Describe(cmd.Context(), provider.DescribeRequest{})
		if err != nil {
			return nil, err
		}
		host.Providers = append(host.Providers, description.Name)
		for _, setting := range description.Settings {
			if value, set := os.LookupEnv(setting.Name); set {
				cmd.PrintErrf("The Deployment gets %s's setting %s from this environment.\n",
					description.Name, setting.Name)
				host.Settings[setting.Name] = value
			}
		}
	}
	var err error
	if host.Plugins, err = f.plugins(host.Providers); err != nil {
		return nil, err
	}
	return host.Manifests(), nil
}

var sha256Sum = regexp.MustCompile(`^[[:xdigit:]]{64}$`)

func (f *deploymentFlags) plugins(loaded []string) (map[string]install.Plugin, error) {
	plugins := map[string]install.Plugin{}
	for _, item := range f.pluginImages {
		name, image, _ := strings.Cut(item, "=")
		if image == "" || !slices.Contains(loaded, name) {
			return nil, fmt.Errorf("--plugin-image %s is not NAME=IMAGE for a loaded plugin (%s); "+
				"its rights come from a copy in --plugin-dir", item, strings.Join(loaded, ", "))
		}
		plugins[name] = install.Plugin{Image: image}
	}
	for _, item := range f.pluginSums {
		name, sum, _ := strings.Cut(item, "=")
		plugin, ok := plugins[name]
		if !ok || !sha256Sum.MatchString(sum) {
			return nil, fmt.Errorf(
				"--plugin-sha256 %s is not the name of a --plugin-image, = and 64 hexadecimal digits", item)
		}
		plugin.Sums = append(plugin.Sums, sum)
		plugins[name] = plugin
	}
	return plugins, nil
}

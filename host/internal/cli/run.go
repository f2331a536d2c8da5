package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/heap"
	"github.com/orlop-storage/orlop/core/leader"
	"github.com/orlop-storage/orlop/core/plugin/supervisor"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/host/internal/install"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

type runCommand struct {
	cluster     *clusterFlags
	plugins     *pluginFlags
	controllers *controllerFlags
	logs        *logFlags
	manager     manager.Options
}

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controllers",
		Long: `Run the controllers until a signal ends them, in a pod or from a kubeconfig.
The cluster needs what 'orlop manifests' prints for the same flags.`,
		Example: `  orlop manifests | kubectl apply --server-side -f -
  orlop run --providers azure-blob --workers 8,share=16`,
		Args: cobra.NoArgs,
	}
	r := &runCommand{
		cluster: addClusterFlags(cmd), plugins: addPluginFlags(cmd), controllers: addControllerFlags(cmd),
		logs: addLogFlags(cmd),
	}
	addLeaderFlags(cmd, &r.manager)
	r.controllers.addDecisionFlags(cmd)
	r.controllers.addRuntimeFlags(cmd)
	r.controllers.addMoverFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&r.controllers.options.Observe, "observe", false,
		"watch and plan, and only log and count what would change; write nothing but a Lease of its own")
	flags.Lookup("namespace").Usage = "the host's own namespace; in a pod, the default is the pod's"
	flags.StringVar(&r.manager.Metrics.BindAddress, "metrics-bind-address", ":8080", "`address` of /metrics; 0 is off")
	flags.StringVar(&r.manager.HealthProbeBindAddress, "health-probe-bind-address", ":8081",
		"`address` of /healthz and /readyz; 0 is off")
	flags.StringVar(&r.manager.PprofBindAddress, "pprof-bind-address", "0",
		"`address` of /debug/pprof, whose profiles can hold secrets; 0 is off")
	cmd.RunE = r.run
	return cmd
}

func (r *runCommand) run(cmd *cobra.Command, _ []string) error {
	ctx, log := cmd.Context(), r.logs.logger(cmd)
	options, err := r.controllers.build(cmd, nil)
	if err != nil {
		return err
	}
	config, err := r.cluster.restConfig()
	if err != nil {
		return err
	}
	if !cmd.Flags().Changed("namespace") {
		options.Namespace = cmp.Or(podNamespace(config), options.Namespace)
		options.Movers.Namespace = r.controllers.moverNamespace(options.Namespace)
	}
	r.manager.LeaderElectionNamespace = options.Namespace
	r.manager.LeaderElectionID = install.Name(options.Instance, options.Observe)
	mgr, err := leader.NewManager(config, r.manager)
	if err != nil {
		return fmt.Errorf("set up the manager: %w", err)
	}
	log.Info("starting", "version", provider.BuildVersion(), "namespace", options.Namespace, "server", config.Host,
		"observe", options.Observe)

	go heap.Tune(ctx)
	plugins, err := r.startPlugins(ctx, log)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer plugins.Stop()

	options.Providers, options.Logger, options.Metrics = plugins.Providers(), log, metrics.Registry
	if err := setUp(ctx, mgr, options, plugins); err != nil {
		return unlessStopped(ctx, err)
	}
	return mgr.Start(ctx)
}

func (r *runCommand) startPlugins(ctx context.Context, log *slog.Logger) (*supervisor.Supervisor, error) {
	options := r.plugins.options
	options.Logger, options.Metrics = log, metrics.Registry
	plugins, err := supervisor.Start(ctx, options)
	if err == nil && len(plugins.Plugins()) == 0 {
		log.Warn("no plugins were found " + r.plugins.searchedIn())
	}
	return plugins, err
}

func setUp(ctx context.Context, mgr manager.Manager, options controller.Options, plugins *supervisor.Supervisor) error {
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	// The manager gives up the Lease once its runnables have ended. Stopping the plugins in a runnable
	// therefore ends their work before the next leader begins.
	stopPlugins := manager.RunnableFunc(func(ctx context.Context) error {
		<-ctx.Done()
		plugins.Stop()
		return nil
	})
	if err := mgr.Add(stopPlugins); err != nil {
		return err
	}
	return controller.SetupContext(ctx, mgr, options)
}

// podNamespace returns the pod's namespace, if config is the pod's own.
func podNamespace(config *rest.Config) string {
	if path.Dir(config.BearerTokenFile) != path.Dir(podNamespaceFile) {
		return ""
	}
	namespace, _ := os.ReadFile(podNamespaceFile)
	return strings.TrimSpace(string(namespace))
}

// unlessStopped drops the error of a start that a signal cut short.
func unlessStopped(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

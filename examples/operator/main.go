// Command operator turns each Workspace into a namespace and its storage, and
// embeds Orlop to serve that storage. docs/embedding.md walks through it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"

	orlopv1alpha1 "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/leader"
	"github.com/orlop-storage/orlop/examples/operator/api/v1alpha1"
)

const (
	// instance keeps this operator's Orlop apart from any other in the cluster.
	instance  = "workspaces"
	namespace = "workspaces-system"
	// operatorName names the service account, the roles and the Lease.
	operatorName = "workspace-operator"
)

func main() {
	settings := ctrl.Options{LeaderElectionID: operatorName, LeaderElectionNamespace: namespace}
	flag.BoolVar(&settings.LeaderElection, "leader-elect", false, "work only while holding a Lease")
	flag.StringVar(&settings.Metrics.BindAddress, "metrics-bind-address", "0", "`address` of /metrics; 0 is off")
	flag.StringVar(&settings.HealthProbeBindAddress, "health-probe-bind-address", "0", "`address` of /readyz; 0 is off")
	onlyManifests := flag.Bool("manifests", false, "print the CRDs and RBAC objects that the operator needs, and exit")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "unexpected argument %q; see --help\n", flag.Arg(0))
		os.Exit(2)
	}

	ctx, log := ctrl.SetupSignalHandler(), slog.New(slog.NewTextHandler(os.Stderr, nil))
	ctrl.SetLogger(logr.FromSlogHandler(log.Handler()))
	err := withOrlop(ctx, log, func(orlop controller.Options) error {
		if *onlyManifests {
			return printManifests(ctx, os.Stdout, orlop)
		}
		return run(ctx, settings, orlop)
	})
	if err != nil {
		log.Error(err.Error())
		os.Exit(1)
	}
}

func run(ctx context.Context, settings ctrl.Options, orlop controller.Options) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	// The scheme serves the Workspace controller. Orlop brings its own.
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, orlopv1alpha1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	settings.Scheme = scheme
	mgr, err := leader.NewManager(config, settings)
	if err != nil {
		return err
	}
	if err := controller.SetupContext(ctx, mgr, orlop); err != nil {
		return err
	}
	if err := setupWorkspaces(mgr); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

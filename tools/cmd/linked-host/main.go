// Command linked-host is `orlop run` with its providers linked in, against which
// the benchmark measures what a plugin process costs.
package main

import (
	"flag"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/heap"
	"github.com/orlop-storage/orlop/core/provider"
	azureblob "github.com/orlop-storage/orlop/providers/azure-blob"
	"github.com/orlop-storage/orlop/providers/ceph"
)

func main() {
	if err := run(); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

func run() error {
	var options controller.Options
	var manager ctrl.Options
	flag.StringVar(&options.Namespace, "namespace", "", "the host's own namespace")
	flag.StringVar(&manager.Metrics.BindAddress, "metrics-bind-address", "0", "address of /metrics")
	flag.StringVar(&manager.HealthProbeBindAddress, "health-probe-bind-address", "0", "address of /readyz")
	name := flag.String("providers", "", "azure-blob or ceph")
	flag.Parse()
	options.Providers = map[string][]provider.Provider{"azure-blob": {azureblob.New()}, "ceph": {ceph.New()}}[*name]

	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), manager)
	if err != nil {
		return err
	}
	if err := controller.Setup(mgr, options); err != nil {
		return err
	}
	ctx := ctrl.SetupSignalHandler()
	go heap.Tune(ctx)
	return mgr.Start(ctx)
}

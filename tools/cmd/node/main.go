// Command node runs Orlop on a real node until it is interrupted. `make node` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/node"
)

const interrupted = 130 // as in a shell

func main() {
	nodectl := flag.String("nodectl", "bin/nodectl", "where to write the `script` that is kubectl for the cluster")
	flag.Parse()
	os.Exit(run(*nodectl))
}

func run(nodectl string) int {
	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	go stopWithParent(stop)

	var scope testbed.Scope
	started := make(chan error, 1)
	go func() { started <- scope.Run(func() { start(&scope, nodectl) }) }()
	select {
	case <-signalled.Done():
		_ = scope.Close() // The interrupted start fails, which needs no report.
		return interrupted
	case err := <-started:
		if err == nil {
			<-signalled.Done()
		}
	}
	if err := scope.Close(); err != nil {
		fmt.Fprintln(os.Stderr, "The node failed:", err)
		return 1
	}
	return 0
}

// stopWithParent is for a make that is killed, and so passes no signal on.
func stopWithParent(stop func()) {
	for parent := os.Getppid(); os.Getppid() == parent; {
		time.Sleep(200 * time.Millisecond)
	}
	stop()
}

func start(t testbed.T, nodectl string) {
	testbed.Must(t, node.Available())
	fmt.Println("Building Orlop's image, and starting a node")
	opts := realnode.Options{Repository: true}
	providers, err := os.ReadDir(testbed.Path(t, "providers"))
	testbed.Must(t, err)
	for _, provider := range providers {
		opts.Providers = append(opts.Providers, provider.Name())
	}
	site := realnode.Start(t, opts)
	csi.StartOn(t, site.Env, site.Node, csi.DriverName, csi.StorageClass)
	site.WriteKubectl(nodectl)
	fmt.Printf(`
  kubectl   %s
  orlop     KUBECONFIG=%s %s
  Backends  %s, whose volumes mount, and %s, for backups, with a repository
  class     %s, for CSI volumes with snapshots
  image     %s
  logs      %s

Ctrl-C stops the node and removes all of it.
ready
`, nodectl, site.Cluster.Kubeconfig, filepath.Join(site.Dir, "orlop"),
		realnode.AzureBackend, realnode.VaultBackend, csi.StorageClass, node.BusyboxImage, site.Node.Dir())
}

// Command orlop runs a Kubernetes cluster's storage plumbing, and inspects it.
package main

import (
	"os"

	"github.com/orlop-storage/orlop/host/internal/cli"
)

func main() { os.Exit(cli.Main()) }

// Command orlop-provider-nfs serves the NFS provider as a plugin.
package main

import (
	"github.com/orlop-storage/orlop/core/plugin"
	nfs "github.com/orlop-storage/orlop/examples/provider-nfs"
)

func main() { plugin.Serve(nfs.New()) }

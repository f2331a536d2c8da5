// Command orlop-provider-ceph serves the ceph provider as an Orlop plugin.
package main

import (
	"github.com/orlop-storage/orlop/core/plugin"
	"github.com/orlop-storage/orlop/providers/ceph"
)

func main() { plugin.Serve(ceph.New()) }

// Command orlop-provider-nfs-claims is the nfs-claims provider as a plugin.
package main

import (
	"github.com/orlop-storage/orlop/core/plugin"
	nfsclaims "github.com/orlop-storage/orlop/providers/nfs-claims"
)

func main() { plugin.Serve(nfsclaims.New()) }

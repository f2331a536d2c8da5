// Command orlop-provider-assigning is a test provider whose backend assigns the
// handles of its volumes, as most block storage does.
package main

import (
	"github.com/orlop-storage/orlop/core/plugin"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

func main() {
	plugin.Serve(memprovider.New(memprovider.Options{Name: "assigning", AssignHandles: true}))
}

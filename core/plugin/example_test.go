package plugin_test

import (
	"github.com/orlop-storage/orlop/core/plugin"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

// This is the whole main function of orlop-provider-memory.
func ExampleServe() {
	plugin.Serve(memprovider.New(memprovider.Options{}))
}

// Command orlop-provider-sample serves the provider that the suites are tested on.
package main

import (
	"github.com/orlop-storage/orlop/core/plugin"
	"github.com/orlop-storage/orlop/core/provider/providertest/internal/sample"
)

func main() { plugin.Serve(sample.New()) }

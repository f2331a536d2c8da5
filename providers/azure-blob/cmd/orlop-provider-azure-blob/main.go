// Command orlop-provider-azure-blob is the azure-blob provider as a plugin.
package main

import (
	"github.com/orlop-storage/orlop/core/plugin"
	azureblob "github.com/orlop-storage/orlop/providers/azure-blob"
)

func main() { plugin.Serve(azureblob.New()) }

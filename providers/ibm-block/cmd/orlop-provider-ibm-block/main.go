// Command orlop-provider-ibm-block is the ibm-block provider as a plugin.
package main

import (
	"github.com/orlop-storage/orlop/core/plugin"
	ibmblock "github.com/orlop-storage/orlop/providers/ibm-block"
)

func main() { plugin.Serve(ibmblock.New()) }

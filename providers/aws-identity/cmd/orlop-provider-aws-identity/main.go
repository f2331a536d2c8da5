// Command orlop-provider-aws-identity is the aws-identity provider as a plugin.
package main

import (
	"github.com/orlop-storage/orlop/core/plugin"
	awsidentity "github.com/orlop-storage/orlop/providers/aws-identity"
)

func main() { plugin.Serve(awsidentity.New()) }

// Command orlop-provider-bucket is the bucket provider as a plugin.
package main

import (
	"github.com/orlop-storage/orlop/core/plugin"
	"github.com/orlop-storage/orlop/providers/bucket"
)

func main() { plugin.Serve(bucket.New()) }

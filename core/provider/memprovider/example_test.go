package memprovider_test

import (
	"context"
	"fmt"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

// A test passes the provider to controller.Setup, which makes these calls, and
// then looks at what it holds.
func Example() {
	ctx, memory := context.Background(), memprovider.New(memprovider.Options{})
	req := provider.EnsureVolumesRequest{
		Volumes: []provider.Volume{{Name: "home/ada", Tenant: "ada"}, {Name: "census"}},
	}

	_, err := memory.EnsureVolumes(ctx, req)
	fmt.Println(memory.Volumes(), err)

	memory.RemoveVolume("census")
	memory.FailWith(provider.Errorf(provider.CodeUnavailable, "the backend is down"))
	_, err = memory.EnsureVolumes(ctx, req)
	fmt.Println(memory.Volumes(), err)
	// Output:
	// [census home/ada] <nil>
	// [home/ada] the backend is down
}

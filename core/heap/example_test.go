package heap_test

import (
	"context"

	"github.com/orlop-storage/orlop/core/heap"
)

// The garbage collector belongs to the whole process, so an operator's main starts Tune, once.
func ExampleTune() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go heap.Tune(ctx)
}

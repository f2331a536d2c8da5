package cli

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	quietSpell = 2 * time.Second
	// A spell is quiet below the first number of bytes allocated, and a burst is above the second.
	quietBytes, burstBytes = 1 << 20, 32 << 20
)

// returnMemoryWhenQuiet gives a burst's garbage back to the system. Go would keep
// as much again as is live, and a host is idle nearly all its life.
func returnMemoryWhenQuiet(ctx context.Context) {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atTick, atReturn uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(quietSpell):
		}
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-atTick < quietBytes && now-atReturn > burstBytes {
			debug.FreeOSMemory()
			atReturn = now
		}
		atTick = now
	}
}

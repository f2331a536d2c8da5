// Package heap suits Go's garbage collector to a controller, which works in short bursts and is
// idle for nearly all its life. The host and every plugin use it.
package heap

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	interval = 2 * time.Second
	// A process that allocates less than quietBytes in an interval is idle. Its garbage is worth
	// returning once it has allocated burstBytes.
	quietBytes, burstBytes = 1 << 20, 8 << 20
	// headroom is the least garbage between two collections.
	headroom = 16 << 20
	// smallestHeap is Go's own: it never collects a smaller one.
	smallestHeap = 4 << 20
)

// Tune runs until ctx ends. It has a small heap collected less often, unless GOGC is set, and
// returns a burst's garbage to the system, where Go would keep as much again as is live.
func Tune(ctx context.Context) {
	readings := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var atLastTick, atLastReturn uint64
	for {
		metrics.Read(readings)
		allocated, live := readings[0].Value.Uint64(), readings[1].Value.Uint64()
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(gcPercent(live))
		}
		if allocated-atLastTick < quietBytes && allocated-atLastReturn > burstBytes {
			debug.FreeOSMemory()
			debug.FreeOSMemory() // What a sync.Pool holds survives one collection.
			atLastReturn = allocated
		}
		atLastTick = allocated
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

func gcPercent(live uint64) int { return max(100, int(100*headroom/max(live, smallestHeap))) }

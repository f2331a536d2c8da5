package hostdef

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
)

// laneWidth is the most hosts that are worked on at once on one array.
const laneWidth = 4

// lanes limits the workers that one array can occupy. A host that finds its
// lane full gives its worker back, and is queued again when there is room.
type lanes struct {
	wake func(hostKey)

	mu      sync.Mutex
	byArray map[string]*lane
}

type lane struct {
	busy    sets.Set[hostKey]
	waiting []hostKey
}

func newLanes(wake func(hostKey)) *lanes { return &lanes{wake: wake, byArray: map[string]*lane{}} }

// enter reports whether the host may call its array now. An urgent one waits
// ahead of the routine checks.
func (l *lanes) enter(key hostKey, urgent bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byArray[key.arrayID] == nil {
		l.byArray[key.arrayID] = &lane{busy: sets.New[hostKey]()}
	}
	lane := l.byArray[key.arrayID]
	switch {
	case len(lane.busy) < laneWidth:
		lane.busy.Insert(key)
		return true
	case slices.Contains(lane.waiting, key):
	case urgent:
		lane.waiting = slices.Insert(lane.waiting, 0, key)
	default:
		lane.waiting = append(lane.waiting, key)
	}
	return false
}

// leave must follow every pass over a host, also one that did not enter: a host that
// was woken for a free slot and did not use it has to wake the next.
func (l *lanes) leave(key hostKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lane := l.byArray[key.arrayID]
	if lane == nil {
		return
	}
	switch lane.busy.Delete(key); {
	case len(lane.busy) < laneWidth && len(lane.waiting) > 0:
		l.wake(lane.waiting[0])
		lane.waiting = lane.waiting[1:]
	case len(lane.busy) == 0:
		delete(l.byArray, key.arrayID)
	}
}

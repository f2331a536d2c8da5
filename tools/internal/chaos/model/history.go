package model

import (
	"fmt"
	"slices"
	"strings"
)

// state is one desired state of one object.
type state struct {
	exists bool
	access Access
}

func (s state) String() string {
	switch {
	case !s.exists:
		return "absent"
	case s.access == Access{}:
		return "present"
	case s.access.Write:
		return "write " + s.access.Volume
	default:
		return "read " + s.access.Volume
	}
}

// history is all the desired states of one object, the oldest first. Each differs from the one before.
type history struct {
	states []state
	// cursor is the oldest state that Orlop can still be acting on.
	cursor int
	// settled is the state that held when the cluster last settled.
	settled int
	// allowed counts the removals that users have caused, and allowedBefore those from before it last settled.
	allowed, allowedBefore int
}

func newHistory() *history { return &history{states: []state{{}}} }

func (h *history) lastIndex() int { return len(h.states) - 1 }

func (h *history) last() state { return h.states[h.lastIndex()] }

func (h *history) add(next state) {
	if next != h.last() {
		h.states = append(h.states, next)
	}
}

// explainsCreation looks for a state that matches a new object, and moves the cursor there.
func (h *history) explainsCreation(matches func(Access) bool) bool {
	ahead := slices.IndexFunc(h.states[h.cursor:], func(s state) bool { return s.exists && matches(s.access) })
	h.cursor += max(0, ahead)
	return ahead >= 0
}

// explainsRemoval reports whether the desired state has changed since the one that an object was made for.
func (h *history) explainsRemoval(madeFor int) bool {
	switch {
	case h.allowedBefore > 0:
		h.allowedBefore--
	case h.allowed > 0:
		h.allowed--
	case madeFor < h.cursor: // A watch that has listed again can show the successor first.
	case h.cursor < h.lastIndex():
		h.cursor++
	default:
		return false
	}
	return true
}

// settle forgets the states from before the cluster settled the previous time. A cluster can look right while a
// watch still holds a change and its undoing, but not twice in a row.
func (h *history) settle() {
	h.cursor, h.settled = max(h.cursor, h.settled), h.lastIndex()
	h.allowedBefore, h.allowed = h.allowed, 0
}

func (h *history) String() string {
	var open []string
	for _, s := range h.states[h.cursor:] {
		open = append(open, fmt.Sprint(s))
	}
	return strings.Join(open, ", then ")
}

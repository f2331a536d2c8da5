package model

import (
	"fmt"
	"slices"
	"strings"
)

// want is one wish for one thing.
type want struct {
	exists bool
	reach  Reach
}

func (w want) String() string {
	switch {
	case !w.exists:
		return "absent"
	case w.reach == Reach{}:
		return "present"
	case w.reach.Write:
		return "write " + w.reach.Container
	default:
		return "read " + w.reach.Container
	}
}

// timeline is all that was wished for one thing. Neighbours differ.
type timeline struct {
	wants []want
	// cursor is the earliest wish that Orlop can still be acting on.
	cursor int
	// settled is the wish that held when the cluster last came to rest.
	settled int
	// pardons counts the removals that users have caused, and oldPardons those
	// from before the last rest.
	pardons, oldPardons int
}

func newTimeline() *timeline { return &timeline{wants: []want{{}}} }

func (t *timeline) last() want { return t.wants[len(t.wants)-1] }

func (t *timeline) add(next want) {
	if next != t.last() {
		t.wants = append(t.wants, next)
	}
}

// made reports whether some wish explains a new thing.
func (t *timeline) made(explains func(Reach) bool) bool {
	ahead := slices.IndexFunc(t.wants[t.cursor:], func(w want) bool { return w.exists && explains(w.reach) })
	t.cursor += max(0, ahead)
	return ahead >= 0
}

// removed reports whether the wish has changed since the thing was made.
func (t *timeline) removed() bool {
	switch {
	case t.oldPardons > 0:
		t.oldPardons--
	case t.pardons > 0:
		t.pardons--
	case t.cursor+1 < len(t.wants):
		t.cursor++
	default:
		return false
	}
	return true
}

// rest drops the excuses from before the previous rest. A cluster can look right
// while a watch still holds a change and its undoing, but not twice in a row.
func (t *timeline) rest() {
	t.cursor, t.settled = max(t.cursor, t.settled), len(t.wants)-1
	t.oldPardons, t.pardons = t.pardons, 0
}

func (t *timeline) String() string {
	var open []string
	for _, w := range t.wants[t.cursor:] {
		open = append(open, fmt.Sprint(w))
	}
	return strings.Join(open, ", then ")
}

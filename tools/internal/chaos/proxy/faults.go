package proxy

import (
	"slices"
	"sync"
	"time"
)

// Request is what a fault can tell of a request.
type Request struct {
	// Client is the sender's credential, which names it.
	Client       string
	Method, Path string
	Write, Watch bool
}

func (r Request) String() string { return r.Method + " " + r.Path }

// Effect is what goes wrong with a request. The zero value is nothing.
type Effect struct {
	// Delay holds the request up.
	Delay time.Duration
	// Status answers with this HTTP status, and Drop with none.
	Status int
	Drop   bool
	// AfterRun lets the request take effect first.
	AfterRun bool
	// Then runs once the request has taken effect, before it is answered.
	Then func()
}

// Fault is an effect on some requests.
type Fault struct {
	// Match chooses them. Nil is all.
	Match func(Request) bool
	Effect
}

// Faults is the faults that are in force. The zero value has none.
type Faults struct {
	mu      sync.Mutex
	active  []*Fault
	matched int
}

// Inject puts a fault in force until lift is called.
func (f *Faults) Inject(fault Fault) (lift func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.active = append(f.active, &fault)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.active = slices.DeleteFunc(f.active, func(other *Fault) bool { return other == &fault })
	}
}

// On returns the effect on a request: every delay, and the rest of the oldest
// fault that has more.
func (f *Faults) On(request Request) Effect {
	f.mu.Lock()
	defer f.mu.Unlock()
	var sum Effect
	var delay time.Duration
	hit := false
	for _, fault := range f.active {
		if fault.Match != nil && !fault.Match(request) {
			continue
		}
		hit, delay = true, delay+fault.Delay
		if !sum.fails() && sum.Then == nil {
			sum = fault.Effect
		}
	}
	if hit {
		f.matched++
	}
	sum.Delay = delay
	return sum
}

// Disturbed counts the requests that a fault has met.
func (f *Faults) Disturbed() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.matched
}

func (e Effect) fails() bool { return e.Drop || e.Status != 0 }

package arraysim

import (
	"net/http"
	"strings"
	"time"
)

// Call is one request.
type Call struct {
	// Command is "auth" for a login.
	Command string
	// Object is the name or id in the path.
	Object string
	Body   string
}

// IsWrite reports whether the command would change something.
func (c Call) IsWrite() bool { return c.Command != loginCommand && !strings.HasPrefix(c.Command, "ls") }

// Fault is what is to go wrong with a call. The zero value is nothing.
type Fault struct {
	// Delay holds the call up before it is run.
	Delay time.Duration
	// Status answers with this HTTP status.
	Status int
	// Drop breaks the call off with no answer.
	Drop bool
	// AfterRun lets the command take effect before Status or Drop does.
	AfterRun bool
	// Then runs once the command has taken effect, before it is answered.
	Then func()
}

// Hook sees each call before it is run. It may block, and may use the array.
type Hook func(Call) Fault

type faults struct {
	hook      Hook
	down      bool
	throttled int
	// lostAnswers counts, by command, the answers that are yet to be lost.
	lostAnswers map[string]int
}

// SetHook replaces the hook. Nil removes it.
func (a *Array) SetHook(hook Hook) { a.inject(func(f *faults) { f.hook = hook }) }

// SetDown makes the array break off every call, or stop doing so.
func (a *Array) SetDown(down bool) { a.inject(func(f *faults) { f.down = down }) }

// Throttle answers the next n calls with 429, as if other clients were busy.
// These do not count as violations.
func (a *Array) Throttle(n int) { a.inject(func(f *faults) { f.throttled = n }) }

// FailAfterWrite lets the next call of command take effect, and then reports
// that the backend is unavailable.
func (a *Array) FailAfterWrite(command string) {
	a.inject(func(f *faults) {
		if f.lostAnswers == nil {
			f.lostAnswers = map[string]int{}
		}
		f.lostAnswers[command]++
	})
}

func (a *Array) inject(change func(*faults)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.faults)
}

// faultFor returns the hook's fault if it has one, or else the one from SetDown, Throttle or FailAfterWrite.
func (a *Array) faultFor(call Call) Fault {
	a.mu.Lock()
	hook := a.faults.hook
	a.mu.Unlock()
	var fault Fault
	if hook != nil {
		fault = hook(call)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case fault.Drop || fault.Status != 0:
	case a.faults.down:
		fault.Drop = true
	case a.faults.throttled > 0:
		a.faults.throttled--
		fault.Status = http.StatusTooManyRequests
	case a.faults.lostAnswers[call.Command] > 0:
		a.faults.lostAnswers[call.Command]--
		fault.Status, fault.AfterRun = a.outageStatus(), true
	}
	return fault
}

func (a *Array) outageStatus() int {
	if a.has(OutageIs503) {
		return http.StatusServiceUnavailable
	}
	return http.StatusBadGateway
}

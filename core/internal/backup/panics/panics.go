// Package panics turns a panic into an error. controller-runtime recovers only
// its own workers, so a panic in any other goroutine would end the operator.
package panics

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
)

// framesShown keeps the error short enough for a status message.
const framesShown = 4

// ErrPanic is wrapped by every error that was a panic.
var ErrPanic = errors.New("a bug in Orlop caused a panic")

// Catch runs work, and returns its error or its panic.
func Catch(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v (at %s)", ErrPanic, cause, origin())
		}
	}()
	return work()
}

// Guard returns a function that calls [Catch], for an errgroup to run.
func Guard(work func() error) func() error {
	return func() error { return Catch(work) }
}

// origin lists the innermost calls that led to the panic which is being recovered.
func origin() string {
	const skip = 3 // runtime.Callers, origin and Catch's deferred function.
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(skip, callers)])
	var places []string
	for more := true; more && len(places) < framesShown; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			folder, file := path.Split(frame.File)
			places = append(places, fmt.Sprintf("%s/%s:%d", path.Base(folder), file, frame.Line))
		}
	}
	return strings.Join(places, ", from ")
}

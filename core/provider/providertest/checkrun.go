package providertest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	// repeats is how often a call is made to show that it may be repeated.
	repeats = 10
	// concurrency is how many goroutines call at once.
	concurrency = 8
)

// checkRun is one run of one check. As with testing.T, failing ends the check.
type checkRun struct {
	*testedProvider
	ctx      context.Context // As in testing.T.
	cleanups *cleanupList
}

// earlyEnd is the value that a check panics with, to end early.
type earlyEnd struct{ err error }

// skip is the error with which a check that does not apply ends.
type skip string

func (s skip) Error() string { return string(s) }

func (t *checkRun) catch(run func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case earlyEnd:
			err = cause.err
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	run()
	return nil
}

// stopIf ends the check with err, unless that is nil.
func (t *checkRun) stopIf(err error) {
	if err != nil {
		panic(earlyEnd{err})
	}
}

func (t *checkRun) require(condition bool, format string, args ...any) {
	if !condition {
		t.stopIf(fmt.Errorf(format, args...))
	}
}

// requireCode fails unless err has one of the codes. what names the call for the message.
func (t *checkRun) requireCode(what string, err error, codes ...provider.Code) {
	t.require(err != nil, "%s succeeded, but must fail with code %s", what, codes[0])
	t.require(slices.Contains(codes, provider.CodeOf(err)), "%s must fail with code %s, but gave %s: %v",
		what, codes[0], provider.CodeOf(err), err)
}

// concurrently runs work in many goroutines at once.
func (t *checkRun) concurrently(work func(i int)) {
	errs := make([]error, concurrency)
	var running sync.WaitGroup
	for i := range errs {
		running.Go(func() { errs[i] = t.catch(func() { work(i) }) })
	}
	running.Wait()
	for _, err := range errs {
		t.stopIf(err)
	}
}

// requireSame fails if repeated or concurrent calls of answer give different results.
func (t *checkRun) requireSame(what string, answer func() any) {
	first := answer()
	compare := func(int) {
		next := answer()
		t.require(reflect.DeepEqual(first, next), "%s gave different answers to the same request: %s",
			what, difference(first, next))
	}
	for i := range repeats {
		compare(i)
	}
	t.concurrently(compare)
}

// difference shows where two values begin to differ.
func difference(a, b any) string {
	left, _ := json.Marshal(a)
	right, _ := json.Marshal(b)
	i := 0
	for i < min(len(left), len(right)) && left[i] == right[i] {
		i++
	}
	around := func(text []byte) []byte { return text[max(0, i-60):min(len(text), i+60)] }
	return fmt.Sprintf("%s and then %s", around(left), around(right))
}

// call calls a method once, and gives up on it when the check's time is over.
func call[Req, Resp any](
	ctx context.Context, t *checkRun, method func(context.Context, Req) (Resp, error), req Req,
) (Resp, error) {
	var resp Resp
	var err error
	returned := make(chan error, 1)
	go func() { returned <- t.catch(func() { resp, err = method(ctx, req) }) }()
	select {
	case panicked := <-returned:
		t.stopIf(panicked)
	case <-t.ctx.Done():
		t.stopIf(fmt.Errorf("%s did not return: %w", methodName[Req](), t.ctx.Err()))
	}
	if err != nil {
		t.recordOutput(err)
	}
	return resp, err
}

// try calls a method, and waits out throttling as Orlop would.
func try[Req, Resp any](t *checkRun, method func(context.Context, Req) (Resp, error), req Req) (Resp, error) {
	for {
		resp, err := call(t.ctx, t, method, req)
		throttled, ok := errors.AsType[*provider.Error](err)
		if !ok || throttled.Code != provider.CodeThrottled {
			return resp, err
		}
		if !t.pause(throttled.RetryAfter) {
			return resp, err
		}
	}
}

// pause waits before a call is repeated, and reports whether the check has time left.
func (t *checkRun) pause(atLeast time.Duration) bool {
	select {
	case <-time.After(max(atLeast, 100*time.Millisecond)):
		return true
	case <-t.ctx.Done():
		return false
	}
}

// must is try, for a call that has to succeed.
func must[Req, Resp any](t *checkRun, method func(context.Context, Req) (Resp, error), req Req) Resp {
	resp, err := try(t, method, req)
	t.require(err == nil, "%s failed with code %s: %v", methodName[Req](), provider.CodeOf(err), err)
	return resp
}

func methodName[Req any]() string {
	return strings.TrimSuffix(reflect.TypeFor[Req]().Name(), "Request")
}

// recordOutput keeps text of the provider's that users would see, to be searched for credentials.
func (t *checkRun) recordOutput(values ...any) { _, _ = fmt.Fprintln(&t.output, values...) }

// as returns the provider as an interface that it says it serves.
func as[I any](t *checkRun) I {
	implementation, ok := t.provider.(I)
	t.require(ok, "the provider does not implement %s", reflect.TypeFor[I]().Name())
	return implementation
}

func (t *checkRun) cancelledContext() context.Context {
	ctx, cancel := context.WithCancel(t.ctx)
	cancel()
	return ctx
}

func randomName() string { return "orlop-test-" + strings.ToLower(rand.Text()[:8]) }

// withUnknownKey returns config with a key that no provider knows.
func (t *checkRun) withUnknownKey(config provider.Config) provider.Config {
	keys := map[string]json.RawMessage{"orlopTestUnknownKey": json.RawMessage("true")}
	if len(config) > 0 {
		t.stopIf(json.Unmarshal(config, &keys))
	}
	extended, err := json.Marshal(keys)
	t.stopIf(err)
	return extended
}

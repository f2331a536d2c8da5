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
	// crowd is how many goroutines call at once.
	crowd = 8
)

// trial is one run of one check. As with testing.T, failing ends the check.
type trial struct {
	*subject
	ctx      context.Context // As in testing.T.
	cleanups *cleanupList
}

// ending is the value that a trial panics with, to end early.
type ending struct{ err error }

// skip is the ending of a check that does not apply.
type skip string

func (s skip) Error() string { return string(s) }

func (t *trial) catch(run func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case ending:
			err = cause.err
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	run()
	return nil
}

func (t *trial) end(err error) {
	if err != nil {
		panic(ending{err})
	}
}

func (t *trial) require(condition bool, format string, args ...any) {
	if !condition {
		t.end(fmt.Errorf(format, args...))
	}
}

// requireCode fails unless err, which came of what, has one of the codes.
func (t *trial) requireCode(what string, err error, codes ...provider.Code) {
	t.require(err != nil, "%s succeeded, but must fail with code %s", what, codes[0])
	t.require(slices.Contains(codes, provider.CodeOf(err)), "%s must fail with code %s, but gave %s: %v",
		what, codes[0], provider.CodeOf(err), err)
}

// together runs work in many goroutines at once.
func (t *trial) together(work func(i int)) {
	errs := make([]error, crowd)
	var running sync.WaitGroup
	for i := range errs {
		running.Go(func() { errs[i] = t.catch(func() { work(i) }) })
	}
	running.Wait()
	for _, err := range errs {
		t.end(err)
	}
}

// requireSame fails if what gives different answers, in turn or at once.
func (t *trial) requireSame(what string, answer func() any) {
	first := answer()
	compare := func(int) {
		next := answer()
		t.require(reflect.DeepEqual(first, next), "%s gave different answers to the same request: %s",
			what, difference(first, next))
	}
	for i := range repeats {
		compare(i)
	}
	t.together(compare)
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
	ctx context.Context, t *trial, method func(context.Context, Req) (Resp, error), req Req,
) (Resp, error) {
	var resp Resp
	var err error
	returned := make(chan error, 1)
	go func() { returned <- t.catch(func() { resp, err = method(ctx, req) }) }()
	select {
	case panicked := <-returned:
		t.end(panicked)
	case <-t.ctx.Done():
		t.end(fmt.Errorf("%s did not return: %w", methodName[Req](), t.ctx.Err()))
	}
	if err != nil {
		t.hear(err)
	}
	return resp, err
}

// try calls a method, and waits out throttling as Orlop would.
func try[Req, Resp any](t *trial, method func(context.Context, Req) (Resp, error), req Req) (Resp, error) {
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
func (t *trial) pause(atLeast time.Duration) bool {
	select {
	case <-time.After(max(atLeast, 100*time.Millisecond)):
		return true
	case <-t.ctx.Done():
		return false
	}
}

// must is try, for a call that has to succeed.
func must[Req, Resp any](t *trial, method func(context.Context, Req) (Resp, error), req Req) Resp {
	resp, err := try(t, method, req)
	t.require(err == nil, "%s failed with code %s: %v", methodName[Req](), provider.CodeOf(err), err)
	return resp
}

func methodName[Req any]() string {
	return strings.TrimSuffix(reflect.TypeFor[Req]().Name(), "Request")
}

// hear notes what the provider has said to people.
func (t *trial) hear(said ...any) { _, _ = fmt.Fprintln(&t.said, said...) }

// as returns the provider as an interface that it says it serves.
func as[I any](t *trial) I {
	implementation, ok := t.provider.(I)
	t.require(ok, "the provider does not implement %s", reflect.TypeFor[I]().Name())
	return implementation
}

// ended returns a context that is over already.
func (t *trial) ended() context.Context {
	ctx, cancel := context.WithCancel(t.ctx)
	cancel()
	return ctx
}

func randomName() string { return "orlop-test-" + strings.ToLower(rand.Text()[:8]) }

// withUnknownKey returns config with a key that no provider knows.
func (t *trial) withUnknownKey(config provider.Config) provider.Config {
	keys := map[string]json.RawMessage{"orlopTestUnknownKey": json.RawMessage("true")}
	if len(config) > 0 {
		t.end(json.Unmarshal(config, &keys))
	}
	extended, err := json.Marshal(keys)
	t.end(err)
	return extended
}

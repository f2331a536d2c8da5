package account

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	firstPause   = time.Second
	longestPause = 30 * time.Second
	// callDeadline covers one request, with its login and its retry.
	callDeadline = 15 * time.Second
)

// oneQuickRetry rides out a dropped connection. The SDK's own three retries
// take ten seconds of a worker that other accounts are waiting for.
var oneQuickRetry = policy.RetryOptions{
	MaxRetries: 1, RetryDelay: 100 * time.Millisecond, MaxRetryDelay: 200 * time.Millisecond,
}

// backoff pauses calls to an account that is down or busy, so that a thousand
// tenants cost it one request, and wait for none.
type backoff struct {
	mu    sync.Mutex
	pause time.Duration
	until time.Time
	cause provider.Error
}

// refusal returns why the account is not to be called now, or nil.
func (b *backoff) refusal(now time.Time) *provider.Error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !now.Before(b.until) {
		return nil
	}
	cause := b.cause
	cause.RetryAfter = b.until.Sub(now)
	return &cause
}

func (b *backoff) fail(now time.Time, cause provider.Error) *provider.Error {
	b.mu.Lock()
	defer b.mu.Unlock()
	// Calls that were under way together count as one failure.
	if !now.Before(b.until) {
		b.pause = min(max(2*b.pause, firstPause), longestPause)
		b.until, b.cause = now.Add(max(b.pause, cause.RetryAfter)), cause
	}
	cause.RetryAfter = b.until.Sub(now)
	return &cause
}

// succeed does not trust the first answers after a pause: a read may get through
// while the write that follows it is still throttled.
func (b *backoff) succeed(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now.After(b.until.Add(b.pause)) {
		b.pause = 0
	}
}

// call makes one request, unless calls to the account are backing off.
func (a *Account) call(ctx context.Context, action string, request func(context.Context) error) *provider.Error {
	cause := a.backoff.refusal(a.now())
	if cause == nil {
		cause = a.attempt(ctx, request)
	}
	if cause == nil {
		return nil
	}
	return a.phrase(action, cause)
}

func (a *Account) attempt(ctx context.Context, request func(context.Context) error) *provider.Error {
	bounded, cancel := context.WithTimeout(policy.WithRetryOptions(ctx, oneQuickRetry), callDeadline)
	defer cancel()
	err := request(bounded)
	if err == nil {
		a.backoff.succeed(a.now())
		return nil
	}
	cause := a.classify(err)
	// A cancelled call or a failed login does not mean that the account is down.
	_, noToken := errors.AsType[*azidentity.AuthenticationFailedError](err)
	if ctx.Err() == nil && !noToken &&
		(cause.Code == provider.CodeThrottled || cause.Code == provider.CodeUnavailable) {
		return a.backoff.fail(a.now(), *cause)
	}
	return cause
}

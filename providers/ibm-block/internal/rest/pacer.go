package rest

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// loginGap keeps below the limit of three logins a second.
	loginGap = 500 * time.Millisecond
	// tokensInUse leaves one of an array's four to its other clients.
	tokensInUse = 3
	// longestHold is the most that a caller waits on a throttling array.
	longestHold = 3 * time.Second
)

// Pacer sends one array's requests one at a time, within its limits.
//
// A token bucket would not do: it spaces departures, and the array counts
// arrivals. A request has surely arrived once it is answered, so the limits are
// counted from the answers.
type Pacer struct {
	turn *semaphore.Weighted

	notBefore time.Time
	lastStart time.Time
	lastLogin time.Time
	// answers holds the last second's, oldest first.
	answers []time.Time
	tokens  map[string]time.Time
}

// NewPacer returns a pacer for a process that started at the given time. It
// sends nothing in that first second, since the previous process may have used up the limit.
func NewPacer(started time.Time) *Pacer {
	return &Pacer{turn: semaphore.NewWeighted(1), notBefore: started.Add(time.Second), tokens: map[string]time.Time{}}
}

// do calls send in its turn. The token is empty for a login. Send returns how
// long the array wants to be left alone.
func (p *Pacer) do(ctx context.Context, rate int, token string, send func() time.Duration) error {
	if err := p.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.turn.Release(1)
	if hold := time.Until(p.notBefore); hold > longestHold {
		return throttled(hold)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(p.earliest(rate, token))):
	}

	p.lastStart = time.Now()
	hold := send()
	now := time.Now()
	p.answers, p.notBefore = append(p.answers, now), now.Add(hold)
	if token == "" {
		p.lastLogin = now
	} else {
		p.tokens[token] = now
	}
	return nil
}

func (p *Pacer) earliest(rate int, token string) time.Time {
	old := func(answered time.Time) bool { return time.Since(answered) >= time.Second }
	p.answers = slices.DeleteFunc(p.answers, old)
	maps.DeleteFunc(p.tokens, func(_ string, answered time.Time) bool { return old(answered) })

	bounds := []time.Time{p.notBefore, p.lastStart.Add(time.Second / time.Duration(rate))}
	if len(p.answers) >= rate {
		bounds = append(bounds, p.answers[len(p.answers)-rate].Add(time.Second))
	}
	if token == "" {
		bounds = append(bounds, p.lastLogin.Add(loginGap))
	} else if _, inUse := p.tokens[token]; !inUse && len(p.tokens) >= tokensInUse {
		oldest := slices.MinFunc(slices.Collect(maps.Values(p.tokens)), time.Time.Compare)
		bounds = append(bounds, oldest.Add(time.Second))
	}
	return slices.MaxFunc(bounds, time.Time.Compare)
}

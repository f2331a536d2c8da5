package arraysim

import (
	"cmp"
	"slices"
	"time"
)

// Limits are shared by all of an array's clients. A zero field has a real
// array's value.
type Limits struct {
	// CommandsPerSecond defaults to 10, in any window of one second.
	CommandsPerSecond int
	// LoginsPerSecond defaults to 3.
	LoginsPerSecond int
	// TokensInUse defaults to 4. A token is in use for a second after a command.
	TokensInUse int
	// TokenLife defaults to an hour.
	TokenLife time.Duration
	// Hosts defaults to 2048.
	Hosts int
	// Listing is the longest list that the REST service survives: 2000 rows.
	Listing int
}

// Fast has limits that spare a test the waiting, and are still enforced.
func Fast() Limits { return Limits{CommandsPerSecond: 1000} }

func (l Limits) withDefaults() Limits {
	return Limits{
		CommandsPerSecond: cmp.Or(l.CommandsPerSecond, 10),
		LoginsPerSecond:   cmp.Or(l.LoginsPerSecond, 3),
		TokensInUse:       cmp.Or(l.TokensInUse, 4),
		TokenLife:         cmp.Or(l.TokenLife, time.Hour),
		Hosts:             cmp.Or(l.Hosts, 2048),
		Listing:           cmp.Or(l.Listing, 2000),
	}
}

// Stats counts what clients have done.
type Stats struct {
	// Commands counts every request but logins, refused ones too.
	Commands int
	// Writes counts the commands that would change something.
	Writes int
	// Logins counts every attempt, and FailedLogins those with bad credentials.
	Logins, FailedLogins int
	// Violations counts the requests that went beyond [Limits].
	Violations int
	// Malformed counts the requests whose method, headers or encoding were wrong.
	Malformed int
	// Forced counts the removals that were sent with force.
	Forced int
}

// Stats returns the counts since the start, or since [Array.ResetStats].
func (a *Array) Stats() Stats {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.stats
}

// Calls returns the requests that [Array.Stats] counts, oldest first.
func (a *Array) Calls() []Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.calls)
}

// ResetStats forgets the counts and calls so far.
func (a *Array) ResetStats() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stats, a.calls = Stats{}, nil
}

type meter struct{ commands, logins window }

// window holds the times of the last second's requests.
type window []time.Time

// admit notes a request, unless the last second's requests have reached the limit.
func (w *window) admit(limit int) bool {
	now := time.Now()
	for len(*w) > 0 && now.Sub((*w)[0]) >= time.Second {
		*w = (*w)[1:]
	}
	if len(*w) >= limit {
		return false
	}
	*w = append(*w, now)
	return true
}

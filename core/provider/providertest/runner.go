package providertest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

// suite is the checks of one interface. If its first fails, the rest would only
// repeat the cause, and are skipped.
type suite struct {
	name   string
	checks []check
}

type check struct {
	name string
	run  func(*trial)
}

func suites() []suite {
	return append(
		[]suite{
			volumeSuite(), archiveSuite(), repositorySuite(), copierSuite(), hostSuite(), renderSuite(), sharingSuite(),
		},
		inventorySuites()...)
}

// subject is a provider under test, and what is known of it so far.
type subject struct {
	provider provider.Provider
	fixture  Fixture

	description       provider.Description
	operatorNamespace string
	configuredWrites  []provider.Kind
	// said is the provider's text that people will see.
	said transcript
}

func newSubject(p provider.Provider, fixture Fixture) *subject {
	fixture.Namespace = cmp.Or(fixture.Namespace, defaultNamespace)
	fixture.Timeout = cmp.Or(fixture.Timeout, 2*time.Minute)
	fixture.Backend.Name = cmp.Or(fixture.Backend.Name, "orlop-test")
	if fixture.ArchiveBackend.Name == "" {
		fixture.ArchiveBackend = fixture.Backend
	}
	return &subject{provider: p, fixture: fixture}
}

func (s *subject) run(ctx context.Context) []Result {
	results := s.runSuite(ctx, providerSuite())
	if slices.ContainsFunc(results, func(r Result) bool { return r.Err != nil }) {
		return results
	}
	for _, suite := range suites() {
		capability := provider.Capability(suite.name)
		if s.description.Can(capability) && (len(s.fixture.Only) == 0 || slices.Contains(s.fixture.Only, capability)) {
			results = append(results, s.runSuite(ctx, suite)...)
		}
	}
	return append(results, s.runSuite(ctx, secrecySuite())...)
}

func (s *subject) runSuite(ctx context.Context, suite suite) []Result {
	var results []Result
	for i, check := range suite.checks {
		result := Result{Suite: suite.name, Check: check.name}
		if i > 0 && results[0].Err != nil {
			result.Skipped = "the suite's first check failed"
		} else {
			result.Skipped, result.Err = s.runCheck(ctx, check)
		}
		results = append(results, result)
	}
	return results
}

func (s *subject) runCheck(ctx context.Context, check check) (skipped string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	var cleanups cleanupList
	err = s.attempt(ctx, &cleanups, check.run)
	if reason, ok := errors.AsType[skip](err); ok {
		skipped, err = string(reason), nil
	}
	for _, cleanup := range slices.Backward(cleanups.all()) {
		if failure := s.attempt(context.WithoutCancel(ctx), nil, cleanup); err == nil && failure != nil {
			err = errors.New("could not clean up: " + failure.Error())
		}
	}
	if err != nil {
		// A failure may quote the very credential that it is about.
		err = errors.New(s.redact(err.Error()))
	}
	return skipped, err
}

func (s *subject) attempt(ctx context.Context, cleanups *cleanupList, run func(*trial)) error {
	ctx, cancel := context.WithTimeout(ctx, s.fixture.Timeout)
	defer cancel()
	t := &trial{subject: s, ctx: ctx, cleanups: cleanups}
	return t.catch(func() { run(t) })
}

type cleanupList struct {
	mu    sync.Mutex
	steps []func(*trial)
}

func (l *cleanupList) add(step func(*trial)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.steps = append(l.steps, step)
}

func (l *cleanupList) all() []func(*trial) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.steps)
}

// transcript collects text from many goroutines.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

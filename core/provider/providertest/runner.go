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
	run  func(*checkRun)
}

func suites() []suite {
	return append([]suite{
		volumeSuite(), archiveSuite(), repositorySuite(), copierSuite(), hostSuite(), renderSuite(), sharingSuite(),
	}, inventorySuites()...)
}

// testedProvider is a provider under test, and what is known of it so far.
type testedProvider struct {
	provider provider.Provider
	fixture  Fixture

	description       provider.Description
	operatorNamespace string
	configuredWrites  []provider.Kind
	// output is the provider's text that users would see.
	output syncBuffer
}

func newTestedProvider(p provider.Provider, fixture Fixture) *testedProvider {
	fixture.Namespace = cmp.Or(fixture.Namespace, defaultNamespace)
	fixture.Timeout = cmp.Or(fixture.Timeout, 2*time.Minute)
	fixture.Backend.Name = cmp.Or(fixture.Backend.Name, "orlop-test")
	if fixture.ArchiveBackend.Name == "" {
		fixture.ArchiveBackend = fixture.Backend
	}
	return &testedProvider{provider: p, fixture: fixture}
}

func (s *testedProvider) run(ctx context.Context) []Result {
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

func (s *testedProvider) runSuite(ctx context.Context, suite suite) []Result {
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

func (s *testedProvider) runCheck(ctx context.Context, check check) (skipped string, err error) {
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

func (s *testedProvider) attempt(ctx context.Context, cleanups *cleanupList, run func(*checkRun)) error {
	ctx, cancel := context.WithTimeout(ctx, s.fixture.Timeout)
	defer cancel()
	t := &checkRun{testedProvider: s, ctx: ctx, cleanups: cleanups}
	return t.catch(func() { run(t) })
}

type cleanupList struct {
	mu    sync.Mutex
	steps []func(*checkRun)
}

func (l *cleanupList) add(step func(*checkRun)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.steps = append(l.steps, step)
}

func (l *cleanupList) all() []func(*checkRun) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.steps)
}

// syncBuffer collects text from many goroutines.
type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *syncBuffer) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *syncBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

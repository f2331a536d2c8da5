// Package providertest checks that a provider keeps the contract of package
// provider, with one suite for each interface that it serves.
//
// [Run] is for go test. [Check] and [CheckPlugin] return results as data, and
// are what `orlop provider test` calls.
//
// The suites work on the real backend that a [Fixture] names. Their volumes and
// files have random names that start with "orlop-test-", and are removed again.
package providertest

import (
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/orlop-storage/orlop/core/plugin/supervisor"
	"github.com/orlop-storage/orlop/core/provider"
)

// Result is what came of one check.
type Result struct {
	// Suite is the name of an interface.
	Suite string
	// Check is a sentence for people, and may change between releases.
	Check string
	// Err is nil unless the check failed.
	Err error
	// Skipped says why the check did not run, if it did not.
	Skipped string
}

// Run runs the suites twice, as subtests of t: on p itself, and on a plugin that
// it builds from mainPackage, such as "./cmd/orlop-provider-nfs" or an import path.
func Run(t *testing.T, p provider.Provider, mainPackage string, fixture Fixture) {
	t.Helper()
	t.Run("linked", func(t *testing.T) { report(t, Check(t.Context(), p, fixture)) })
	t.Run("plugin", func(t *testing.T) {
		description, err := p.Describe(t.Context(), provider.DescribeRequest{})
		if err != nil {
			t.Fatalf("Describe: %v", err)
		}
		path := filepath.Join(t.TempDir(), supervisor.FilePrefix+description.Name)
		build := exec.CommandContext(t.Context(), "go", "build", "-o", path, "--", mainPackage)
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("build %s: %v\n%s", mainPackage, err, output)
		}
		if fixture.Hooks.LinkedOnly {
			fixture.Hooks = Hooks{LinkedOnly: true}
		}
		results, err := CheckPlugin(t.Context(), path, fixture)
		if err != nil {
			t.Fatal(err)
		}
		report(t, results)
	})
}

// report prints the count, since go test shows no skip unless it is verbose.
func report(t *testing.T, results []Result) {
	t.Helper()
	var skipped []string
	defer func() {
		if len(skipped) > 0 {
			fmt.Printf("%s: %d of %d checks were skipped:\n%s", t.Name(), len(skipped), len(results),
				strings.Join(skipped, ""))
		}
	}()
	for _, result := range results {
		if result.Skipped != "" {
			skipped = append(skipped, fmt.Sprintf("    %s: %s\n", result.Check, result.Skipped))
		}
		t.Run(result.Suite+"/"+result.Check, func(t *testing.T) {
			if result.Err != nil {
				t.Fatal(result.Err)
			}
			if result.Skipped != "" {
				t.Skip(result.Skipped)
			}
		})
	}
}

// Check runs the suites on a provider in this process. It cannot see the
// provider's log, so it leaves the search for credentials there to [CheckPlugin].
func Check(ctx context.Context, p provider.Provider, fixture Fixture) []Result {
	return newTestedProvider(p, fixture).run(ctx)
}

// CheckPlugin runs the suites on the plugin at path, whatever its language. It
// returns an error only if the plugin cannot be started.
func CheckPlugin(ctx context.Context, path string, fixture Fixture) ([]Result, error) {
	name, ok := strings.CutPrefix(filepath.Base(path), supervisor.FilePrefix)
	if !ok {
		return nil, fmt.Errorf("%s is not named %sNAME, so no host would load it", path, supervisor.FilePrefix)
	}
	var log syncBuffer
	running, err := supervisor.Start(ctx, supervisor.Options{
		Dir:          filepath.Dir(path),
		Names:        []string{name},
		Logger:       slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		StartTimeout: time.Minute,
	})
	if err != nil {
		return nil, err
	}
	defer running.Stop()
	plugin := running.Plugins()[0]
	if err := plugin.Status().Err; err != nil {
		return nil, err
	}

	s := newTestedProvider(plugin, fixture)
	results := s.run(ctx)
	_, down := plugin.Describe(ctx, provider.DescribeRequest{})
	restarts := plugin.Status().Restarts
	running.Stop() // Only then is the log whole.
	return append(results, s.runSuite(ctx, processSuite(log.String(), down, restarts))...), nil
}

// Command bench measures Orlop on the testbed, prints a table, and writes the
// same as JSON. `make bench` runs it; docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// bench is one run's settings and results.
type bench struct {
	rounds int
	// scale multiplies every size, so that a test can run it all quickly.
	scale  float64
	report report
}

// size scales a count, and keeps it above zero.
func (b *bench) size(full int) int { return max(1, int(float64(full)*b.scale)) }

// group is measures that share their runs.
type group struct {
	name    string
	measure func(*bench, testbed.T)
}

var groups = []group{
	{"kubeflow", (*bench).kubeflow},
	{"release", (*bench).kubeflowBefore},
	{"workloads", (*bench).workloads},
	{"many", (*bench).many},
	{"shares", (*bench).shares},
	{"drivers", (*bench).drivers},
	{"binding", (*bench).binding},
	{"clutter", (*bench).clutter},
	{"nodes", (*bench).nodes},
	{"growth", (*bench).growth},
	{"backup", (*bench).backup},
	{"backup-release", (*bench).backupRelease},
	{"backup-store", (*bench).backupStore},
	{"repository", (*bench).repository},
}

func main() {
	b := &bench{}
	flag.IntVar(&b.rounds, "rounds", 3, "runs of each side, of which the median counts")
	flag.Float64Var(&b.scale, "scale", 1, "factor for every size; the targets hold for 1")
	output := flag.String("o", "bench.json", "`file` for the results")
	chart := flag.String("chart", "", "`file` for an SVG chart of the results")
	only := regexp.MustCompile("")
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	flag.Func("only", "run only the groups that match this `regexp`: "+strings.Join(names, ", "),
		func(pattern string) (err error) {
			only, err = regexp.Compile(pattern)
			return err
		})
	flag.Parse()
	err := b.run(only, *output)
	if err == nil && *chart != "" {
		err = b.report.writeChart(*chart)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (b *bench) run(only *regexp.Regexp, output string) error {
	b.report = newReport(b.rounds, b.scale)
	for _, g := range groups {
		if !only.MatchString(g.name) {
			continue
		}
		fmt.Fprintln(os.Stderr, "Measuring", g.name)
		var scope testbed.Scope
		_ = scope.Run(func() { g.measure(b, &scope) }) // Close returns the same failures.
		if err := scope.Close(); err != nil {
			return fmt.Errorf("%s: %w", g.name, err)
		}
		if err := b.report.write(output); err != nil {
			return err
		}
	}
	fmt.Print(b.report.table())
	return nil
}

// fresh runs f with a scope of its own, so that its servers end before the next run.
func fresh(t testbed.T, f func(t testbed.T)) {
	var scope testbed.Scope
	_ = scope.Run(func() { f(&scope) }) // Close returns the same failures.
	testbed.Must(t, scope.Close())
}

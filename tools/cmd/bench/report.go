package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// report is the content of bench.json.
type report struct {
	Hardware string    `json:"hardware"`
	Rounds   int       `json:"rounds"`
	Scale    float64   `json:"scale"`
	Measures []measure `json:"measures"`
}

type measure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
	// Most is the target.
	Most float64 `json:"most"`
	Met  bool    `json:"met"`
	// Samples holds every reading behind Value, by what was read.
	Samples map[string]samples `json:"samples,omitempty"`
}

type samples []float64

func (s *samples) add(took time.Duration) { *s = append(*s, took.Seconds()) }

func (s samples) median() float64 { return s.percentile(0.5) }

func (s samples) percentile(p float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(p*float64(len(s))))-1]
}

func newReport(rounds int, scale float64) report {
	hardware := fmt.Sprintf("%d cores, %s", runtime.NumCPU(), runtime.Version())
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 {
			hardware = cpus[0].ModelName + ", " + hardware
		}
	}
	return report{Hardware: hardware, Rounds: rounds, Scale: scale}
}

func (r *report) add(name string, value, most float64, unit string, readings map[string]samples) {
	r.Measures = append(r.Measures, measure{
		Name: name, Value: value, Unit: unit, Most: most, Met: value <= most, Samples: readings,
	})
	fmt.Fprintf(os.Stderr, "  %s: %.3g %s\n", name, value, unit)
}

// explain adds readings to the last measure.
func (r *report) explain(readings map[string]samples) {
	maps.Copy(r.Measures[len(r.Measures)-1].Samples, readings)
}

// ratio adds the ratio of two medians of times.
func (r *report) ratio(name string, most float64, aName string, a samples, bName string, b samples) {
	r.add(name, a.median()/b.median(), most, "x", map[string]samples{aName + ", s": a, bName + ", s": b})
}

func (r *report) write(path string) error {
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(encoded, '\n'), 0o644)
}

func (r *report) table() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s; median of %d\n\n| Measure | Result | Target | Met | Medians |\n|---|---|---|---|---|\n",
		r.Hardware, r.Rounds)
	for _, m := range r.Measures {
		var medians []string
		for what, readings := range m.Samples {
			medians = append(medians, fmt.Sprintf("%s: %.3g", what, readings.median()))
		}
		slices.Sort(medians)
		met := map[bool]string{true: "yes", false: "no"}[m.Met]
		fmt.Fprintf(&out, "| %s | %.3g %s | at most %g | %s | %s |\n", m.Name, m.Value, m.Unit, m.Most,
			met, strings.Join(medians, "; "))
	}
	return out.String()
}

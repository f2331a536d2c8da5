package compat_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/declared"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

type metricSet = map[string]declared.Metric

func declaredMetrics(t *testing.T, source string) metricSet {
	metrics, err := declared.Metrics(os.DirFS(source))
	require.NoError(t, err)
	require.Contains(t, metrics, "orlop_plugin_up")
	return metrics
}

// servedMetrics returns Orlop's own metrics in a reading of a host. Unlike the declared ones,
// they have the labels that a registry adds. [TestUpgrade] compares them.
func servedMetrics(reading e2e.Metrics) metricSet {
	metrics := metricSet{}
	for name, family := range reading {
		if !strings.HasPrefix(name, "orlop_") {
			continue
		}
		metric := declared.Metric{Type: strings.ToLower(family.GetType().String())}
		for _, label := range family.GetMetric()[0].GetLabel() {
			metric.Labels = append(metric.Labels, label.GetName())
		}
		metrics[name] = metric
	}
	return metrics
}

// requireEveryMetric makes sure that a release's host serves all that it declares,
// since a metric without a series is not served.
func requireEveryMetric(t *testing.T, old version, served metricSet) {
	for name := range declaredMetrics(t, old.source) {
		require.Contains(t, served, name, "the upgrade test's site must give it a series")
	}
}

func metricBreaks(old, now metricSet) (breaks []string) {
	for name, was := range old {
		switch is, found := now[name]; {
		case !found:
			breaks = append(breaks, name+" is gone")
		case is.Type != was.Type:
			breaks = append(breaks, fmt.Sprintf("%s was a %s, and is a %s", name, was.Type, is.Type))
		default:
			for _, label := range missing(was.Labels, is.Labels) {
				breaks = append(breaks, name+" has lost the label "+label)
			}
		}
	}
	slices.Sort(breaks)
	return breaks
}

func TestMetricsStay(t *testing.T) {
	t.Parallel()
	now := declaredMetrics(t, testbed.Path(t))
	eachSource(t, func(t *testing.T, source string) {
		reportBreaks(t, metricBreaks(declaredMetrics(t, source), now))
	})
}

func TestBreaksOfMetricsAreFound(t *testing.T) {
	reading := func(lines ...string) metricSet {
		parser := expfmt.NewTextParser(model.UTF8Validation)
		metrics, err := parser.TextToMetricFamilies(strings.NewReader(strings.Join(lines, "\n") + "\n"))
		require.NoError(t, err)
		return servedMetrics(metrics)
	}
	old := reading(`go_threads 1`, `orlop_gone 1`, `orlop_grown{a="x"} 1`, `orlop_relabelled{a="x",b="x"} 1`,
		`# TYPE orlop_retyped counter`, `orlop_retyped 1`)
	now := reading(`orlop_added 1`, `orlop_grown{a="y",b="y"} 2`, `orlop_relabelled{a="x",c="x"} 1`,
		`# TYPE orlop_retyped gauge`, `orlop_retyped 1`)

	assert.Equal(t, []string{
		"orlop_gone is gone",
		"orlop_relabelled has lost the label b",
		"orlop_retyped was a counter, and is a gauge",
	}, metricBreaks(old, now))
}

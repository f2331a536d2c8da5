package docs_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/declared"
)

func TestTheTablesOfMetricsAreTheRealOnes(t *testing.T) {
	documented := map[string][]string{}
	for _, p := range pages(t) {
		for _, r := range p.rows {
			if _, hasLabels := r["Labels"]; hasLabels {
				for _, name := range codeIn(r["Metric"]) {
					documented[name] = codeIn(r["Labels"])
				}
			}
		}
	}
	metrics, err := declared.Metrics(checkout(t))
	require.NoError(t, err)
	require.NotEmpty(t, metrics)
	labels := map[string][]string{}
	for name, metric := range metrics {
		labels[name] = metric.Labels
	}
	assert.Equal(t, labels, documented)
}

var (
	metricName      = regexp.MustCompile(`\b(orlop_[a-z_]*[a-z])\b`)
	histogramSuffix = regexp.MustCompile(`_(bucket|count|sum)$`)
)

func TestMetricsThatThePagesNameExist(t *testing.T) {
	inCode := literals(t) // Labels, and keys at backends, have the same prefix.
	checkPages(t, func(p page) (faults []string) {
		code := strings.Join(slices.Concat(p.spans, p.blocksIn("promql", "sh", "yaml")), " ")
		for _, name := range metricName.FindAllString(code, -1) {
			if !inCode[name] && !inCode[histogramSuffix.ReplaceAllString(name, "")] {
				faults = append(faults, "there is no metric "+name)
			}
		}
		return faults
	}, "`rate(orlop_writes_total[5m])`")
}

package docs_test

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// declaredMetrics returns the labels of each metric that the product declares.
// A scrape would miss those that have no series yet.
func declaredMetrics(t *testing.T) map[string][]string {
	labels := map[string][]string{}
	inspect(t, product, func(_ string, node ast.Node) {
		call, ok := node.(*ast.CallExpr)
		if !ok || len(call.Args) == 0 {
			return
		}
		options, ok := call.Args[0].(*ast.CompositeLit)
		if !ok || !slices.Contains([]string{
			"CounterOpts", "GaugeOpts", "HistogramOpts", "SummaryOpts",
		}, lastName(options.Type)) {
			return
		}
		var names []string
		if list, ok := call.Args[len(call.Args)-1].(*ast.CompositeLit); ok && list != options {
			for _, label := range list.Elts {
				names = append(names, literal(label))
			}
		}
		for _, element := range options.Elts {
			if field, ok := element.(*ast.KeyValueExpr); ok && lastName(field.Key) == "Name" {
				labels[literal(field.Value)] = names
			}
		}
	})
	require.NotEmpty(t, labels)
	return labels
}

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
	assert.Equal(t, declaredMetrics(t), documented)
}

var metricName = regexp.MustCompile(`\b(orlop_[a-z_]*[a-z])\b`)

func TestMetricsThatThePagesNameExist(t *testing.T) {
	inCode := literals(t) // Labels, and keys at backends, have the same prefix.
	checkPages(t, func(p page) (faults []string) {
		for _, name := range metricName.FindAllString(strings.Join(slices.Concat(p.spans,
			p.blocksIn("promql", "sh", "yaml")), " "), -1) {
			if !inCode[name] && !inCode[strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(name, "_bucket"),
				"_count"), "_sum")] {
				faults = append(faults, "there is no metric "+name)
			}
		}
		return faults
	}, "`rate(orlop_writes_total[5m])`")
}

package declared_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/declared"
)

func TestMetricsAreThoseOfTheProduct(t *testing.T) {
	source := fstest.MapFS{}
	for name, call := range map[string]string{
		"core/a/a.go":      `p.NewCounterVec(p.CounterOpts{Name: "calls", Help: "h"}, []string{"method", "code"})`,
		"host/b.go":        `p.NewGaugeFunc(p.GaugeOpts{Name: "pending"}, count)`,
		"providers/c/c.go": `wrap(p.NewHistogram(p.HistogramOpts{Name: "seconds"}))`,
		"core/other.go":    `New(other.Options{Name: "no_metric"})`,
		"core/a/a_test.go": `p.NewGauge(p.GaugeOpts{Name: "of_a_test"})`,
		"tools/d.go":       `p.NewGauge(p.GaugeOpts{Name: "of_a_tool"})`,
	} {
		source[name] = &fstest.MapFile{Data: []byte("package x; var _ = " + call)}
	}

	metrics, err := declared.Metrics(source)

	require.NoError(t, err)
	assert.Equal(t, map[string]declared.Metric{
		"calls":   {Type: "counter", Labels: []string{"method", "code"}},
		"pending": {Type: "gauge"},
		"seconds": {Type: "histogram"},
	}, metrics)
}

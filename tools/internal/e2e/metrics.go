package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// Metrics is one reading of a host's metrics, by name.
type Metrics map[string]*dto.MetricFamily

// Sum adds up the series of a metric that have all the given labels, written as
// name=value. A histogram counts its observations. An absent metric is 0.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, series := range m[name].GetMetric() {
		if hasLabels(series, labels) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() +
				float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

func hasLabels(series *dto.Metric, labels []string) bool {
	for _, want := range labels {
		if !slices.ContainsFunc(series.GetLabel(), func(l *dto.LabelPair) bool {
			return l.GetName()+"="+l.GetValue() == want
		}) {
			return false
		}
	}
	return true
}

// Metrics reads the host's metrics.
func (h *Host) Metrics() Metrics {
	h.t.Helper()
	var metrics Metrics
	testbed.Must(h.t, h.Process.Await(func() (err error) {
		metrics, err = h.scrape()
		return err
	}))
	return metrics
}

func (h *Host) scrape() (Metrics, error) {
	body, err := testbed.Get(testbed.PlainClient, h.MetricsURL+"/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(bytes.NewReader(body))
}

// quietReadings is how many readings in a row must show no work. Each waits for an answer from both the
// API server and the host, so on a busy machine the readings slow down as much as watch events do.
const quietReadings = 9

// WaitIdle waits until the host's controllers have started, have nothing queued
// or in hand, and have stopped reconciling and sending requests. Work that is
// put off until later, such as a retry, does not count.
func (h *Host) WaitIdle() {
	h.t.Helper()
	var (
		quiet      int
		reconciles float64
		mark       = h.env.Cluster.AuditMark(h.t)
	)
	testbed.Must(h.t, h.Process.Await(func() error {
		since, before := mark, reconciles
		mark = h.env.Cluster.AuditMark(h.t)
		metrics, err := h.settledMetrics()
		reconciles = metrics.Sum("controller_runtime_reconcile_total")
		// Looking for a kind that the cluster lacks never ends, and is no work.
		requests := slices.DeleteFunc(h.Requests(since), func(r testbed.Request) bool { return r.Resource == "" })
		if err == nil && (reconciles != before || len(requests) > 0) {
			err = fmt.Errorf("it keeps working: %v reconciles and requests %v since the last reading",
				reconciles-before, requests)
		}
		if err != nil {
			quiet = 0
			return err
		}
		if quiet++; quiet < quietReadings {
			return errors.New("it is never quiet for long")
		}
		return nil
	}))
}

// settledMetrics reads the metrics, and fails if they show work to do.
func (h *Host) settledMetrics() (Metrics, error) {
	// The answer does not matter: this paces the readings by the API server.
	err := h.env.Client.Get(context.Background(), client.ObjectKey{Name: "default"}, &corev1.Namespace{})
	if err != nil {
		return nil, err
	}
	metrics, err := h.scrape()
	if err != nil {
		return nil, err
	}
	if metrics.Sum("controller_runtime_max_concurrent_reconciles") == 0 {
		return metrics, errors.New("no controller has started")
	}
	queued, active := metrics.Sum("workqueue_depth"), metrics.Sum("controller_runtime_active_workers")
	if queued+active > 0 {
		return metrics, fmt.Errorf("%v items are queued and %v in hand", queued, active)
	}
	return metrics, nil
}

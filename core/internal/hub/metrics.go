package hub

import (
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/orlop-storage/orlop/core/internal/metric"
)

type metrics struct {
	reconciles *prometheus.CounterVec
	writes     *prometheus.CounterVec
	held       *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer) (*metrics, error) {
	var m metrics
	var errs [3]error
	m.reconciles, errs[0] = metric.Register(registry, prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "orlop_reconciles_total", Help: "Work items done, by controller and result: success, waiting or error.",
	}, []string{"controller", "result"}))
	m.writes, errs[1] = metric.Register(registry, prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "orlop_api_writes_total",
		Help: "Write requests sent to the API server, by HTTP method. Leases are not counted.",
	}, []string{"method"}))
	m.held, errs[2] = metric.Register(registry, prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "orlop_held_removals", Help: "Claims or hosts whose removal waits for approval, by owner.",
	}, []string{"kind", "name"}))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		m.writes.WithLabelValues(method) // a rate needs the zero
	}
	return &m, nil
}

func (m *metrics) countWrites(next http.RoundTripper) http.RoundTripper {
	return writeCounter{next: next, writes: m.writes}
}

type writeCounter struct {
	next   http.RoundTripper
	writes *prometheus.CounterVec
}

func (c writeCounter) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		c.writes.WithLabelValues(req.Method).Inc()
	}
	return c.next.RoundTrip(req)
}

// WrappedRoundTripper lets client-go reach the transport, as exec needs to.
func (c writeCounter) WrappedRoundTripper() http.RoundTripper { return c.next }

package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/orlop-storage/orlop/core/provider"
)

type metrics struct {
	calls    *prometheus.CounterVec
	duration *prometheus.HistogramVec
	restarts *prometheus.CounterVec
	up       *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer) (*metrics, error) {
	m := &metrics{
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "orlop_plugin_calls_total",
			Help: "Calls to plugins, by their error code, or OK.",
		}, []string{"provider", "method", "code"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "orlop_plugin_call_duration_seconds",
			Help:    "How long calls to plugins took, streamed bodies included.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}, []string{"provider", "method"}),
		restarts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "orlop_plugin_restarts_total",
			Help: "Attempts to start a plugin, after the first.",
		}, []string{"provider"}),
		up: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "orlop_plugin_up",
			Help: "1 while a plugin is taking calls, and otherwise 0.",
		}, []string{"provider"}),
	}
	if registry == nil {
		return m, nil
	}
	err := errors.Join(register(registry, &m.calls), register(registry, &m.duration), register(registry, &m.restarts), register(registry, &m.up))
	if err != nil {
		return nil, fmt.Errorf("register plugin metrics: %w", err)
	}
	return m, nil
}

// register shares the collector that another supervisor has registered, if any.
func register[C prometheus.Collector](registry prometheus.Registerer, collector *C) error {
	err := registry.Register(*collector)
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if existing, ok := taken.ExistingCollector.(C); ok {
			*collector = existing
			return nil
		}
	}
	return err
}

func (m *metrics) observeCall(name, method string, began time.Time, err error) {
	m.calls.WithLabelValues(name, method, cmp.Or(string(provider.CodeOf(err)), "OK")).Inc()
	m.duration.WithLabelValues(name, method).Observe(time.Since(began).Seconds())
}

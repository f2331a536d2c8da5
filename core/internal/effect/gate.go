// Package effect stands between the controllers and all that they can change.
//
// The [Gate] admits or refuses every write to the API server and every provider
// call with effects. A [Provider] wraps every provider call, so that no caller
// needs a timeout, a recover or redaction of its own.
package effect

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"regexp"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/metric"
)

// ErrObserving refuses every effect of an instance that only observes. Loops take
// it for waiting.
var ErrObserving error = status.Observing

var errNoOwner = errors.New("this change is on behalf of no object, which is a bug in Orlop")

// Gate enforces pause and observe-only for one instance.
type Gate struct {
	observing bool
	pending   *pending
}

// NewGate returns a gate. registry may be nil.
func NewGate(observe bool, log *slog.Logger, registry prometheus.Registerer) (*Gate, error) {
	gauge, err := metric.Register(registry, prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "orlop_pending_changes", Help: "Changes that an observing host would make now.",
	}))
	return &Gate{observing: observe, pending: newPending(log, gauge)}, err
}

// Observing reports whether every effect is refused. A nil gate, as of a preview, observes.
func (g *Gate) Observing() bool { return g == nil || g.observing }

// Admit says why the work under ctx may have no effect, or returns nil. Clients
// and providers ask by themselves.
func (g *Gate) Admit(ctx context.Context) error {
	switch m := ownershipOf(ctx); {
	case g.Observing():
		return ErrObserving
	case !m.owned:
		return errNoOwner
	case m.paused != "" && !m.despitePause:
		return status.Paused(m.paused)
	}
	return nil
}

// Transport puts the gate before the API server. There it covers every client
// that is made from a config, whatever its type.
func (g *Gate) Transport(next http.RoundTripper) http.RoundTripper { return transport{g, next} }

type transport struct {
	gate *Gate
	next http.RoundTripper
}

var (
	// reportPath matches status subresources and Events, which say what a pause does.
	reportPath = regexp.MustCompile(`/(api/v1|apis/[^/]+/[^/]+)/(namespaces/[^/]+/)?[^/]+/[^/]+/status$` +
		`|/api/v1/namespaces/[^/]+/events(/[^/]+)?$`)
	// sessionPath matches what acts in a pod, which a WebSocket asks for with a GET.
	sessionPath = regexp.MustCompile(`/api/v1/namespaces/[^/]+/pods/[^/]+/(exec|attach|portforward)$`)
)

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.admit(req); err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(req)
}

func (t transport) admit(req *http.Request) error {
	switch path := req.URL.Path; {
	case req.Method == http.MethodGet && !sessionPath.MatchString(path):
		return nil
	case !t.gate.Observing() && reportPath.MatchString(path):
		return nil
	}
	return t.gate.Admit(req.Context())
}

// WrappedRoundTripper lets client-go reach the transport, as exec needs to.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

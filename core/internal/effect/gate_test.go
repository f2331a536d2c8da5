package effect_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

var (
	active = &v1alpha1.Share{ObjectMeta: metav1.ObjectMeta{Name: "active"}}
	paused = &v1alpha1.Share{ObjectMeta: metav1.ObjectMeta{
		Name: "resting", Annotations: map[string]string{v1alpha1.AnnotationPaused: "true"},
	}}
)

func newGate(t *testing.T, observe bool) *effect.Gate {
	gate, err := effect.NewGate(observe, slog.New(slog.DiscardHandler), nil)
	require.NoError(t, err)
	return gate
}

// sum adds up the series of a metric that have a label with that value or, given "", all.
func sum(t *testing.T, registry *prometheus.Registry, name, value string) (total float64) {
	families, err := registry.Gather()
	require.NoError(t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			matches := value == ""
			for _, label := range series.GetLabel() {
				matches = matches || label.GetValue() == value
			}
			if matches && family.GetName() == name {
				total += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
		}
	}
	return total
}

func TestAdmit(t *testing.T) {
	gate, forActive := newGate(t, false), effect.OnBehalfOf(t.Context(), active)
	forPaused := effect.OnBehalfOf(forActive, paused)

	assert.NoError(t, gate.Admit(forActive))
	assert.Equal(t, status.Paused("Share resting"), gate.Admit(forPaused))
	assert.Equal(t, status.Paused("Share resting"), gate.Admit(effect.OnBehalfOf(forPaused, active)))
	assert.NoError(t, gate.Admit(effect.DespitePause(forPaused)))
	for _, nobody := range []context.Context{
		t.Context(), effect.OnBehalfOf(t.Context()), effect.DespitePause(t.Context()),
	} {
		assert.ErrorContains(t, gate.Admit(nobody), "on behalf of no object")
	}
	assert.ErrorIs(t, newGate(t, true).Admit(effect.DespitePause(forActive)), effect.ErrObserving)
	assert.True(t, status.Explain(effect.ErrObserving).Watched)
}

type acceptAll struct{}

func (acceptAll) RoundTrip(*http.Request) (*http.Response, error) { return nil, nil }

func TestTheTransportTellsReadsReportsAndWritesApart(t *testing.T) {
	for request, want := range map[string]string{
		"GET /api/v1/namespaces/a/pods/b":                           "read",
		"GET /api/v1/namespaces/a/pods/exec":                        "read",
		"PUT /apis/orlop.dev/v1alpha1/shares/a/status":              "report",
		"PUT /proxy/c/apis/csi.test/v1/namespaces/a/kinds/b/status": "report",
		"POST /api/v1/namespaces/a/events":                          "report",
		"PATCH /api/v1/namespaces/a/events/b":                       "report",
		"POST /api/v1/persistentvolumes?dryRun=All":                 "write",
		"PATCH /apis/orlop.dev/v1alpha1/shares/status":              "write",
		"DELETE /api/v1/namespaces/a/configmaps/status":             "write",
		"DELETE /api/v1/namespaces/status":                          "write",
		"DELETE /api/v1/namespaces/a/configmaps/events":             "write",
		"GET /api/v1/namespaces/a/pods/b/exec?command=rm":           "write",
	} {
		method, path, _ := strings.Cut(request, " ")
		passes := func(observe bool, owner *v1alpha1.Share) bool {
			req := httptest.NewRequestWithContext(effect.OnBehalfOf(t.Context(), owner), method, path, nil)
			_, err := newGate(t, observe).Transport(acceptAll{}).RoundTrip(req)
			return err == nil
		}
		assert.True(t, passes(false, active), request)
		assert.Equal(t, want != "write", passes(false, paused), "%s under a pause", request)
		assert.Equal(t, want == "read", passes(true, active), "%s while observing", request)
	}
}

func TestPendingChangesAreCountedAndLoggedOnce(t *testing.T) {
	var log strings.Builder
	registry := prometheus.NewRegistry()
	gate, err := effect.NewGate(true, slog.New(slog.NewTextHandler(&log, nil)), registry)
	require.NoError(t, err)
	create := func(name, reason string) effect.Change {
		return effect.Change{Action: "create", Kind: "Volume", Name: name, Reason: reason}
	}
	for _, step := range []struct {
		unit           string
		changes        []effect.Change
		pending, lines int
	}{
		{"a", []effect.Change{create("own", "x"), create("shared", "x"), create("shared", "x")}, 2, 2},
		{"a", []effect.Change{create("own", "y"), create("shared", "x")}, 2, 2},
		{"b", []effect.Change{create("shared", "z")}, 2, 2},
		{"a", nil, 1, 2},
		{"b", []effect.Change{create("own", "x")}, 1, 3},
		{"b", nil, 0, 3},
	} {
		gate.Pending(step.unit, step.changes)
		assert.Equal(t, float64(step.pending), sum(t, registry, "orlop_pending_changes", ""), step)
		assert.Equal(t, step.lines, strings.Count(log.String(), "would change"), step)
	}
}

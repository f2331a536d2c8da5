package hub

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/workqueue"

	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

func TestOnlyASuccessEndsABackoff(t *testing.T) {
	h := &Hub{}
	h.Log = slog.New(slog.DiscardHandler)
	var err, next error
	h.Gate, err = effect.NewGate(false, h.Log, nil)
	require.NoError(t, err)
	h.metrics, err = newMetrics(prometheus.NewRegistry())
	require.NoError(t, err)
	loop := &Loop[string]{
		hub: h, work: func(context.Context, string) (time.Duration, error) { return 0, next },
		backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstBackoff, time.Minute),
	}
	failure := status.Failedf("Busy", "it is in use")
	for i, step := range []struct {
		err  error
		wait time.Duration
	}{
		{failure, firstBackoff}, {ErrUnderWay, 0}, {failure, 2 * firstBackoff}, {nil, 0}, {failure, firstBackoff},
	} {
		next = step.err
		result, err := loop.reconcile(t.Context(), "item")
		require.NoError(t, err)
		assert.Equal(t, step.wait, result.RequeueAfter, "pass %d", i)
	}
}

package supervisor_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/plugin/supervisor"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

func TestFailedCallsLeaveThePluginUp(t *testing.T) {
	_, p := startOne(t, supervisor.Options{})

	_, err := ask(t.Context(), p, "outage")
	assert.Equal(t, provider.Errorf(provider.CodeUnavailable, "the backend is down"), err)

	_, err = ask(t.Context(), p, "panic")
	assert.Equal(t, provider.CodeInternal, provider.CodeOf(err))

	_, err = p.Render(t.Context(), provider.RenderRequest{})
	assert.Equal(t, provider.CodeUnsupported, provider.CodeOf(err))

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	_, err = ask(ctx, p, "hang")
	assert.ErrorIs(t, err, context.Canceled)

	assert.NoError(t, p.Status().Err)
	assert.Zero(t, p.Status().Restarts)
}

func TestEveryCallHasADeadline(t *testing.T) {
	_, p := startOne(t, supervisor.Options{CallTimeout: 100 * time.Millisecond})

	_, err := ask(t.Context(), p, "hang")

	assert.Equal(t, provider.Errorf(provider.CodeUnavailable,
		"provider good did not answer CheckBackend within 100ms"), err)
}

// pause is a body that has no data, and takes its time to say so.
type pause time.Duration

func (p pause) Read([]byte) (int, error) {
	time.Sleep(time.Duration(p))
	return 0, io.EOF
}

func TestAStreamTimesOutOnlyWhenThePluginStalls(t *testing.T) {
	const timeout = 4 * time.Second
	_, p := startOne(t, supervisor.Options{CallTimeout: timeout, HealthTimeout: time.Hour})
	large := bytes.Repeat([]byte("x"), 48<<20)

	slow := io.MultiReader(pause(timeout+time.Second), bytes.NewReader(large))
	_, err := p.PutFile(t.Context(), provider.PutFileRequest{Key: "a", Body: slow})
	require.NoError(t, err)

	file, err := p.GetFile(t.Context(), provider.GetFileRequest{Key: "a"})
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(p.Status().PID, syscall.SIGSTOP))
	_, err = io.Copy(io.Discard, file.Body)
	assert.ErrorContains(t, err, "did not answer GetFile within")
	assert.NoError(t, file.Body.Close())
}

func TestAPluginThatDiesInMidStreamIsNoEndOfFile(t *testing.T) {
	_, p := startOne(t, supervisor.Options{})
	_, err := p.PutFile(t.Context(), provider.PutFileRequest{
		Key: "a", Body: strings.NewReader(strings.Repeat("x", 48<<20)),
	})
	require.NoError(t, err)
	file, err := p.GetFile(t.Context(), provider.GetFileRequest{Key: "a"})
	require.NoError(t, err)

	require.NoError(t, syscall.Kill(p.Status().PID, syscall.SIGKILL))

	_, err = io.Copy(io.Discard, file.Body)
	assert.Equal(t, provider.CodeProviderDown, provider.CodeOf(err))
	assert.NoError(t, file.Body.Close())
}

func TestLogsKeepTheirLevelAndAttributes(t *testing.T) {
	var log logSink
	_, p := startOne(t, supervisor.Options{Logger: log.logger()})

	_, err := ask(t.Context(), p, "log")

	require.NoError(t, err)
	warning := log.await(t, "careful")
	delete(warning, "time")
	assert.Equal(t, map[string]any{
		"level": "WARN", "msg": "careful", "provider": "good",
		"count": json.Number("1152921504606846976"), "volume": map[string]any{"name": "a"},
	}, warning)
	assert.Equal(t, "ERROR", log.await(t, "long")["level"])
	assert.Len(t, log.find("long")["text"], 100_000)
	assert.Equal(t, "INFO", log.await(t, "printed")["level"])
	log.await(t, `{"msg": 7, "@message": 7}`)
	assert.Nil(t, log.find("too fine"))
}

// samples returns each metric's value, or a histogram's count, by name and labels.
func samples(t require.TestingT, registry *prometheus.Registry) map[string]float64 {
	families, err := registry.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			key := []string{family.GetName()}
			for _, label := range metric.GetLabel() {
				key = append(key, label.GetValue())
			}
			values[strings.Join(key, " ")] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue() +
				float64(metric.GetHistogram().GetSampleCount())
		}
	}
	return values
}

func TestMetrics(t *testing.T) {
	registry := prometheus.NewRegistry()
	_, p := startOne(t, supervisor.Options{Metrics: registry})
	second, _ := startOne(t, supervisor.Options{Metrics: registry, Dir: pluginDir(t, "second")})

	second.Stop()
	_, _ = ask(t.Context(), second.Plugins()[0], "")
	_, _ = ask(t.Context(), p, "")
	_, _ = ask(t.Context(), p, "outage")
	_, _ = p.GetFile(t.Context(), provider.GetFileRequest{Key: "absent"})
	require.NoError(t, syscall.Kill(p.Status().PID, syscall.SIGKILL))

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Equal(t, map[string]float64{
			"orlop_plugin_calls_total OK CheckBackend good":             1,
			"orlop_plugin_calls_total Unavailable CheckBackend good":    1,
			"orlop_plugin_calls_total NotFound GetFile good":            1,
			"orlop_plugin_calls_total ProviderDown CheckBackend second": 1,
			"orlop_plugin_call_duration_seconds CheckBackend good":      2,
			"orlop_plugin_call_duration_seconds GetFile good":           1,
			"orlop_plugin_call_duration_seconds CheckBackend second":    1,
			"orlop_plugin_restarts_total good":                          1,
			"orlop_plugin_restarts_total second":                        0,
			"orlop_plugin_up good":                                      1,
			"orlop_plugin_up second":                                    0,
		}, samples(t, registry))
	}, patience, tick)
}

// BenchmarkPlanVolume shows what the process boundary costs.
func BenchmarkPlanVolume(b *testing.B) {
	_, p := startOne(b, supervisor.Options{})
	req := provider.PlanVolumeRequest{Share: provider.Share{Name: "census"}, Tenant: "analysts", PersistentVolume: "pv"}
	for name, volumes := range map[string]provider.VolumeProvisioner{
		"linked": memprovider.New(memprovider.Options{}), "plugin": p,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := volumes.PlanVolume(b.Context(), req)
				require.NoError(b, err)
			}
		})
	}
}

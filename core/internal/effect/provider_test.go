package effect_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/metric"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

const password = "open-sesame"

var vault = provider.Backend{Name: "vault", Credentials: provider.Credentials{"password": password}}

// scripted is a linked provider that does as a test says, and ignores its context.
type scripted struct {
	*memprovider.Provider
	act     func(backend string) error
	results []provider.VolumeResult
	put     func(io.Reader) error
	body    io.ReadCloser
}

func (s scripted) PlanVolume(ctx context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	if err := s.act(req.Backend.Name); err != nil {
		return provider.PlanVolumeResponse{}, err
	}
	return s.Provider.PlanVolume(ctx, req)
}

func (s scripted) CheckBackend(
	_ context.Context, req provider.CheckBackendRequest,
) (provider.CheckBackendResponse, error) {
	return provider.CheckBackendResponse{ID: req.Backend.Name}, s.act(req.Backend.Name)
}

func (s scripted) EnsureVolumes(
	context.Context, provider.EnsureVolumesRequest,
) (provider.EnsureVolumesResponse, error) {
	return provider.EnsureVolumesResponse{Results: s.results}, nil
}

func (s scripted) PutFile(_ context.Context, req provider.PutFileRequest) (provider.PutFileResponse, error) {
	return provider.PutFileResponse{}, s.put(req.Body)
}

func (s scripted) GetFile(context.Context, provider.GetFileRequest) (provider.GetFileResponse, error) {
	return provider.GetFileResponse{Body: s.body}, nil
}

type rig struct {
	*effect.Provider
	t        *testing.T
	ctx      context.Context
	log      *strings.Builder
	registry *prometheus.Registry
}

func wrap(t *testing.T, s scripted) rig {
	r := rig{
		t: t, ctx: effect.OnBehalfOf(t.Context(), active), log: &strings.Builder{}, registry: prometheus.NewRegistry(),
	}
	calls, err := metric.NewCalls(r.registry)
	require.NoError(t, err)
	s.Provider = memprovider.New(memprovider.Options{})
	r.Provider = effect.Wrap("memory", s, effect.CallOptions{
		Gate: newGate(t, false), Log: slog.New(slog.NewTextHandler(r.log, nil)), Metrics: calls,
		Timeout: 5 * time.Minute,
	})
	return r
}

func (r rig) check(backend provider.Backend) error {
	_, err := r.CheckBackend(r.ctx, provider.CheckBackendRequest{Backend: backend})
	return err
}

func (r rig) plan(backend string) error {
	request := provider.PlanVolumeRequest{Backend: provider.Backend{Name: backend}, Share: provider.Share{Name: "s"}}
	_, err := r.PlanVolume(r.ctx, request)
	return err
}

func (r rig) upload(body io.Reader) error {
	_, err := r.PutFile(r.ctx, provider.PutFileRequest{Backend: vault, Body: body})
	return err
}

func (r rig) sum(name, label string) float64 { return sum(r.t, r.registry, name, label) }

// hang blocks until the test ends.
func hang(t *testing.T) func() {
	end := make(chan struct{})
	t.Cleanup(func() { close(end) })
	return func() { <-end }
}

func elapsed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func TestEveryFailureGetsACodeAndLosesItsCredentials(t *testing.T) {
	fails := func(err error) func() error { return func() error { return err } }
	for message, test := range map[string]struct {
		act  func() error
		code provider.Code
	}{
		"bad [redacted]": {fails(errors.New("bad " + password)), provider.CodeInternal},
		"log in: no [redacted]": {
			fails(fmt.Errorf("log in: %w", provider.Errorf(provider.CodeDenied, "no %s", password))),
			provider.CodeDenied,
		},
		"config.url: is [redacted]": {fails(provider.Invalidf("config.url", "is %s", password)), provider.CodeInvalid},
		"without saying why":        {fails(&provider.Error{}), provider.CodeInternal},
		`unknown code "Pool Full"`:  {fails(provider.Errorf("Pool Full", "no room")), provider.CodeInternal},
		"only the host's": {
			fails(provider.Errorf(provider.CodeProviderDown, "only the host's")), provider.CodeUnavailable,
		},
		"a nil *provider.Error":    {fails((*provider.Error)(nil)), provider.CodeInternal},
		"not ? text":               {fails(errors.New("not \xff text")), provider.CodeInternal},
		"bug in it: at [redacted]": {func() error { panic("at " + password) }, provider.CodeInternal},
		"the provider panicked":    {func() error { runtime.Goexit(); return nil }, provider.CodeInternal},
	} {
		r := wrap(t, scripted{act: func(string) error { return test.act() }})
		err := r.check(vault)
		assert.ErrorContains(t, err, message)
		assert.Equal(t, string(test.code), status.Explain(err).Reason, message)
		assert.NotContains(t, fmt.Sprintf("%#v", err)+r.log.String(), password)
		assert.Equal(t, 1.0, r.sum("orlop_plugin_calls_total", string(test.code)), message)
	}
}

func TestAnswersAreChecked(t *testing.T) {
	given := []provider.VolumeResult{{Err: &provider.Error{Message: password}}, {ID: "a"}}
	r := wrap(t, scripted{results: given, act: func(string) error { return nil }})
	ensure := func(volumes int) (provider.EnsureVolumesResponse, error) {
		return r.EnsureVolumes(r.ctx, provider.EnsureVolumesRequest{
			Backend: vault, Volumes: make([]provider.Volume, volumes),
		})
	}

	resp, err := ensure(2)
	require.NoError(t, err)
	assert.Equal(t, []provider.VolumeResult{
		{Err: provider.Errorf(provider.CodeInternal, "[redacted]")}, {ID: "a"},
	}, resp.Results)
	assert.Equal(t, password, given[0].Err.Message, "the provider's own value is left alone")

	_, err = ensure(3)
	assert.EqualError(t, err, "provider memory gave 2 results for 3 volumes, which is a bug in it")
	assert.ErrorContains(t, r.check(provider.Backend{}), "gave no id")
	_, err = r.PlanVolume(r.ctx, provider.PlanVolumeRequest{})
	assert.ErrorContains(t, err, "planned a volume without a name")
	_, err = r.GetFile(r.ctx, provider.GetFileRequest{})
	assert.ErrorContains(t, err, "gave no data")
}

// A method that is added to the wrapper has to pass the gate, or be listed here.
func TestOnlyMethodsThatReadPassAnObservingGate(t *testing.T) {
	reads := []string{
		"Describe", "Configure", "CheckBackend", "PlanVolume", "PlanHost", "InspectArray", "InspectHost", "Render",
		"GetFile", "ListFiles", "CopyOut", "ListVolumes", "LocateVolumes", "CheckMounts", "ShareVolume",
		"LocateRepositories",
	}
	memory := memprovider.New(memprovider.Options{})
	wrapper := reflect.ValueOf(effect.Wrap("memory", memory, effect.CallOptions{Gate: newGate(t, true)}))
	ctx := reflect.ValueOf(effect.OnBehalfOf(t.Context(), active))
	for method, call := range wrapper.Methods() {
		request := reflect.Zero(call.Type().In(1))
		if method.Name == "DeleteFolder" {
			request = reflect.ValueOf(provider.DeleteFolderRequest{Path: "folder"})
		}
		err, _ := call.Call([]reflect.Value{ctx, request})[1].Interface().(error)
		assert.Equal(t, !slices.Contains(reads, method.Name), errors.Is(err, effect.ErrObserving), method.Name)
	}
}

func TestAHungCallShowsAndIsAbandonedAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		block := hang(t)
		r := wrap(t, scripted{act: func(string) error { block(); return nil }})
		time.AfterFunc(time.Minute, func() { assert.Equal(t, 1.0, r.sum("orlop_plugin_slow_calls", "CheckBackend")) })

		took := elapsed(func() {
			assert.EqualError(t, r.check(vault), "provider memory did not answer CheckBackend within 5m0s")
		})

		assert.Equal(t, 5*time.Minute+time.Second, took)
		assert.Contains(t, r.log.String(),
			`msg="provider is slow to answer" provider=memory method=CheckBackend for="Backend vault"`)
		assert.Zero(t, r.sum("orlop_plugin_slow_calls", ""))
	})
}

func TestBusyLanesQueueAndStuckOnesRefuse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		block := hang(t)
		var hung atomic.Int32
		r := wrap(t, scripted{act: func(backend string) error {
			if time.Sleep(time.Second); backend == vault.Name {
				hung.Add(1)
				block()
			}
			return nil
		}})
		results := make(chan error)
		for range 48 {
			go func() { results <- r.check(vault) }()
			go func() { results <- r.check(provider.Backend{Name: "well"}) }()
		}
		await := func(count int, want provider.Code) time.Duration {
			return elapsed(func() {
				for range count {
					assert.Equal(t, want, provider.CodeOf(<-results))
				}
			})
		}

		assert.Equal(t, 3*time.Second, await(48, ""), "16 at a time")
		assert.Equal(t, effect.SlowAfter-3*time.Second, await(32, provider.CodeUnavailable))
		assert.Zero(t, elapsed(func() { assert.ErrorContains(t, r.check(vault), "is not answering CheckBackend") }))
		await(16, provider.CodeUnavailable)
		for range 16 {
			go func() { results <- r.check(vault) }()
		}
		await(16, provider.CodeUnavailable)
		assert.EqualValues(t, 16+2, hung.Load(), "while calls are lost, only two more are tried")
	})
}

func TestHungPlansGiveSharedWorkersBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		block := hang(t)
		var cured atomic.Bool
		r := wrap(t, scripted{act: func(backend string) error {
			if backend == "hung" && !cured.Load() {
				block()
			}
			return nil
		}})
		var waiting atomic.Int32
		for range 16 {
			waiting.Add(1)
			go func() {
				assert.Equal(t, provider.CodeUnavailable, provider.CodeOf(r.plan("hung")))
				waiting.Add(-1)
			}()
		}

		time.Sleep(7 * time.Second)
		assert.EqualValues(t, 2, waiting.Load())
		assert.Zero(t, elapsed(func() { assert.Error(t, r.plan("hung")) }))
		assert.NoError(t, r.plan("other"))

		cured.Store(true)
		time.Sleep(6 * time.Minute)
		assert.NoError(t, r.plan("hung"), "though the old calls never return")
	})
}

func TestASlowPlanGetsTheWholeTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := wrap(t, scripted{act: func(string) error { time.Sleep(4 * time.Minute); return nil }})
		assert.NoError(t, r.plan("slow"))
	})
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

// trickle gives a byte after each wait.
func trickle(text string, wait time.Duration) io.Reader {
	from := iotest.OneByteReader(strings.NewReader(text))
	return readFunc(func(p []byte) (int, error) {
		time.Sleep(wait)
		return from.Read(p)
	})
}

func TestUploads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		block, broken := hang(t), errors.New("the source broke")
		drain := func(body io.Reader) error { _, _ = io.Copy(io.Discard, body); return nil }
		upload := func(put func(io.Reader) error, body io.Reader) error {
			return wrap(t, scripted{put: put}).upload(body)
		}

		assert.NoError(t, upload(drain, trickle("abc", time.Hour)), "the caller's time does not count")
		assert.ErrorIs(t, upload(drain, iotest.ErrReader(broken)), broken)
		assert.ErrorContains(t, upload(func(io.Reader) error { return nil }, trickle("a", 0)),
			"without reading it to its end")
		assert.ErrorContains(t, upload(func(io.Reader) error { panic(password) }, nil), "bug in it: [redacted]")
		assert.ErrorContains(t, upload(func(io.Reader) error { block(); return nil }, nil), "did not answer PutFile")
	})
}

type closer struct {
	io.Reader
	closed *bool
}

func (c closer) Close() error {
	*c.closed = true
	return nil
}

func TestDownloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		block, closed := hang(t), false
		download := func(body io.Reader) (string, error) {
			r := wrap(t, scripted{body: closer{body, &closed}})
			file, err := r.GetFile(r.ctx, provider.GetFileRequest{Backend: vault})
			require.NoError(t, err)
			data, err := io.ReadAll(file.Body)
			assert.NoError(t, file.Body.Close())
			assert.Equal(t, 1.0, r.sum("orlop_plugin_calls_total", "GetFile"))
			return string(data), err
		}

		data, err := download(iotest.DataErrReader(trickle("abc", 2*time.Minute)))
		assert.NoError(t, err)
		assert.Equal(t, "abc", data)
		assert.True(t, closed)

		_, err = download(iotest.ErrReader(fmt.Errorf("%s: %w", password, io.EOF)))
		assert.Equal(t, provider.Errorf(provider.CodeInternal, "[redacted]: EOF"), err)
		_, err = download(readFunc(func([]byte) (int, error) { panic("torn") }))
		assert.ErrorContains(t, err, "panicked")
		_, err = download(readFunc(func([]byte) (int, error) { block(); return 0, io.EOF }))
		assert.ErrorContains(t, err, "did not answer GetFile")
	})
}

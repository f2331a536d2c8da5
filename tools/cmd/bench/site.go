package main

import (
	"context"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/profiles"
	"github.com/orlop-storage/orlop/tools/internal/released"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// concurrency is the host's worker count, and so the floor's too.
const concurrency = 16

// site is a new control plane.
type site struct {
	*e2e.Env
	t        testbed.T
	provider string
	host     *e2e.Host
}

func newSite(t testbed.T, provider string, binder bool) *site {
	return startSite(t, provider, binder, "")
}

// newReleasedSite runs the latest release in place of today's code.
func newReleasedSite(t testbed.T, provider string, binder bool) *site {
	programs, err := released.Latest().Programs()
	testbed.Must(t, err)
	return startSite(t, provider, binder, programs.Dir)
}

func startSite(t testbed.T, provider string, binder bool, programs string) *site {
	options := e2e.Options{
		Providers: []string{provider}, Programs: programs, CRDs: profiles.CRD, NoControllerManager: !binder,
	}
	return &site{Env: e2e.Start(t, options), t: t, provider: provider}
}

// startHost starts `orlop run`, or the same with its provider linked in.
func (s *site) startHost(linked bool) {
	var options e2e.HostOptions
	if linked {
		options.Program = filepath.Join(e2e.Build(s.t, "tools/cmd/linked-host"), "linked-host")
	}
	s.host = s.StartHost(options)
	s.host.WaitIdle()
}

// each calls do for every number below count, as many at once as the host would.
func each(t testbed.T, count int, do func(ctx context.Context, i int) error) {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(concurrency)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	require.NoError(t, group.Wait())
}

// restartWrites restarts the host, and counts its writes until it is idle again.
func (s *site) restartWrites() float64 {
	s.host.WaitIdle()
	mark := s.Mark()
	s.host.Restart()
	s.host.WaitIdle()
	return float64(len(s.host.Writes(mark)))
}

// cost is what the host and its plugin spent on something.
type cost struct {
	cpu                     time.Duration
	passes, calls, requests float64
}

// cost measures from the start of work until the host is idle again.
func (s *site) cost(work func()) cost {
	s.host.WaitIdle()
	mark, before, cpu := s.Mark(), s.host.Metrics(), s.cpu()
	work()
	s.host.WaitIdle()
	spent, after := cost{cpu: s.cpu() - cpu, requests: float64(len(s.host.Requests(mark)))}, s.host.Metrics()
	spent.passes = after.Sum("orlop_reconciles_total") - before.Sum("orlop_reconciles_total")
	spent.calls = after.Sum("orlop_plugin_calls_total") - before.Sum("orlop_plugin_calls_total")
	return spent
}

// cpu returns how long the host and its plugin have run. The scheduler counts that
// for each thread, and in nanoseconds where the process's own count has ticks.
func (s *site) cpu() (total time.Duration) {
	for _, pid := range []int{s.host.Process.PID(), s.host.PluginPID(s.provider)} {
		threads, err := procfs.AllThreads(pid)
		require.NoError(s.t, err)
		for _, thread := range threads {
			if stat, err := thread.Schedstat(); err == nil { // It may have ended.
				total += time.Duration(stat.RunningNanoseconds)
			}
		}
	}
	return total
}

const mebibyte = 1 << 20

// memory returns the MiB that the host and its plugin have resident, and the
// anonymous part of that. The rest is program text, which the kernel can drop.
func (s *site) memory() (resident, anonymous float64) {
	for _, pid := range []int{s.host.Process.PID(), s.host.PluginPID(s.provider)} {
		process, err := procfs.NewProc(pid)
		require.NoError(s.t, err)
		status, err := process.NewStatus()
		require.NoError(s.t, err)
		resident, anonymous = resident+float64(status.VmRSS)/mebibyte, anonymous+float64(status.RssAnon)/mebibyte
	}
	return resident, anonymous
}

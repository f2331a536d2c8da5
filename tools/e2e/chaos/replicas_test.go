package chaos_test

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

var replicaFlags = strings.Fields(fmt.Sprintf(`--leader-elect --leader-elect-lease-duration 5s
	--leader-elect-renew-deadline 3s --leader-elect-retry-period 500ms --check-interval 3s
	--removal-limit %d --removal-fraction %g --metrics-bind-address 0 --health-probe-bind-address 0`,
	model.RemovalLimit, model.RemovalFraction))

// replica is one process of `orlop run`.
type replica struct {
	*testbed.Process
	name, tempDir, pprof string
	// deposed says that a fault is to end it.
	deposed bool
	// faultsSurvived counts the faults that were injected while it led.
	faultsSurvived int
}

// keepReplicas does a Deployment's job.
func (s *site) keepReplicas() {
	for range s.replicaCount - len(s.running()) {
		s.startReplica()
	}
}

func (s *site) running() []*replica {
	return slices.DeleteFunc(slices.Clone(s.replicas), func(r *replica) bool { return !r.Running() })
}

func (s *site) startReplica() {
	dir := testbed.TempDir(s.t)
	r := &replica{
		name: fmt.Sprint("replica-", len(s.replicas)), tempDir: testbed.TempDir(s.t),
		pprof: testbed.FreePort(s.t).Addr(),
	}
	kubeconfig := testbed.WriteFile(s.t, dir, "kubeconfig", fmt.Appendf(nil, `current-context: proxy
contexts: [{name: proxy, context: {cluster: proxy, user: replica}}]
clusters: [{name: proxy, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: replica, user: {token: %s}}]`, s.api.URL, s.apiCert.CertFile, r.name))
	cmd := s.Command(slices.Concat([]string{"run", "--kubeconfig", kubeconfig, "--pprof-bind-address", r.pprof},
		[]string{"--controllers", s.controllers}, replicaFlags)...)
	cmd.Env = []string{
		"HOME=" + dir, "TMPDIR=" + r.tempDir, "GOGC=300", fmt.Sprint("GODEBUG=memprofilerate=", *heapRate),
	}
	r.Process = testbed.StartProcess(s.t, cmd, filepath.Join(s.logs, r.name+".log"))
	s.replicas = append(s.replicas, r)
	s.t.Cleanup(func() {
		if s.t.Failed() && r.name == s.model.Leader() {
			s.t.Logf("the end of %s's log:\n%s", r.name, r.Tail(60))
		}
	})
}

func (s *site) leader() (*replica, error) {
	for _, r := range s.running() {
		if r.name == s.model.Leader() && !r.deposed {
			return r, nil
		}
	}
	return nil, errors.New("no replica leads")
}

// awaitLeader keeps faults from being spent on a cluster in which nobody works.
func (s *site) awaitLeader() (leader *replica) {
	s.t.Helper()
	s.await(func() (err error) {
		leader, err = s.leader()
		return err
	})
	return leader
}

// plugins returns the processes of a replica's plugins, of one provider or all.
func (s *site) plugins(r *replica, provider string) []*os.Process {
	processes, err := testbed.Processes()
	require.NoError(s.t, err)
	var found []*os.Process
	for _, process := range processes {
		if process.Parent == r.PID() &&
			strings.HasPrefix(process.Program, filepath.Join(s.Dir, "orlop-provider-"+provider)) {
			plugin, err := os.FindProcess(process.PID)
			require.NoError(s.t, err)
			found = append(found, plugin)
		}
	}
	return found
}

// footprint measures the leader.
func (s *site) footprint() (model.Footprint, error) {
	leader, err := s.leader()
	if err != nil {
		return model.Footprint{}, err
	}
	var f model.Footprint
	var errs [4]error
	var processes []testbed.ProcessInfo
	processes, errs[0] = testbed.Processes()
	for _, process := range processes {
		kept := slices.ContainsFunc(s.running(), func(r *replica) bool {
			return !r.deposed && (r.PID() == process.PID || r.PID() == process.Parent)
		})
		if filepath.Dir(process.Program) == s.Dir && !kept {
			f.Strays++
		}
		if process.Parent == leader.PID() {
			f.Plugins++
		}
		if process.Parent == leader.PID() || process.PID == leader.PID() {
			open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", process.PID))
			f.Descriptors, errs[0] = f.Descriptors+len(open), errors.Join(errs[0], err)
		}
	}
	var files []os.DirEntry
	files, errs[1] = os.ReadDir(leader.tempDir)
	f.Files = len(files)
	f.Goroutines, errs[2] = s.profile(leader, "goroutine", `goroutine profile: total (\d+)`)
	for range 2 { // A pool is emptied by the second collection.
		f.HeapKiB, errs[3] = s.profile(leader, "heap", `# HeapAlloc = (\d+)`)
	}
	f.HeapKiB >>= 10
	heap, err := testbed.Get(testbed.PlainClient, "http://"+leader.pprof+"/debug/pprof/heap")
	testbed.WriteFile(s.t, s.logs, "heap.pprof", heap)
	return f, errors.Join(err, errors.Join(errs[:]...))
}

// profile reads a figure from a profile, which it keeps with the logs.
func (s *site) profile(r *replica, name, figure string) (int, error) {
	text, err := testbed.Get(testbed.PlainClient, "http://"+r.pprof+"/debug/pprof/"+name+"?debug=1&gc=1")
	if err != nil {
		return 0, err
	}
	testbed.WriteFile(s.t, s.logs, name+".txt", text)
	match := regexp.MustCompile(figure).FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("profile %s has no %s", name, figure)
	}
	return strconv.Atoi(string(match[1]))
}

// checkLogs finds the crashes that a restart has hidden, and credentials.
func (s *site) checkLogs() {
	crash := regexp.MustCompile(`(?s)(panic|fatal error|DATA RACE).{0,1000}`)
	for _, r := range s.replicas {
		log := r.Log()
		assert.Empty(s.t, crash.FindString(log), "%s crashed", r.name)
		for _, secret := range s.secrets {
			assert.False(s.t, strings.Contains(log, secret) || strings.Contains(log, url.QueryEscape(secret)),
				"%s logged a credential", r.name)
		}
	}
}

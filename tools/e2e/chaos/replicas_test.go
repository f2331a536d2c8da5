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

// The brake is off, since it would hold the changes of a busy five minutes.
var replicaFlags = strings.Fields(`--leader-elect --leader-elect-lease-duration 5s --leader-elect-renew-deadline 3s
	--leader-elect-retry-period 500ms --check-interval 3s --removal-fraction 1
	--metrics-bind-address 0 --health-probe-bind-address 0`)

// replica is one process of `orlop run`.
type replica struct {
	*testbed.Process
	name, tempDir, pprof string
	// deposed says that a fault is to end it.
	deposed bool
	// survived counts the faults that struck while it led.
	survived int
}

// keepReplicas does a Deployment's job.
func (r *rig) keepReplicas() {
	for range 2 - len(r.running()) {
		r.startReplica()
	}
}

func (r *rig) running() []*replica {
	return slices.DeleteFunc(slices.Clone(r.replicas), func(p *replica) bool { return !p.Running() })
}

func (r *rig) startReplica() {
	dir := testbed.TempDir(r.t)
	p := &replica{
		name: fmt.Sprint("replica-", len(r.replicas)), tempDir: testbed.TempDir(r.t),
		pprof: testbed.FreePort(r.t).Addr(),
	}
	kubeconfig := testbed.WriteFile(r.t, dir, "kubeconfig", fmt.Appendf(nil, `current-context: proxy
contexts: [{name: proxy, context: {cluster: proxy, user: replica}}]
clusters: [{name: proxy, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: replica, user: {token: %s}}]`, r.api.URL, r.apiCert.CertFile, p.name))
	cmd := r.Command(slices.Concat([]string{"run", "--kubeconfig", kubeconfig, "--pprof-bind-address", p.pprof},
		[]string{"--controllers", r.controllers}, replicaFlags)...)
	cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + p.tempDir}
	p.Process = testbed.StartProcess(r.t, cmd, filepath.Join(r.logs, p.name+".log"))
	r.replicas = append(r.replicas, p)
	r.t.Cleanup(func() {
		if r.t.Failed() && p.name == r.model.Leader() {
			r.t.Logf("the end of %s's log:\n%s", p.name, p.Tail(60))
		}
	})
}

func (r *rig) leader() (*replica, error) {
	for _, p := range r.running() {
		if p.name == r.model.Leader() && !p.deposed {
			return p, nil
		}
	}
	return nil, errors.New("no replica leads")
}

// awaitLeader keeps faults from being spent on a cluster in which nobody works.
func (r *rig) awaitLeader() (leader *replica) {
	r.t.Helper()
	r.await(func() (err error) {
		leader, err = r.leader()
		return err
	})
	return leader
}

// plugins returns the processes of a replica's plugins, of one provider or all.
func (r *rig) plugins(p *replica, provider string) []*os.Process {
	processes, err := testbed.Processes()
	require.NoError(r.t, err)
	var found []*os.Process
	for _, process := range processes {
		if process.Parent == p.PID() &&
			strings.HasPrefix(process.Program, filepath.Join(r.Dir, "orlop-provider-"+provider)) {
			plugin, err := os.FindProcess(process.PID)
			require.NoError(r.t, err)
			found = append(found, plugin)
		}
	}
	return found
}

// footprint measures the leader.
func (r *rig) footprint() (model.Footprint, error) {
	leader, err := r.leader()
	if err != nil {
		return model.Footprint{}, err
	}
	var f model.Footprint
	var errs [4]error
	var processes []testbed.ProcessInfo
	processes, errs[0] = testbed.Processes()
	for _, process := range processes {
		kept := slices.ContainsFunc(r.running(), func(p *replica) bool {
			return !p.deposed && (p.PID() == process.PID || p.PID() == process.Parent)
		})
		if filepath.Dir(process.Program) == r.Dir && !kept {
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
	f.Goroutines, errs[2] = r.profile(leader, "goroutine", `goroutine profile: total (\d+)`)
	for range 2 { // A pool is emptied by the second collection.
		f.HeapKiB, errs[3] = r.profile(leader, "heap", `# HeapAlloc = (\d+)`)
	}
	f.HeapKiB >>= 10
	return f, errors.Join(errs[:]...)
}

// profile reads a figure from a profile, which it keeps with the logs.
func (r *rig) profile(p *replica, name, figure string) (int, error) {
	text, err := testbed.Get(testbed.PlainClient, "http://"+p.pprof+"/debug/pprof/"+name+"?debug=1&gc=1")
	if err != nil {
		return 0, err
	}
	testbed.WriteFile(r.t, r.logs, name+".txt", text)
	match := regexp.MustCompile(figure).FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("profile %s has no %s", name, figure)
	}
	return strconv.Atoi(string(match[1]))
}

// checkLogs finds the crashes that a restart has hidden, and credentials.
func (r *rig) checkLogs() {
	crash := regexp.MustCompile(`(?s)(panic|fatal error|DATA RACE).{0,1000}`)
	for _, p := range r.replicas {
		log := p.Log()
		assert.Empty(r.t, crash.FindString(log), "%s crashed", p.name)
		for _, secret := range r.secrets {
			assert.False(r.t, strings.Contains(log, secret) || strings.Contains(log, url.QueryEscape(secret)),
				"%s logged a credential", p.name)
		}
	}
}

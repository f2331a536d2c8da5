package ibmclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	ibmblock "github.com/orlop-storage/orlop/providers/ibm-block"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
)

const (
	iscsi = provider.ConnectivityISCSI
	fc    = provider.ConnectivityFC
	nvme  = provider.ConnectivityNVMeFC
)

// longRunning serves most tests, since a new provider waits for a second.
var longRunning = ibmblock.New()

// rig is a provider and a simulated array.
type rig struct {
	*testing.T
	*arraysim.Array
	provider *ibmblock.Provider
	where    provider.Array
}

// newRig fails the test at its end if the provider broke one of the array's rules.
func newRig(t *testing.T, options arraysim.Options) *rig {
	t.Helper()
	if options.Limits == (arraysim.Limits{}) {
		options.Limits = arraysim.Fast()
	}
	sim := arraysim.New(t, options)
	t.Cleanup(func() {
		stats := sim.Stats()
		assert.Zero(t, stats.Violations, "requests beyond the array's limits")
		assert.Zero(t, stats.Malformed, "malformed requests")
		assert.Zero(t, stats.Forced, "forced removals")
	})
	where := provider.Array{
		Address: sim.Address(), Config: provider.Config(sim.PolicyConfig()), Credentials: sim.Secret(),
	}
	return &rig{T: t, Array: sim, provider: longRunning, where: where}
}

// restart stands for a new plugin process.
func (r *rig) restart() { r.provider = ibmblock.New() }

// configure changes one key of the policy's config. Nil removes it.
func (r *rig) configure(key string, value any) {
	var config map[string]any
	require.NoError(r, json.Unmarshal(r.where.Config, &config))
	if config[key] = value; value == nil {
		delete(config, key)
	}
	var err error
	r.where.Config, err = json.Marshal(config)
	require.NoError(r, err)
}

func (r *rig) seed(host arraysim.Host) { require.NoError(r, r.AddHost(host)) }

func iqn(name string) string  { return "iqn.1994-05.com.redhat:" + name }
func nqn(name string) string  { return "nqn.2014-08.org.nvmexpress:uuid:" + name }
func wwpn(name string) string { return fmt.Sprintf("10000090%08X", crc32.ChecksumIEEE([]byte(name))) }

// node describes a Kubernetes node and what the policy asks of it.
type node struct {
	name   string
	ports  provider.Initiators
	asked  provider.Connectivity
	labels map[string]string
}

func iscsiNode(name string) node {
	return node{name: name, ports: provider.Initiators{IQNs: []string{iqn(name)}}}
}

// fullNode has ports of every transport.
func fullNode(name string, asked provider.Connectivity) node {
	ports := provider.Initiators{IQNs: []string{iqn(name)}, WWPNs: []string{wwpn(name)}, NQNs: []string{nqn(name)}}
	return node{name: name, ports: ports, asked: asked}
}

func (r *rig) plan(n node) provider.Host {
	object, err := provider.NewObject(map[string]any{"metadata": map[string]any{"name": n.name, "labels": n.labels}})
	require.NoError(r, err)
	req := provider.PlanHostRequest{
		Policy: provider.HostPolicy{Connectivity: n.asked, Config: r.where.Config}, Node: object, Agent: &n.ports,
	}
	plan, err := r.provider.PlanHost(r.Context(), req)
	require.NoError(r, err)
	for _, need := range plan.Needs {
		req.Inputs = append(req.Inputs, provider.Input{Need: need})
	}
	plan, err = r.provider.PlanHost(r.Context(), req)
	require.NoError(r, err)
	require.Nil(r, plan.Wait)
	return plan.Host
}

func (r *rig) identify() error {
	_, err := r.provider.InspectArray(r.Context(), provider.InspectArrayRequest{Array: r.where})
	return err
}

// retrying repeats a call for as long as it is told to come back later.
func retrying[T any](call func() (T, error)) (T, error) {
	for deadline := time.Now().Add(3 * time.Minute); ; {
		resp, err := call()
		failure, _ := errors.AsType[*provider.Error](err)
		if provider.CodeOf(err) != provider.CodeThrottled || failure.RetryAfter == 0 || time.Now().After(deadline) {
			return resp, err
		}
		<-time.After(failure.RetryAfter)
	}
}

func (r *rig) tryInspect(host provider.Host) (provider.InspectHostResponse, error) {
	return retrying(func() (provider.InspectHostResponse, error) {
		return r.provider.InspectHost(r.Context(), provider.InspectHostRequest{Array: r.where, Host: host, Fresh: true})
	})
}

func (r *rig) inspect(n node) provider.InspectHostResponse {
	r.Helper()
	resp, err := r.tryInspect(r.plan(n))
	require.NoError(r, err)
	return resp
}

func (r *rig) tryDefine(n node) (provider.DefineHostResponse, error) {
	req := provider.DefineHostRequest{Array: r.where, Host: r.plan(n)}
	return retrying(func() (provider.DefineHostResponse, error) { return r.provider.DefineHost(r.Context(), req) })
}

func (r *rig) define(n node) provider.DefineHostResponse {
	r.Helper()
	resp, err := r.tryDefine(n)
	require.NoError(r, err)
	return resp
}

func (r *rig) undefine(n node) error {
	_, err := r.provider.UndefineHost(r.Context(), provider.UndefineHostRequest{Array: r.where, Host: r.plan(n)})
	return err
}

func (r *rig) host(name string) arraysim.Host {
	r.Helper()
	host, found := r.Host(name)
	require.True(r, found, "the array has no host %s", name)
	return host
}

func (r *rig) requireFailure(err error, code provider.Code, text string) {
	r.Helper()
	require.ErrorContains(r, err, text)
	require.Equal(r, code, provider.CodeOf(err), "%v", err)
}

// writesDuring returns the commands with which work changed the array.
func (r *rig) writesDuring(work func()) []string {
	before := len(r.Calls())
	work()
	var writes []string
	for _, call := range r.Calls()[before:] {
		if call.IsWrite() {
			writes = append(writes, call.Command)
		}
	}
	return writes
}

// together runs subtests all at once. They mostly wait on a pacer, so the
// number of CPUs is no reason to hold them back.
func together[T any](t *testing.T, cases map[string]T, test func(*testing.T, T)) {
	var running sync.WaitGroup
	for name, c := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	running.Wait()
}

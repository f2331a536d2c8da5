package providertest

import (
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// maxPlanCalls bounds the calls to PlanHost for one node.
const maxPlanCalls = 9

func hostSuite() suite {
	return suite{string(provider.ServesHosts), []check{
		{"PlanHost reads only declared kinds, and plans a new host", func(t *checkRun) { t.newHost() }},
		{
			"PlanHost is deterministic", func(t *checkRun) {
				t.requireSame("PlanHost", func() any { return t.planHost() })
			},
		},
		{"PlanHost accepts a Node that has only a name", checkBareNode},
		{"an unknown config key is Invalid", checkUnknownPolicyKey},
		{"the array has a stable ID", checkArrayID},
		{"DefineHost may be repeated", checkDefineRepeats},
		{"InspectHost goes by ports, concurrently too", checkInspectByPorts},
		{"DefineHost takes no port from another host", checkPortsStay},
		{"UndefineHost spares a host with other ports", checkUndefineConflict},
		{"UndefineHost removes, and succeeds on what is absent", checkUndefine},
		{"an ended context stops DefineHost", checkDefineCancelled},
		{"an ended context stops UndefineHost", checkUndefineCancelled},
		{"wrong credentials are Denied", checkArrayDenied},
	}}
}

// tryPlanHost calls PlanHost until it has all the inputs that it asks for.
func (t *checkRun) tryPlanHost(req provider.PlanHostRequest) (provider.PlanHostResponse, error) {
	t.require(len(t.fixture.Host.Node) > 0 && len(t.fixture.Host.Secrets) > 0,
		"the fixture needs a HostPolicy, a Node and an array's Secret")
	req.Inputs = nil
	cluster := t.cluster()
	for calls := 1; ; calls++ {
		plan, err := try(t, as[provider.HostDefiner](t).PlanHost, req)
		answered := len(req.Inputs)
		for _, need := range plan.Needs {
			_, declared := rendering.Find(rendering.Readable(t.description), rendering.GVK(need.Kind).GroupKind())
			t.require(declared, "PlanHost asked for the kind %s, which is not among Reads", need.Kind.Kind)
			if !slices.ContainsFunc(req.Inputs, func(input provider.Input) bool { return input.Need == need }) {
				input, err := cluster.Read(t.ctx, need)
				t.stopIf(err)
				req.Inputs = append(req.Inputs, input)
			}
		}
		if err != nil || len(req.Inputs) == answered {
			return plan, err
		}
		t.require(calls < maxPlanCalls, "PlanHost still asks for more inputs after %d calls", calls)
	}
}

func (t *checkRun) planHost() provider.PlanHostResponse {
	plan, err := t.tryPlanHost(t.fixture.Host)
	t.require(err == nil, "PlanHost failed with code %s: %v", provider.CodeOf(err), err)
	t.recordOutput(plan.Wait, plan.Warnings, plan.Arrays, string(plan.Host.Options))
	t.require(plan.Wait == nil && !plan.Unmanaged, "PlanHost will not define the fixture's node: %v", plan.Wait)
	t.require(plan.Host.Name != "" && plan.Host.Connectivity != "" && len(plan.Host.Ports) > 0,
		"the planned host lacks a name, a connectivity or ports")
	t.require(slices.IsSorted(plan.Host.Ports), "the ports %q are not sorted", plan.Host.Ports)
	t.require(len(plan.Arrays) == len(t.fixture.Host.Secrets), "PlanHost gave %d arrays for %d Secrets",
		len(plan.Arrays), len(t.fixture.Host.Secrets))
	return plan
}

// plannedArray returns the first array that plan leads to.
func (t *checkRun) plannedArray(plan provider.PlanHostResponse) provider.Array {
	i := slices.IndexFunc(plan.Arrays, func(a provider.PlannedArray) bool { return a.Address != "" && a.Err == nil })
	t.require(i >= 0, "the fixture's Secrets lead to no array: %+v", plan.Arrays)
	return provider.Array{
		Address: plan.Arrays[i].Address, Entry: plan.Arrays[i].Entry,
		Config: t.fixture.Host.Policy.Config, Credentials: t.fixture.Host.Secrets[i].Credentials,
	}
}

// definition is a host and the array that it belongs on.
type definition = provider.DefineHostRequest

// newHost returns the fixture's host, which is not defined and will not outlast
// the check.
func (t *checkRun) newHost() definition {
	plan := t.planHost()
	d := definition{Array: t.plannedArray(plan), Host: plan.Host}
	found := t.inspect(d, true).Found
	t.require(found == nil,
		"the array has this host already, and the suite would remove it; give a node that is not defined: %+v", found)
	t.cleanups.add(func(t *checkRun) { t.undefine(d) })
	return d
}

func (t *checkRun) definedHost() definition {
	d := t.newHost()
	must(t, as[provider.HostDefiner](t).DefineHost, d)
	return d
}

func (t *checkRun) inspect(d definition, fresh bool) provider.InspectHostResponse {
	resp := must(t, as[provider.HostDefiner](t).InspectHost, provider.InspectHostRequest{
		Array: d.Array, Host: d.Host, Fresh: fresh,
	})
	t.recordOutput(resp.Changes)
	return resp
}

func (t *checkRun) undefine(d definition) {
	must(t, as[provider.HostDefiner](t).UndefineHost, provider.UndefineHostRequest(d))
}

// requireDefined fails unless looking for seek finds d as it was planned.
func (t *checkRun) requireDefined(seek, d definition, fresh bool) {
	resp := t.inspect(seek, fresh)
	t.require(resp.Found != nil, "InspectHost does not find the host %s", d.Host.Name)
	same := resp.Found.Name == d.Host.Name && slices.Equal(resp.Found.Ports, d.Host.Ports)
	t.require(same, "the host must be %s with the ports %q, but is %s with %q", d.Host.Name, d.Host.Ports,
		resp.Found.Name, resp.Found.Ports)
	t.require(len(resp.Changes) == 0, "InspectHost wants changes to a host that is as planned: %q", resp.Changes)
}

func renamed(d definition) definition {
	d.Host.Name = randomName()
	return d
}

func checkBareNode(t *checkRun) {
	node := provider.Object(`{"apiVersion":"v1","kind":"Node","metadata":{"name":"bare"}}`)
	_, err := t.tryPlanHost(provider.PlanHostRequest{Policy: t.fixture.Host.Policy, Node: node})
	t.require(err == nil, "PlanHost failed with code %s, where missing ports are a Wait: %v", provider.CodeOf(err), err)
}

func checkUnknownPolicyKey(t *checkRun) {
	req := t.fixture.Host
	req.Policy.Config = t.withUnknownKey(req.Policy.Config)
	_, err := t.tryPlanHost(req)
	t.requireCode("PlanHost with an unknown config key", err, provider.CodeInvalid)
}

func checkArrayID(t *checkRun) {
	inspect := as[provider.HostDefiner](t).InspectArray
	req := provider.InspectArrayRequest{Array: t.plannedArray(t.planHost())}
	first, second := must(t, inspect, req), must(t, inspect, req)
	t.recordOutput(first)
	t.require(first.ID != "" && first.ID == second.ID, "InspectArray gave the IDs %q and %q", first.ID, second.ID)
}

func checkDefineRepeats(t *checkRun) {
	d := t.newHost()
	// An array takes its time over a write, so there are few repeats.
	for range 3 {
		resp := must(t, as[provider.HostDefiner](t).DefineHost, d)
		t.recordOutput(resp.Pending)
		t.require(resp.Host.Name == d.Host.Name, "DefineHost of %s returned the host %q", d.Host.Name, resp.Host.Name)
		t.requireDefined(d, d, false)
	}
	t.requireDefined(d, d, true)
}

func checkInspectByPorts(t *checkRun) {
	d := t.definedHost()
	t.concurrently(func(i int) { t.requireDefined(renamed(d), d, i%2 == 0) })
}

func checkPortsStay(t *checkRun) {
	d := t.definedHost()
	thief := renamed(d)
	t.cleanups.add(func(t *checkRun) {
		_, _ = try(t, as[provider.HostDefiner](t).UndefineHost, provider.UndefineHostRequest(thief))
	})
	_, err := try(t, as[provider.HostDefiner](t).DefineHost, thief)
	t.requireCode("DefineHost with the ports of another host", err, provider.CodeConflict)
	t.requireDefined(d, d, true)
}

func checkUndefineConflict(t *checkRun) {
	d := t.definedHost()
	namesake := provider.Host{Name: d.Host.Name, Connectivity: d.Host.Connectivity}
	// Digits keep a port well formed, whatever its transport.
	port := d.Host.Ports[0]
	for _, ending := range []string{"000", "111"} {
		if !strings.HasSuffix(port, ending) {
			namesake.Ports = []string{port[:max(0, len(port)-len(ending))] + ending}
		}
	}
	_, err := try(t, as[provider.HostDefiner](t).UndefineHost, provider.UndefineHostRequest{
		Array: d.Array, Host: namesake,
	})
	t.requireCode("UndefineHost with none of the host's ports", err, provider.CodeConflict)
	t.requireDefined(d, d, true)
}

func checkUndefine(t *checkRun) {
	d := t.definedHost()
	t.undefine(d)
	t.undefine(d)
	t.require(t.inspect(d, false).Found == nil && t.inspect(d, true).Found == nil,
		"after UndefineHost, InspectHost still finds the host")
}

func checkDefineCancelled(t *checkRun) {
	_, err := call(t.cancelledContext(), t, as[provider.HostDefiner](t).DefineHost, t.newHost())
	t.requireCode("DefineHost with an ended context", err, provider.CodeUnavailable)
}

func checkUndefineCancelled(t *checkRun) {
	d := t.definedHost()
	_, err := call(t.cancelledContext(), t, as[provider.HostDefiner](t).UndefineHost, provider.UndefineHostRequest(d))
	t.requireCode("UndefineHost with an ended context", err, provider.CodeUnavailable)
	t.requireDefined(d, d, true)
}

func checkArrayDenied(t *checkRun) {
	array := t.plannedArray(t.planHost())
	array.Credentials = t.wrongCredentials()
	_, err := try(t, as[provider.HostDefiner](t).InspectArray, provider.InspectArrayRequest{Array: array})
	t.requireCode("InspectArray with wrong credentials", err, provider.CodeDenied)
}

package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/inputtest"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/plan"
)

const (
	iqn      = "iqn.1994-05.com.redhat:ab12"
	nqn      = "nqn.2014-08.org.nvmexpress:uuid:1"
	wwpn     = "10000090FA1B2C3D"
	allPorts = "w1;" + nqn + ";" + wwpn + ";" + iqn
	label    = "hostdefiner.block.csi.ibm.com/"
)

// situation is what a cluster has on node w1.
type situation struct {
	nodeID, labels, annotation, config string
	policy                             provider.HostPolicy
	current                            provider.Connectivity
	agent                              *provider.Initiators
	secrets                            []provider.ArraySecret
	objects                            []string
}

func (s situation) try(t *testing.T) (provider.PlanHostResponse, error) {
	node := fmt.Sprintf("metadata: {name: w1, labels: {%s}, annotations: {block.csi.ibm.com/node-initiators: %q}}",
		s.labels, s.annotation)
	csiNode := fmt.Sprintf("{kind: CSINode, metadata: {name: w1}, spec: {drivers: [{name: other, nodeID: "+
		"'x;;;iqn.x'}, {name: block.csi.ibm.com, nodeID: %q}]}}", s.nodeID)
	s.policy.Config = provider.Config(s.config)
	req := provider.PlanHostRequest{
		Policy: s.policy, Node: inputtest.Object(t, node), Agent: s.agent, Current: s.current, Secrets: s.secrets,
	}
	first, err := plan.Host(req)
	if err != nil {
		return first, err
	}
	req.Inputs = inputtest.Answer(t, first.Needs, append(s.objects, csiNode))
	return plan.Host(req)
}

func (s situation) plan(t *testing.T) provider.PlanHostResponse {
	t.Helper()
	plan, err := s.try(t)
	require.NoError(t, err)
	return plan
}

func TestPlanChoosesPorts(t *testing.T) {
	const nodeInfo = "{kind: NodeInfo, metadata: {name: w1}, status: {iqns: [iqn.old], wwpns: ['']}}"
	iscsi := provider.HostPolicy{Connectivity: "iscsi"}
	for name, test := range map[string]struct {
		situation
		want string
	}{
		"WWPN first":            {situation{nodeID: allPorts}, "fc " + wwpn},
		"a host for NVMe stays": {situation{nodeID: allPorts, current: "nvmeofc"}, "nvmeofc " + nqn},
		"an NQN needs a fabric": {situation{nodeID: "w1;" + nqn + ";;" + iqn}, "iscsi " + iqn},
		"current over choice":   {situation{nodeID: allPorts, current: "fc"}, "fc " + wwpn},
		"policy over current":   {situation{nodeID: allPorts, current: "fc", policy: iscsi}, "iscsi " + iqn},
		"label over policy": {
			situation{nodeID: allPorts, policy: iscsi, labels: "block.csi.ibm.com/connectivity-type: fc"}, "fc " + wwpn,
		},
		"unknown label value": {
			situation{
				nodeID: allPorts, policy: iscsi, labels: "block.csi.ibm.com/connectivity-type: sas",
			}, "iscsi " + iqn,
		},
		"bad port not in use": {situation{nodeID: "w1;;123;" + iqn, policy: iscsi}, "iscsi " + iqn},
		"annotation over id":  {situation{nodeID: allPorts, annotation: `{"iscsi":["IQN.New"]}`}, "iscsi iqn.new"},
		"annotation's nvme":   {situation{nodeID: "w1", annotation: `{"nvme":["nqn.a"]}`}, "nvmeofc nqn.a"},
		"annotation's nvmeofc": {
			situation{nodeID: "w1", annotation: `{"fc":[],"nvmeofc":["nqn.a"]}`}, "nvmeofc nqn.a",
		},
		"agent over all": {
			situation{
				nodeID: allPorts, annotation: `{"iscsi":["iqn.a"]}`,
				agent: &provider.Initiators{IQNs: []string{"iqn.b"}},
			}, "iscsi iqn.b",
		},
		"agent lacks what's asked": {
			situation{
				nodeID: allPorts, policy: iscsi, agent: &provider.Initiators{WWPNs: []string{wwpn}},
			}, "iscsi " + iqn,
		},
		"NodeInfo alone":   {situation{objects: []string{nodeInfo}}, "iscsi iqn.old"},
		"id over NodeInfo": {situation{nodeID: "w1;;;" + iqn, objects: []string{nodeInfo}}, "iscsi " + iqn},

		"no ports":            {situation{nodeID: "w1"}, "PortsUnknown no port of node w1"},
		"current one is gone": {situation{nodeID: "w1;;" + wwpn, current: "iscsi"}, "PortsUnknown no IQN of node w1"},
		"bad port in use": {
			situation{
				nodeID: "w1;;" + wwpn + ":123",
			}, `PortsInvalid the node id in CSINode w1: "123" is not a valid WWPN`,
		},
		"bad annotation": {
			situation{nodeID: allPorts, annotation: "{"}, "PortsInvalid annotation block.csi.ibm.com/node-initiators",
		},
	} {
		t.Run(name, func(t *testing.T) {
			plan := test.plan(t)
			if plan.Wait != nil {
				assert.Contains(t, plan.Wait.Reason+" "+plan.Wait.Message, test.want)
				return
			}
			assert.Equal(t, test.want, string(plan.Host.Connectivity)+" "+strings.Join(plan.Host.Ports, " "))
			assert.False(t, plan.Host.Partial)
		})
	}
}

func TestPlanNamesTheHostAsIBMDoes(t *testing.T) {
	prod := provider.HostPolicy{Prefix: "prod"}
	assert.Equal(t, "prod_worker-one", situation{nodeID: "worker-one;;;" + iqn, policy: prod}.plan(t).Host.Name)
	assert.Equal(t, "w1", situation{annotation: `{"iscsi":["iqn.a"]}`}.plan(t).Host.Name)
	_, err := situation{policy: provider.HostPolicy{Prefix: "1st"}}.try(t)
	assert.ErrorContains(t, err, `prefix: "1st" must`)
}

func TestPlanOfAFullNodeIDIsPartial(t *testing.T) {
	var wwpns []string
	for i := range 14 {
		wwpns = append(wwpns, fmt.Sprintf("10000090fa1b2c%02x", i))
	}
	host := situation{nodeID: "w1;;" + strings.Join(wwpns, ":")}.plan(t).Host
	assert.Len(t, host.Ports, 14)
	assert.True(t, host.Partial)

	full := situation{nodeID: "w1;nqn.a;" + strings.Join(wwpns, ":"), current: "nvmeofc"}
	assert.True(t, full.plan(t).Host.Partial, "an array may be given the WWPNs instead")
	full.policy.Connectivity = provider.ConnectivityNVMeFC
	assert.False(t, full.plan(t).Host.Partial)
}

func TestPlanHonoursLabels(t *testing.T) {
	for _, test := range []struct {
		situation
		managed bool
	}{
		{situation{}, true},
		{situation{labels: label + "manage-node: 'false'"}, false},
		{situation{config: `{"nodes":"labelled"}`, nodeID: allPorts}, false},
		{situation{config: `{"nodes":"labelled"}`, labels: label + "manage-node: 'true'"}, true},
		{situation{config: `{"nodes":"withDriver"}`}, false},
		{situation{config: `{"nodes":"withDriver"}`, nodeID: allPorts}, true},
	} {
		assert.Equal(t, test.managed, !test.plan(t).Unmanaged, "%+v", test.situation)
	}
	for labels, want := range map[string]bool{
		"do-not-delete-definition: 'true'": true, "avoid-deletion: 'true'": true, "avoid-deletion: 'false'": false,
		"manage-node: 'false'": true,
	} {
		assert.Equal(t, want, situation{labels: label + labels}.plan(t).KeepDefinition, labels)
	}
	assert.False(t, situation{config: `{"nodes":"withDriver"}`}.plan(t).KeepDefinition)
	plan := situation{
		nodeID: allPorts,
		labels: label + "io-group-2: 'true', " + label + "io-group-1: 'false', " + label + "io-group-4: 'true'",
	}.plan(t)
	assert.Contains(t, string(plan.Host.Options), `"ioGroups":[2]`)
	require.Len(t, plan.Warnings, 1)
	assert.Contains(t, plan.Warnings[0].Message, "io-group-4 is ignored")
}

func TestPlanWaitsForIBMsDefiner(t *testing.T) {
	deployment := func(wanted, running int) string {
		return fmt.Sprintf("{kind: Deployment, metadata: {namespace: ibm, name: d, labels: "+
			"{app.kubernetes.io/component: hostdefiner}},"+
			" spec: {replicas: %d}, status: {replicas: %d}}", wanted, running)
	}
	const ready = "{kind: HostDefiner, metadata: {namespace: ibm, name: h}, status: {hostDefinerReady: true}}"
	for name, test := range map[string]struct {
		objects []string
		waitFor string
	}{
		"starting":               {[]string{deployment(1, 0)}, "Deployment ibm/d"},
		"stopping":               {[]string{deployment(0, 1)}, "Deployment ibm/d"},
		"status alone":           {[]string{ready}, "HostDefiner ibm/h"},
		"stopped, status is old": {[]string{deployment(0, 0), ready}, ""},
		"never started":          {[]string{"{kind: HostDefiner, metadata: {namespace: ibm, name: h}}"}, ""},
	} {
		wait := situation{nodeID: allPorts, objects: test.objects}.plan(t).Wait
		assert.Equal(t, wait, situation{objects: test.objects}.plan(t).WaitToUndefine, name)
		if assert.Equal(t, test.waitFor != "", wait != nil, name) && wait != nil {
			assert.Contains(t, wait.Message, test.waitFor, name)
		}
	}
}

func TestPlanInheritsOnlyWhenAskedAndOnlyIBMsOwn(t *testing.T) {
	record := func(node, host string) string {
		return fmt.Sprintf("{kind: HostDefinition, spec: {hostDefinition: {nodeName: %s, nodeId: 'w1;;;iqn.a', "+
			"nodeNameOnStorage: %s}}}", node, host)
	}
	s := situation{
		nodeID: allPorts, policy: provider.HostPolicy{Prefix: "prod"},
		objects: []string{
			record("w1", "prod_w1"), record("w1", "prod_w1"), record("w1", "by-hand"), record("w2", "w1"),
		},
	}
	assert.Empty(t, s.plan(t).Inherited)
	s.config = `{"takeOver":true}`
	plan := s.plan(t)
	assert.Equal(t, []string{"prod_w1"}, plan.Inherited)
	assert.Contains(t, string(plan.Host.Options), `"former":["iqn.a"]`)
	require.Len(t, plan.Warnings, 1)
	assert.Contains(t, plan.Warnings[0].Message, "host by-hand is not taken over")
}

func TestPlanFindsEachSecretsArray(t *testing.T) {
	flat := provider.Credentials{"username": "u", "password": "p", "management_address": "FS1\n"}
	several := provider.Credentials{"config": `{
		"sys-a": {"username":"u","password":"p","management_address":"a","supported_topologies":[{"zone":"z1"}]},
		"sys-b": {"username":"u","password":"p","management_address":"b","supported_topologies":[{"zone":"z2"}]}}`}
	for _, test := range []struct {
		data               provider.Credentials
		zone, handle, want string
	}{
		{flat, "z1", "SVC:sys-a:25;6005", "fs1/"},
		{several, "z2", "", "b/sys-b"},
		{several, "z2", "SVC:sys-a:25;6005", "a/sys-a"},
		{several, "z2", "SVC:25;6005", "b/sys-b"},
		{several, "z3", "", "/"},
		{
			several, "z3", "SVC:25;6005", "the attached volume names no system, " +
				"and no supported_topologies in key config match the labels of node w1",
		},
		{several, "z1", "SVC:sys-c:25;6005", `key config lacks system "sys-c", which holds the attached volume`},
		{provider.Credentials{"username": "u", "management_address": "a"}, "z1", "", "password is missing"},
	} {
		secret := provider.ArraySecret{Credentials: test.data, VolumeHandle: test.handle}
		arrays := situation{
			nodeID: allPorts, labels: "zone: " + test.zone,
			secrets: []provider.ArraySecret{secret, {Credentials: flat}},
		}.plan(t).Arrays
		got := arrays[0].Address + "/" + arrays[0].Entry
		if arrays[0].Err != nil {
			got = arrays[0].Err.Message
		}
		assert.Equal(t, test.want, got)
		assert.Equal(t, provider.PlannedArray{Address: "fs1"}, arrays[1], "one bad Secret spoils no other")
	}
}

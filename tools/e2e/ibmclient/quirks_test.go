package ibmclient

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
)

// setting is a rig that knows how its array differs.
type setting struct {
	*rig
	arraysim.Options
}

func (s setting) has(quirk arraysim.Quirk) bool { return slices.Contains(s.Quirks, quirk) }
func (s setting) hasNVMe() bool                 { return !s.has(arraysim.NoNVMe) && s.Firmware >= "8.2" }

// TestEverySetting runs every scenario with each quirk alone and, on each
// firmware level, with none, with all, and with all that leave NVMe to be tested.
func TestEverySetting(t *testing.T) {
	t.Parallel()
	settings := map[string]arraysim.Options{}
	for _, quirk := range arraysim.Quirks() {
		settings[string(quirk)] = arraysim.Options{Firmware: "8.5.0.2", Quirks: []arraysim.Quirk{quirk}}
	}
	withNVMe := slices.DeleteFunc(arraysim.Quirks(), func(q arraysim.Quirk) bool {
		return q == arraysim.NoNVMe || q == arraysim.FixedProtocol
	})
	for _, level := range arraysim.FirmwareLevels() {
		settings[level] = arraysim.Options{Firmware: level}
		settings[level+" all"] = arraysim.Options{Firmware: level, Quirks: arraysim.Quirks()}
		settings[level+" all with NVMe"] = arraysim.Options{Firmware: level, Quirks: withNVMe}
	}
	together(t, settings, func(t *testing.T, options arraysim.Options) {
		options.Pools = pools
		s := setting{rig: newRig(t, options), Options: options}
		for _, scenario := range []func(){
			s.volumeLife, s.volumeInUse, s.volumeFormatting,
			s.wholeLife, s.mappedHost, s.fibreChannel, s.adoption, s.takenPort, s.takenName,
			s.nvmeOrNot, s.switchToFC, s.switchToNVMe, s.targets, s.portSets, s.hiccups,
		} {
			scenario()
		}
	})
}

func (s setting) wholeLife() {
	n := iscsiNode("life")
	assert.Nil(s, s.inspect(n).Found)
	assert.Equal(s, []string{iqn("life")}, s.define(n).Host.Ports)
	assert.Empty(s, s.writesDuring(func() { s.define(n) }))
	assert.Empty(s, s.inspect(n).Changes)

	n.ports.IQNs = []string{iqn("Reinstalled")}
	assert.Equal(s, []string{"add " + iqn("reinstalled"), "remove " + iqn("life")}, s.inspect(n).Changes)
	assert.Equal(s, []string{"addhostport", "rmhostport"}, s.writesDuring(func() { s.define(n) }))
	assert.Equal(s, n.ports.IQNs, s.host("life").Ports(), "the node's own spelling")

	require.NoError(s, s.RemoveHost("life"))
	assert.Nil(s, s.inspect(n).Found)
	s.define(n)
	s.requireFailure(s.undefine(iscsiNode("life")), provider.CodeConflict, "someone else's")
	require.NoError(s, s.undefine(n))
	require.NoError(s, s.undefine(n))
	assert.Empty(s, s.Hosts())
}

func (s setting) mappedHost() {
	n := iscsiNode("mapped")
	s.define(n)
	require.NoError(s, s.Map("mapped", "pvc-1"))
	n.ports.IQNs = []string{iqn("new")}
	pending := s.define(n).Pending
	if s.has(arraysim.RemovesMappedPorts) {
		assert.Empty(s, pending)
	} else {
		assert.Contains(s, pending, "removing "+iqn("mapped")+" waits")
		assert.Equal(s, []string{iqn("mapped"), iqn("new")}, s.host("mapped").Ports())
	}
	s.requireFailure(s.undefine(n), provider.CodeInUse, "mapped")
	assert.Equal(s, []string{"pvc-1"}, s.host("mapped").Volumes)

	require.NoError(s, s.Unmap("mapped"))
	assert.Empty(s, s.define(n).Pending)
	assert.Equal(s, []string{iqn("new")}, s.host("mapped").Ports())
}

func (s setting) fibreChannel() {
	const group = "hostdefiner.block.csi.ibm.com/io-group-"
	n := node{name: "fibre", labels: map[string]string{group + "0": "true", group + "2": "true"}}
	n.ports.WWPNs = []string{"0x10000090fa1b2c3d\n", "10:00:00:90:FA:1B:2C:3E"}
	s.define(n)
	assert.Equal(s, []string{"10000090FA1B2C3D", "10000090FA1B2C3E"}, s.host("fibre").WWPNs)
	assert.Equal(s, []int{0, 2}, s.host("fibre").IOGroups)

	require.NoError(s, s.Map("fibre", "pvc-2"))
	n.labels = map[string]string{group + "1": "true"}
	assert.Equal(s, []string{"join I/O groups 1", "leave I/O groups 0:2"}, s.inspect(n).Changes)
	assert.Contains(s, s.define(n).Pending, "leaving I/O groups 0:2 waits")
	require.NoError(s, s.Unmap("fibre"))
	s.define(n)
	assert.Equal(s, []int{1}, s.host("fibre").IOGroups)

	n.labels = map[string]string{group + "3": "true"}
	_, err := s.tryDefine(n)
	s.requireFailure(err, provider.CodeInvalid, "no node in I/O groups 3")
	n.labels = nil
	s.define(n)
	assert.Equal(s, []int{0, 1, 2, 3}, s.host("fibre").IOGroups)
}

// adoption finds a host by any of the node's ports, and keeps its transport.
func (s setting) adoption() {
	s.seed(arraysim.Host{Name: "made by hand", IQNs: []string{iqn("OLD")}})
	resp := s.inspect(fullNode("old", ""))
	require.NotNil(s, resp.Found)
	assert.Equal(s, "made by hand", resp.Found.Name)
	assert.Equal(s, iscsi, resp.Found.Connectivity)
	assert.True(s, resp.HoldsNodePorts)
	assert.Empty(s, resp.Changes)

	_, err := s.tryInspect(s.plan(fullNode("old", fc)))
	s.requireFailure(err, provider.CodeConflict, "host made by hand")
	s.seed(arraysim.Host{Name: "second", WWPNs: []string{wwpn("old")}})
	s.inspect(iscsiNode("absent")) // Looking for any new node shows the index the second host.
	_, err = s.tryInspect(s.plan(fullNode("old", "")))
	s.requireFailure(err, provider.CodeConflict, "made by hand and second")
}

// takenPort swaps a port behind the index's back, in a way that no list shows.
func (s setting) takenPort() {
	s.seed(arraysim.Host{Name: "theirs", IQNs: []string{iqn("theirs")}})
	n := iscsiNode("taken")
	assert.Nil(s, s.inspect(n).Found)
	require.NoError(s, s.EditHost("theirs", func(h *arraysim.Host) { h.IQNs = n.ports.IQNs }))
	_, err := s.tryDefine(n)
	s.requireFailure(err, provider.CodeConflict, "host theirs on array fs1 holds "+iqn("taken"))
	assert.Equal(s, "theirs", s.inspect(n).Found.Name)
}

func (s setting) takenName() {
	n := iscsiNode("raced")
	assert.Nil(s, s.inspect(n).Found)
	s.seed(arraysim.Host{Name: "raced", IQNs: n.ports.IQNs})
	_, err := s.tryDefine(n)
	s.requireFailure(err, provider.CodeConflict, "someone else has made")

	s.seed(arraysim.Host{Name: "CASE", IQNs: []string{iqn("upper")}})
	if _, err = s.tryDefine(iscsiNode("case")); s.has(arraysim.NamesIgnoreCase) {
		s.requireFailure(err, provider.CodeConflict, "in this or another case")
	} else {
		require.NoError(s, err)
	}
	require.NoError(s, s.undefine(iscsiNode("case")))
	assert.Equal(s, []string{iqn("upper")}, s.host("CASE").Ports())
}

func (s setting) nvmeOrNot() {
	assert.Equal(s, []string{wwpn("plain")}, s.define(fullNode("plain", "")).Host.Ports,
		"NVMe is only for those who ask")
	require.NoError(s, s.undefine(fullNode("plain", "")))

	n := fullNode("fast", nvme)
	if !s.hasNVMe() {
		_, err := s.tryDefine(n)
		s.requireFailure(err, provider.CodeUnsupported, "has no NVMe")
		return
	}
	assert.Equal(s, []string{nqn("fast")}, s.define(n).Host.Ports)
	for _, name := range []string{"fast", "renamed"} {
		unasked := fullNode(name, "")
		unasked.ports = n.ports
		existing := s.inspect(unasked)
		require.NotNil(s, existing.Found, name)
		assert.Equal(s, nvme, existing.Found.Connectivity, name)
		assert.Empty(s, existing.Changes, name)
	}

	clone := fullNode("clone", fc)
	clone.ports.NQNs = n.ports.NQNs
	assert.Nil(s, s.inspect(clone).Found, "an NQN that is not used makes no host the clone's")
	require.NoError(s, s.undefine(n))
}

func (s setting) switchToFC() {
	s.define(fullNode("moved", iscsi))
	require.NoError(s, s.Map("moved", "pvc-3"))
	assert.NotEmpty(s, s.define(fullNode("moved", fc)).Pending)
	assert.Equal(s, []string{wwpn("moved"), iqn("moved")}, s.host("moved").Ports(), "a path in use stays")
	require.NoError(s, s.Unmap("moved"))
	s.define(fullNode("moved", fc))
	assert.Equal(s, []string{wwpn("moved")}, s.host("moved").Ports())
}

func (s setting) switchToNVMe() {
	if !s.hasNVMe() {
		return
	}
	before, after := fullNode("switched", fc), fullNode("switched", nvme)
	s.define(before)
	require.NoError(s, s.Map("switched", "pvc-4"))
	assert.Empty(s, s.writesDuring(func() {
		assert.Contains(s, s.define(after).Pending, "switching to nvmeofc waits")
	}))
	require.NoError(s, s.Unmap("switched"))

	var resp provider.DefineHostResponse
	assert.NotContains(s, s.writesDuring(func() { resp = s.define(after) }), "rmhost")
	if s.has(arraysim.FixedProtocol) || s.Firmware < "8.5" {
		assert.Contains(s, resp.Pending, "beyond the array's firmware")
	} else {
		assert.Equal(s, []string{nqn("switched")}, s.host("switched").Ports())
		s.define(before)
	}
	assert.Equal(s, []string{wwpn("switched")}, s.host("switched").Ports())
}

func (s setting) targetsOf(n node) []provider.Target {
	s.define(n)
	resp, err := s.provider.InspectHost(s.Context(), provider.InspectHostRequest{
		Array: s.where, Host: s.plan(n), WantTargets: true,
	})
	require.NoError(s, err)
	return resp.Targets
}

func target(node, portal string) provider.Target {
	return provider.Target{IQN: "iqn.1986-03.com.ibm:2145.fs1." + node, Portal: portal + ":3260"}
}

func (s setting) targets() {
	online := []provider.Target{
		target("node1", "127.0.0.11"), target("node2", "127.0.0.12"), target("node3", "127.0.0.13"),
	}
	n := iscsiNode("login")
	assert.Equal(s, online, s.targetsOf(n))
	n.labels = map[string]string{"hostdefiner.block.csi.ibm.com/io-group-1": "true"}
	assert.Equal(s, online[2:], s.targetsOf(n))
}

func (s setting) portSets() {
	defer s.configure("portSet", nil)
	s.configure("portSet", arraysim.ReplicationPortSet)
	var err error
	assert.Empty(s, s.writesDuring(func() { _, err = s.tryDefine(iscsiNode("set")) }))
	if s.Firmware < "8.4.2" {
		s.requireFailure(err, provider.CodeInvalid, "has no port sets")
		return
	}
	s.requireFailure(err, provider.CodeNotFound, "one of: portset0, storage-b, portset64")
	_, err = s.tryInspect(s.plan(iscsiNode("set")))
	s.requireFailure(err, provider.CodeNotFound, "has no port set")
	s.configure("portSet", arraysim.SecondPortSet)
	assert.Equal(s, []provider.Target{target("node1", "127.0.4.11")}, s.targetsOf(iscsiNode("set")))
}

// hiccups are the faults that a caller should never hear of.
func (s setting) hiccups() {
	logins := s.Stats().Logins
	assert.LessOrEqual(s, logins, 2, "one login, and one try at the newer root")
	s.ExpireTokens()
	s.Throttle(1)
	for _, command := range []string{"mkhost", "addhostport", "rmhostport", "rmhost"} {
		s.FailAfterWrite(command)
	}
	n := iscsiNode("hiccup")
	writes := s.writesDuring(func() {
		s.inspect(n)
		s.define(n)
		n.ports.IQNs = []string{iqn("hiccup-2")}
		s.define(n)
		assert.Equal(s, n.ports.IQNs, s.host("hiccup").Ports())
		require.NoError(s, s.undefine(n))
	})
	assert.Equal(s, []string{"mkhost", "addhostport", "rmhostport", "rmhost"}, writes, "no write is repeated")
	assert.Equal(s, 2*logins, s.Stats().Logins)
}

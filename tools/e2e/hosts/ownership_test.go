package hosts_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// makeByHand adds a host with the name and the port that Orlop would give a node's.
func (s *site) makeByHand(name string) {
	assert.NoError(s.t, s.array.AddHost(arraysim.Host{Name: "k8s_" + name, IQNs: []string{iqn(name)}}))
}

func (s *site) publish(name, initiator string) {
	s.Create(&v1alpha1.NodeInitiators{
		ObjectMeta: e2e.Named(name), Spec: v1alpha1.NodeInitiatorsSpec{IQNs: []string{initiator}},
	})
}

func TestAHostMadeByHandAfterARefusalIsAdopted(t *testing.T) {
	s := newSite(t, "refused", arraysim.Options{})
	s.addAttachedNodes("refused-bystander")
	s.switchOn("")
	before, _ := s.waitRecord("refused-bystander", "Ready")

	s.array.SetHook(func(call arraysim.Call) arraysim.Fault {
		if call.IsWrite() {
			return arraysim.Fault{Status: http.StatusForbidden}
		}
		return arraysim.Fault{}
	})
	s.addAttachedNodes("refused-1")
	s.waitRecord("refused-1", "Denied")
	s.host.WaitIdle()
	assert.Equal(t, before.ResourceVersion, s.records(t, "refused-bystander")[0].ResourceVersion,
		"a user that may only read stops no other host")

	s.makeByHand("refused-1")
	s.switchOn("checkInterval: 1h") // an edit cuts the wait short
	record, _ := s.waitRecord("refused-1", "Ready")
	assert.Equal(t, v1alpha1.OriginAdopted, record.Status.Origin)
}

func TestARoleThatMayNotRemoveHostsStopsNoOtherHost(t *testing.T) {
	s := newSite(t, "keeper", arraysim.Options{})
	s.array.SetHook(func(call arraysim.Call) arraysim.Fault {
		if call.Command == "rmhost" {
			return arraysim.Fault{Status: http.StatusForbidden}
		}
		return arraysim.Fault{}
	})
	s.addAttachedNodes("keeper-stays", "keeper-goes")
	s.switchOn("")
	s.waitDefined(2)
	before, _ := s.waitRecord("keeper-stays", "Ready")

	s.Delete(node("keeper-goes"))
	_, denied := s.waitRecord("keeper-goes", "Denied")
	assert.Contains(t, denied.Message, "rmhost")
	s.addAttachedNodes("keeper-comes")
	s.waitRecord("keeper-comes", "Ready")
	assert.Equal(t, before.ResourceVersion, s.records(t, "keeper-stays")[0].ResourceVersion)
}

// The host appears just before a mkhost is run. If an earlier one got no answer,
// that is the earlier one taking effect late.
func TestWhoseHostARefusedCreationRanInto(t *testing.T) {
	for name, c := range map[string]struct {
		unanswered int32
		want       v1alpha1.HostOrigin
	}{"raced": {0, v1alpha1.OriginAdopted}, "delayed": {1, v1alpha1.OriginCreated}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, name, arraysim.Options{})
			var writes atomic.Int32
			s.array.SetHook(func(call arraysim.Call) arraysim.Fault {
				if !call.IsWrite() {
					return arraysim.Fault{}
				}
				if writes.Add(1) <= c.unanswered {
					return arraysim.Fault{Drop: true}
				}
				s.makeByHand(name)
				return arraysim.Fault{}
			})
			s.addAttachedNodes(name)
			s.switchOn("")
			record, _ := s.waitRecord(name, "Ready")
			assert.Equal(t, c.want, record.Status.Origin)
		})
	}
}

func TestAHostThatHasJustGoneIsNotAdopted(t *testing.T) {
	s := newSite(t, "ghost", arraysim.Options{})
	s.makeByHand("ghost-2")
	s.addAttachedNodes("ghost-1")
	s.switchOn("")
	s.waitDefined(1)

	require.NoError(t, s.array.RemoveHost("k8s_ghost-2"))
	s.addAttachedNodes("ghost-2")
	record, _ := s.waitRecord("ghost-2", "Ready")
	assert.Equal(t, v1alpha1.OriginCreated, record.Status.Origin)
	assert.Equal(t, hostsOf("ghost-1", "ghost-2"), s.ports())
}

func TestAnAdoptedHostKeepsItsPortsOfOtherTransports(t *testing.T) {
	s := newSite(t, "mixed", arraysim.Options{})
	const theirs = "10000090FA1B2C3D"
	require.NoError(t, s.array.AddHost(arraysim.Host{
		Name: "by-hand", WWPNs: []string{theirs}, IQNs: []string{iqn("mixed-1")},
	}))
	s.addAttachedNodes("mixed-1")
	s.switchOn("connectivity: iscsi")
	s.waitDefined(1)

	s.publish("mixed-1", iqn("mixed-new"))
	record, _ := s.waitRecord("mixed-1", "Ready")
	s.WaitFor(record, func() bool { return len(record.Status.Ports) > 1 || record.Status.Ports[0] == iqn("mixed-new") })
	s.host.WaitIdle()
	assert.Subset(t, s.ports()["by-hand"], []string{theirs, iqn("mixed-new")})
}

func TestANodeDoesNotLeaveItsOwnHostForAStrangers(t *testing.T) {
	s := newSite(t, "stray", arraysim.Options{})
	s.makeByHand("stranger")
	s.addAttachedNodes("stray-1")
	s.switchOn("checkInterval: 1s")
	s.waitDefined(1)

	s.publish("stray-1", iqn("stranger"))
	record, ready := s.waitRecord("stray-1", "Conflict")
	assert.Contains(t, ready.Message, "host k8s_stranger has ports of node stray-1, whose own host is k8s_stray-1")
	assert.Equal(t, v1alpha1.OriginCreated, record.Status.Origin)
	assert.Equal(t, hostsOf("stray-1", "stranger"), s.ports())

	require.NoError(t, s.array.RemoveHost("k8s_stray-1"))
	record, _ = s.waitRecord("stray-1", "Ready")
	assert.Equal(t, v1alpha1.OriginAdopted, record.Status.Origin)
}

package hosts_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestTwoNodesWithOneInitiatorAreAConflict(t *testing.T) {
	s := newSite(t, "clone", arraysim.Options{})
	s.addAttachedNodes("original", "bystander")
	s.switchOn("")
	s.waitDefined(2)

	s.addBareNode("copy")
	s.register("copy", iqn("original"))
	s.attach("copy")
	for _, name := range []string{"original", "copy"} {
		_, ready := s.waitRecord(name, "Conflict")
		assert.Contains(t, ready.Message, "copy")
		assert.Regexp(t, `(node|with) original`, ready.Message)
	}
	s.waitRecord("bystander", "Ready")
	assert.Equal(t, hostsOf("original", "bystander"), s.ports())

	s.Delete(&storagev1.CSINode{ObjectMeta: e2e.Named("copy")})
	s.register("copy", iqn("copy"))
	s.waitDefined(3)
	assert.Equal(t, hostsOf("original", "bystander", "copy"), s.ports())
}

func TestAStrangersHostOfTheSameNameIsLeftAlone(t *testing.T) {
	s := newSite(t, "name", arraysim.Options{})
	require.NoError(t, s.array.AddHost(arraysim.Host{Name: "k8s_name-1", IQNs: []string{iqn("stranger")}}))
	s.addAttachedNodes("name-1")
	s.switchOn("")
	_, ready := s.waitRecord("name-1", "Conflict")
	assert.Contains(t, ready.Message, iqn("stranger"))
	s.Delete(node("name-1"))
	s.waitForgotten("name-1")
	assert.Empty(t, s.writes())
}

func TestASecondPolicyDoesNotFightTheFirst(t *testing.T) {
	s := newSite(t, "first", arraysim.Options{})
	s.addAttachedNodes("first-1")
	s.switchOn("")
	s.waitDefined(1)
	second := e2e.Decode(t, s.manifest(""))[0]
	second.SetName("second")
	s.Create(second)
	defer s.Delete(second)
	assert.Contains(t, s.WaitReason(second, "Conflict").Message, "HostPolicy first")

	s.Delete(s.policy())
	s.WaitReady(second)
	record, _ := s.waitRecord("first-1", "Ready")
	assert.Equal(t, "second", record.Spec.Policy)
	assert.Equal(t, v1alpha1.OriginCreated, record.Status.Origin)
}

func TestAMassDepartureWaitsForApproval(t *testing.T) {
	s := newSite(t, "mass", arraysim.Options{})
	nodes := s.numbered(14)
	s.addAttachedNodes(nodes...)
	s.switchOn("")
	s.waitDefined(14)

	s.host.Stop()
	for _, name := range nodes[:12] {
		s.Delete(node(name))
	}
	s.host.Start()
	assert.Contains(t, s.WaitReason(s.policy(), "RemovalHeld").Message, "12 of 14 hosts")
	s.addAttachedNodes("mass-new")
	s.waitRecord("mass-new", "Ready")
	s.host.WaitIdle()
	assert.Len(t, s.array.Hosts(), 15)

	s.MustOrlop("approve", "hostpolicy/mass")
	s.waitDefined(3)
	s.waitPorts(hostsOf("mass-12", "mass-13", "mass-new"))
}

func TestAWrongPasswordIsTriedOnceForAllNodes(t *testing.T) {
	s := bareSite(t, "denied", arraysim.Options{})
	secret := s.secret()
	secret.StringData["password"] = "mistyped-password"
	s.Create(secret, s.volume())
	s.addAttachedNodes(s.numbered(8)...)
	s.switchOn("")
	assert.NotContains(t, s.WaitReason(s.policy(), "Denied").Message, "mistyped-password")
	s.host.WaitIdle()
	assert.Equal(t, 1, s.array.Stats().FailedLogins)
	assert.NotContains(t, s.host.Logs(), "mistyped-password")

	s.Update(secret, func() { secret.StringData = s.array.SecretWithPort() })
	s.waitDefined(8)
}

func TestAnArrayThatKeepsFailingIsNeverGivenUp(t *testing.T) {
	s := newSite(t, "stubborn", arraysim.Options{})
	var tries atomic.Int32
	s.array.SetHook(func(call arraysim.Call) arraysim.Fault {
		return arraysim.Fault{Drop: call.IsWrite() && tries.Add(1) <= 6}
	})
	s.addAttachedNodes("stubborn-1")
	s.switchOn("checkInterval: 1s")
	s.waitRecord("stubborn-1", "Unavailable")
	s.waitDefined(1)
	assert.Len(t, s.writes(), 7)
}

func TestAHangingArrayDelaysNoOther(t *testing.T) {
	stuck, healthy := newSite(t, "stuck", arraysim.Options{}), newSite(t, "healthy", arraysim.Options{})
	stuck.addAttachedNodes("stuck-first")
	stuck.switchOn("config: {insecureSkipVerify: true, commandsPerSecond: 500}")
	stuck.waitDefined(1)
	var hanging atomic.Bool
	release := make(chan struct{})
	stuck.array.SetHook(func(arraysim.Call) arraysim.Fault {
		hanging.Store(true)
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return arraysim.Fault{}
	})
	nodes := stuck.numbered(12)
	stuck.addAttachedNodes(nodes...)
	stuck.Eventually(func(t testbed.T) { require.True(t, hanging.Load()) })

	// The same nodes, under the same policy.
	for _, name := range nodes {
		healthy.attach(name)
	}
	healthy.waitPorts(hostsOf(nodes...))
	assert.Len(t, stuck.array.Hosts(), 1)
	close(release)
	stuck.waitDefined(25)
}

// TestAKillAtAnyCallLeavesOneWholeHost kills at the first call of a node's
// definition, then at the second for the next node, until one needs no more.
func TestAKillAtAnyCallLeavesOneWholeHost(t *testing.T) {
	for victim, kill := range map[string]func(*e2e.Host){
		"host":   func(h *e2e.Host) { h.Kill(); h.Start() },
		"plugin": func(h *e2e.Host) { h.KillPlugin("ibm-block") },
	} {
		t.Run(victim, func(t *testing.T) {
			s := newSite(t, victim, arraysim.Options{})
			s.switchOn("")
			var interrupted []string
			for at, more := 1, true; more; at++ {
				name := fmt.Sprintf("%s-%d", victim, at)
				s.host.Restart() // so that each round makes the same calls
				var calls []string
				calls, more = s.interrupt(name, at, kill)
				interrupted = append(interrupted, calls...)
				s.waitForgotten(name)
				assert.Empty(t, s.ports(), "killed at call %d", at)
			}
			assert.Subset(t, interrupted, []string{"auth", "mkhost", "rmhost"})
		})
	}
}

// interrupt defines and undefines a node, and kills once the array has run the
// given call but not answered it. It returns that call, if it came to it.
func (s *site) interrupt(name string, at int, kill func(*e2e.Host)) (commands []string, reached bool) {
	var count atomic.Int32
	hit, killed := make(chan string, 1), make(chan struct{})
	s.array.SetHook(func(call arraysim.Call) arraysim.Fault {
		if int(count.Add(1)) != at {
			return arraysim.Fault{}
		}
		return arraysim.Fault{Then: func() {
			hit <- call.Command
			select {
			case <-killed:
			case <-s.t.Context().Done():
			}
		}}
	})
	await := func(done func([]v1alpha1.ArrayHost) bool) {
		s.Eventually(func(t testbed.T) { require.True(t, len(hit) > 0 || done(s.records(t, name))) })
		if len(hit) > 0 {
			commands = append(commands, <-hit)
			kill(s.host)
			close(killed)
		}
	}
	s.addAttachedNodes(name)
	await(func(records []v1alpha1.ArrayHost) bool {
		return slices.ContainsFunc(records, func(r v1alpha1.ArrayHost) bool {
			return r.Status.Origin == v1alpha1.OriginCreated
		})
	})
	record, _ := s.waitRecord(name, "Ready")
	assert.Equal(s.t, v1alpha1.OriginCreated, record.Status.Origin, "killed at %v", commands)
	assert.Equal(s.t, hostsOf(name), s.ports(), "killed at %v", commands)

	s.Delete(node(name))
	await(func(records []v1alpha1.ArrayHost) bool { return len(records) == 0 })
	return commands, len(commands) > 0
}

func TestManyNodesOnAFullArrayStayWithinTheBudget(t *testing.T) {
	const existing, added = 500, 200
	s := newSite(t, "scale", arraysim.Options{
		Limits: arraysim.Limits{CommandsPerSecond: 200}, Quirks: []arraysim.Quirk{arraysim.NoNVMe},
	})
	require.NoError(t, s.array.AddHosts("other", existing))
	nodes := s.numbered(added)
	s.addAttachedNodes(nodes[:added/2]...)
	// These are planned for NVMe, which the array lacks, and then again for Fibre Channel.
	for i, name := range nodes[added/2:] {
		s.addBareNode(name)
		s.register(name, fmt.Sprintf("nqn.2014-08.test.example:%s;20000090fa%06x", name, i))
		s.attach(name)
	}
	mark := s.Mark()
	s.switchOn("")
	s.waitDefined(added)
	s.host.WaitIdle()

	stats := s.array.Stats()
	t.Logf("%+v; %d requests to the API server, of which %d write", stats, len(s.host.Requests(mark)),
		len(s.host.Writes(mark)))
	assert.LessOrEqual(t, stats.Commands+stats.Logins, existing+3*added+20)
	assert.Equal(t, added, stats.Writes)
	assert.Zero(t, stats.Violations)
	assert.Zero(t, stats.Malformed)
	assert.Len(t, s.array.Hosts(), existing+added)

	before := s.host.Metrics().Sum("orlop_reconciles_total")
	s.addAttachedNodes("scale-last")
	s.waitDefined(added + 1)
	assert.Less(t, s.host.Metrics().Sum("orlop_reconciles_total")-before, float64(added/4),
		"one more node must not cost a pass over all")
}

package hosts_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestARealLoginFollowsTheNodesLife(t *testing.T) {
	testbed.Optional(t, arraysim.ISCSIAvailable())
	s := newSite(t, "life", arraysim.Options{ISCSI: true})
	admitted := func() bool {
		ok, err := s.array.ISCSILogin(t.Context(), iqn("life-1"))
		require.NoError(t, err)
		return ok
	}
	s.addNode("life-1")
	s.switchOn("")
	s.waitDefined(0)
	assert.False(t, admitted())

	attachment := s.attach("life-1")
	record, _ := s.waitRecord("life-1", "Ready")
	assert.True(t, admitted())
	assert.Equal(t, "k8s_life-1", record.Status.HostName)
	assert.Equal(t, v1alpha1.OriginCreated, record.Status.Origin)
	assert.EqualValues(t, "iscsi", record.Status.Connectivity)
	assert.Equal(t, []string{iqn("life-1")}, record.Status.Ports)

	// Nothing but the record is left to say where the host is.
	volume := s.volume()
	s.Patch(volume, `{metadata: {finalizers: null}}`)
	s.Delete(attachment, volume)
	s.host.Restart()
	s.host.WaitIdle()
	assert.True(t, admitted())

	s.Delete(node("life-1"))
	s.waitForgotten("life-1")
	assert.False(t, admitted())
}

func TestEachMissingInputIsNamedAndAwaited(t *testing.T) {
	s := bareSite(t, "late", arraysim.Options{})
	s.addBareNode("late-1")
	s.attach("late-1")
	s.switchOn("")
	assert.Contains(t, s.WaitReason(s.policy(), "VolumeMissing").Message, "PersistentVolume late")

	s.Create(s.volume())
	s.register("late-1", iqn("late-1"))
	assert.Contains(t, s.WaitReason(s.policy(), "SecretMissing").Message, "default/late")

	s.addBareNode("late-2")
	s.attach("late-2")
	s.Create(s.secret())
	s.waitRecord("late-1", "Ready")
	policy := s.policy()
	s.WaitFor(policy, func() bool {
		return len(policy.Status.Problems) == 1 && policy.Status.Problems[0].Node == "late-2"
	})

	s.register("late-2", iqn("late-2"))
	s.waitDefined(2)
}

func TestAVolumeThatNamesNoArrayIsSkipped(t *testing.T) {
	s := bareSite(t, "skip", arraysim.Options{})
	volume := s.volume()
	volume.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{
		NFS: &corev1.NFSVolumeSource{Server: "nfs.test", Path: "/"},
	}
	s.Create(volume)
	s.addAttachedNodes("skip-1")
	s.switchOn("")
	policy := s.policy()
	s.WaitReady(policy)
	require.Len(t, policy.Status.Problems, 1)
	assert.Equal(t, "Skipped", policy.Status.Problems[0].Reason)
}

func TestChangedPortsAreAddedBeforeOldOnesGo(t *testing.T) {
	s := newSite(t, "ports", arraysim.Options{})
	s.addAttachedNodes("ports-1", "ports-2")
	s.switchOn("checkInterval: 1s")
	s.waitDefined(2)
	require.NoError(t, s.array.Map("k8s_ports-2", "data"))
	s.array.ResetStats()

	s.Create(&v1alpha1.NodeInitiators{
		ObjectMeta: e2e.Named("ports-2"), Spec: v1alpha1.NodeInitiatorsSpec{IQNs: []string{iqn("new-2")}},
	})
	s.waitRecord("ports-2", "Pending")
	s.Create(&v1alpha1.NodeInitiators{
		ObjectMeta: e2e.Named("ports-1"), Spec: v1alpha1.NodeInitiatorsSpec{IQNs: []string{iqn("new-1")}},
	})
	s.waitPorts(map[string][]string{"k8s_ports-1": {iqn("new-1")}, "k8s_ports-2": {iqn("ports-2"), iqn("new-2")}})
	assert.Equal(t, "addhostport", s.writes()[0])

	require.NoError(t, s.array.Unmap("k8s_ports-2"))
	record, _ := s.waitRecord("ports-2", "Ready")
	assert.Equal(t, []string{iqn("new-2")}, record.Status.Ports)
	assert.Subset(t, []string{"addhostport", "rmhostport"}, s.writes())
}

func TestDriftOnTheArrayIsRepaired(t *testing.T) {
	s := newSite(t, "drift", arraysim.Options{})
	s.addAttachedNodes("drift-1", "drift-2")
	s.switchOn("checkInterval: 1s")
	s.waitDefined(2)
	require.NoError(t, s.array.RemoveHost("k8s_drift-1"))
	require.NoError(t, s.array.EditHost("k8s_drift-2", func(host *arraysim.Host) { host.IQNs = nil }))
	s.waitPorts(hostsOf("drift-1", "drift-2"))
}

func TestOnlyOurOwnUnmappedHostsAreUndefined(t *testing.T) {
	s := newSite(t, "leave", arraysim.Options{})
	theirs := []string{iqn("adopted"), iqn("standby")}
	require.NoError(t, s.array.AddHost(arraysim.Host{Name: "by-hand", IQNs: theirs}))
	s.addAttachedNodes("adopted", "mapped", "labelled")
	s.Patch(node("labelled"), `{metadata: {labels: {hostdefiner.block.csi.ibm.com/do-not-delete-definition: "true"}}}`)
	s.switchOn("")
	s.waitDefined(3)
	record, _ := s.waitRecord("adopted", "Ready")
	assert.Equal(t, v1alpha1.OriginAdopted, record.Status.Origin)
	assert.Equal(t, "by-hand", record.Status.HostName)
	require.NoError(t, s.array.Map("k8s_mapped", "data"))

	s.Delete(node("adopted"), node("mapped"), node("labelled"))
	s.waitRecord("mapped", "InUse")
	s.waitForgotten("adopted")
	s.waitForgotten("labelled")
	require.NoError(t, s.array.Unmap("k8s_mapped"))
	s.waitForgotten("mapped")
	assert.Equal(t, map[string][]string{"by-hand": theirs, "k8s_labelled": {iqn("labelled")}}, s.ports())
	assert.Zero(t, s.array.Stats().Forced)
}

func TestAPolicyCanKeepDepartedNodes(t *testing.T) {
	s := newSite(t, "keep", arraysim.Options{})
	s.addAttachedNodes("keep-1")
	s.switchOn("departedNodes: Keep")
	s.waitDefined(1)
	s.Delete(node("keep-1"))
	s.waitForgotten("keep-1")
	assert.Equal(t, hostsOf("keep-1"), s.ports())
}

func TestSwitchingOffRemovesNothingAndForgetsNothing(t *testing.T) {
	s := newSite(t, "switch", arraysim.Options{})
	s.addAttachedNodes("switch-1")
	s.switchOn("")
	s.waitDefined(1)

	s.Delete(s.policy())
	s.waitRecord("switch-1", "Unmanaged")
	s.Delete(node("switch-1"))
	s.addAttachedNodes("switch-2")
	mark := s.Mark()
	s.host.Restart()
	s.host.WaitIdle()
	assert.Equal(t, hostsOf("switch-1"), s.ports())
	for _, request := range s.host.Requests(mark) {
		assert.Contains(t, []string{
			"", "hostpolicies", "arrayhosts",
		}, request.Resource, "read without a policy: %s", request)
	}

	s.switchOn("")
	s.waitPorts(hostsOf("switch-2"))
}

func TestAPausedPolicyLeavesTheArrayAlone(t *testing.T) {
	s := newSite(t, "pause", arraysim.Options{})
	s.switchOn("")
	s.Patch(s.policy(), `{metadata: {annotations: {orlop.dev/paused: "true"}}}`)
	s.WaitReason(s.policy(), "Paused")
	s.addAttachedNodes("pause-1")
	s.host.WaitIdle()
	assert.Empty(t, s.array.Calls())

	s.Patch(s.policy(), `{metadata: {annotations: null}}`)
	s.waitDefined(1)
}

func TestEagerKnowsAnArrayByItsOwnID(t *testing.T) {
	s := newSite(t, "eager", arraysim.Options{})
	respelt := s.secret()
	respelt.Name = "eager-by-name"
	respelt.StringData["management_address"] = strings.Replace(respelt.StringData["management_address"],
		"127.0.0.1", "localhost", 1)
	s.Create(respelt)
	s.addNode("eager-1")
	s.Create(node("unselected"))
	s.register("unselected", iqn("unselected"))
	s.switchOn("mode: Eager")
	s.waitDefined(0)

	for secret, stage := range map[string]string{"eager": "", "eager-by-name": "controller-publish-"} {
		class := &storagev1.StorageClass{ObjectMeta: e2e.Named(secret), Provisioner: driver,
			Parameters: map[string]string{
				"csi.storage.k8s.io/" + stage + "secret-name":      secret,
				"csi.storage.k8s.io/" + stage + "secret-namespace": "default",
			}}
		s.Create(class)
		defer s.Delete(class)
	}
	s.addNode("eager-2")
	s.waitDefined(2)
	s.host.WaitIdle()
	assert.Equal(t, hostsOf("eager-1", "eager-2"), s.ports())
	assert.Len(t, s.records(t, "eager-1"), 1)

	mark := s.Mark()
	s.array.ResetStats()
	s.host.Restart()
	s.Eventually(func(t testbed.T) { require.GreaterOrEqual(t, s.array.Stats().Commands, 4) })
	s.host.WaitIdle()
	assert.Empty(t, s.host.Writes(mark), "a restart")
	assert.Empty(t, s.writes(), "a restart")
}

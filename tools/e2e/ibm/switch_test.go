package ibm_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

const ibmsDefiner = `
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: ibm, name: main-hostdefiner, labels: {app.kubernetes.io/component: hostdefiner}}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: hostdefiner}}
  template:
    metadata: {labels: {app.kubernetes.io/component: hostdefiner}}
    spec: {containers: [{name: definer, image: example.test/definer}]}`

// definedByIBM adds a node that IBM's definer has a record of, with the port that
// it had then, and a host with a port.
func (s *site) definedByIBM(name, recordedPort, host, hostPort string) {
	s.addNode(name, name+";;;"+iqn(name), nil)
	require.NoError(s.t, s.array.AddHost(arraysim.Host{Name: host, IQNs: []string{hostPort}}))
	s.Apply(fmt.Sprintf(`
apiVersion: csi.ibm.com/v1
kind: HostDefinition
metadata: {name: %[1]s-abcdefghij0123456789}
spec: {hostDefinition: {nodeName: %[1]s, nodeId: "%[1]s;;;%[2]s", ports: [%[2]q], nodeNameOnStorage: %[3]s}}`,
		name, recordedPort, host))
}

// TestSwitchFromIBMsDefiner follows docs/migrating/ibm-host-definer.md.
func TestSwitchFromIBMsDefiner(t *testing.T) {
	s := newSite(t, arraysim.Options{})
	installCRDs(t)
	s.addStorageClass()
	s.Apply(ibmsDefiner)
	s.definedByIBM("early", iqn("early"), "k8s_early", iqn("early"))
	s.definedByIBM("late", iqn("late"), "k8s_late", iqn("late"))
	s.definedByIBM("manual", iqn("manual"), "by-hand", iqn("manual"))
	s.definedByIBM("reinstalled", iqn("before"), "k8s_reinstalled", iqn("before"))
	s.definedByIBM("namesake", iqn("namesake"), "k8s_namesake", iqn("of-another-cluster"))
	const spec = "{hostDefiner: {prefix: k8s, dynamicNodeLabeling: true}}"
	policy := s.applySource("HostDefiner", spec, "")
	s.setStatus("hostdefiner/main", `{"phase":"Running","hostDefinerReady":true}`)

	assert.Contains(t, s.WaitReason(policy, "IBMDefinerRunning").Message, "Deployment ibm/main-hostdefiner")
	s.host.WaitIdle()
	assert.Empty(t, s.array.Calls(), "the array is left to IBM's definer")

	t.Log("its hosts are adopted once it has stopped, and never removed")
	s.Patch(&appsv1.Deployment{ObjectMeta: e2e.In(namespace, "main-hostdefiner")}, "spec: {replicas: 0}")
	early := s.waitRecord("early", v1alpha1.OriginAdopted)
	s.waitRecord("late", v1alpha1.OriginAdopted)
	s.Delete(node("early"))
	s.WaitGone(early)
	assert.Zero(t, s.array.Stats().Writes)

	t.Log("takeOver makes those that it made Orlop's own")
	s.applySource("HostDefiner", spec, "takeOver: true")
	late, manual := s.waitRecord("late", v1alpha1.OriginCreated), s.waitRecord("manual", v1alpha1.OriginAdopted)
	s.waitRecord("reinstalled", v1alpha1.OriginCreated)
	assert.Contains(t, s.WaitReason(policy, "Conflict").Message, "k8s_namesake")

	t.Log("a policy of the user's own carries on, without IBM's objects")
	definer := e2e.Object("csi.ibm.com/v1", "HostDefiner", namespace, "main")
	s.Update(definer, func() { definer.SetFinalizers(append(definer.GetFinalizers(), "example.test/ibms-operator")) })
	assert.Equal(t, map[string]any{
		"phase": "Running", "hostDefinerReady": true,
	}, definer.Object["status"], "IBM's status is IBM's")
	own := &v1alpha1.HostPolicy{ObjectMeta: e2e.Named("own"), Spec: policy.Spec}
	s.Delete(definer)
	s.WaitGone(policy)
	s.Create(own)
	s.Patch(definer, "metadata: {finalizers: null}")
	s.Kubectl("delete", "hostdefinitions", "--all")
	for _, record := range []*v1alpha1.ArrayHost{late, manual} {
		s.WaitFor(record, func() bool { return record.Spec.Policy == own.Name })
	}

	t.Log("a departed node's host stays while IBM's definer runs again")
	deployment := &appsv1.Deployment{ObjectMeta: e2e.In(namespace, "main-hostdefiner")}
	s.Delete(node("manual"))
	s.WaitGone(manual)
	writes := s.array.Stats().Writes
	s.host.Stop() // So that only the departure can give the reason.
	s.Patch(deployment, "spec: {replicas: 1}")
	s.Delete(node("late"))
	s.host.Start()
	s.WaitReason(late, "IBMDefinerRunning")
	assert.Equal(t, writes, s.array.Stats().Writes)
	s.Patch(deployment, "spec: {replicas: 0}")
	s.WaitGone(late)
	s.waitHosts(map[string][]string{
		"k8s_early": {iqn("early")}, "by-hand": {iqn("manual")},
		"k8s_reinstalled": {iqn("reinstalled")}, "k8s_namesake": {iqn("of-another-cluster")},
	})
}

func TestPlanShowsTheSwitchBeforehand(t *testing.T) {
	s := newSite(t, arraysim.Options{})
	installCRDs(t)
	s.host.Stop()
	defer s.host.Start()
	s.addStorageClass()
	s.definedByIBM("old", iqn("old"), "by-hand", iqn("old"))
	s.addNode("new", "new;;;"+iqn("new"), nil)
	s.applySource("HostDefiner", "{hostDefiner: {prefix: k8s, dynamicNodeLabeling: true}}", "")

	plan := s.Orlop(append([]string{"plan"}, watchIBM...)...)
	require.Equal(t, 1, plan.Code, plan.Stderr)
	for _, name := range []string{"hostdefiner.ibm.main", "by-hand", "k8s_new"} {
		assert.Contains(t, plan.Stdout, name)
	}
	assert.Zero(t, s.array.Stats().Writes)
}

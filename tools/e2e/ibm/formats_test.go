package ibm_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// This test is the first, so it also runs without IBM's CRDs.
func TestPlainPolicyNeedsNothingOfIBMs(t *testing.T) {
	// The real port and limits, on a loopback address that no other test has.
	listen := fmt.Sprintf("127.74.%d.%d:7443", 1+rand.N(250), 1+rand.N(250))
	s := newSite(t, arraysim.Options{Listen: listen, Limits: arraysim.Limits{CommandsPerSecond: 10}})
	s.addNode("w1", "w1;;10000090fa1b2c3d;"+iqn("w1"), nil)
	s.attach("w1")
	const manifest = `
apiVersion: orlop.dev/v1alpha1
kind: HostPolicy
metadata: {name: ibm}
spec: {provider: ibm-block, mode: OnAttach, prefix: prod, connectivity: iscsi, config: %s}`

	s.Apply(fmt.Sprintf(manifest, "{}"))
	policy := &v1alpha1.HostPolicy{ObjectMeta: e2e.Named("ibm")}
	assert.Contains(t, s.WaitReason(policy, "Unavailable").Message,
		s.array.Fingerprint()+". If the array shows the same, set config.fingerprint")

	s.Apply(fmt.Sprintf(manifest, "{port: 7443, insecureSkipVerify: true}"))
	assert.Equal(t, "prod_w1", s.waitRecord("w1", v1alpha1.OriginCreated).Status.HostName)
	s.waitHosts(map[string][]string{"prod_w1": {iqn("w1")}})
	assert.Zero(t, s.array.Stats().Violations)
}

func TestHostDefinerWithEveryLayoutAndLabel(t *testing.T) {
	s := newSite(t, arraysim.Options{Quirks: []arraysim.Quirk{arraysim.NoNVMe}})
	installCRDs(t)
	s.addStorageClass()
	managed := func(more ...string) map[string]string {
		labels := map[string]string{label + "manage-node": "true"}
		for _, name := range more {
			labels[label+name] = "true"
		}
		return labels
	}
	s.addNode("oldest", "oldest;"+iqn("oldest")+";", managed("avoid-deletion"))
	s.addNode("older", "older;10000090fa000001:10000090fa000002;"+iqn("older"), managed("io-group-1"))
	s.addNode("newest", "its-hostname;nqn.2014-08.org.nvmexpress:uuid:1;10000090fa000003", managed())
	s.addNode("annotated", "annotated", managed())
	s.Patch(node("annotated"), fmt.Sprintf(
		`metadata: {annotations: {block.csi.ibm.com/node-initiators: '{"iscsi":[%q]}'}}`, iqn("annotated")))
	s.addNode("unlabelled", "unlabelled;;;"+iqn("unlabelled"), nil)

	policy := s.applySource("HostDefiner", "{hostDefiner: {prefix: k8s}}", "")
	hosts := map[string][]string{
		"k8s_oldest": {iqn("oldest")}, "k8s_older": {"10000090FA000001", "10000090FA000002"},
		"k8s_its-hostname": {"10000090FA000003"}, "k8s_annotated": {iqn("annotated")},
	}
	s.waitHosts(hosts)
	s.WaitReady(policy)
	older, _ := s.array.Host("k8s_older")
	assert.Equal(t, []int{1}, older.IOGroups)

	t.Log("the ConfigMap overrides the HostDefiner, and renames nothing")
	settings := &corev1.ConfigMap{
		ObjectMeta: e2e.In(namespace, "ibm-csi-hostdefiner-config"),
		Data:       map[string]string{"prefix": "new", "dynamicNodeLabeling": "true"},
	}
	s.Create(settings)
	hosts["new_unlabelled"] = []string{iqn("unlabelled")}
	s.waitHosts(hosts)

	t.Log("a bad setting keeps the policy, and is reported")
	s.Patch(settings, "data: {allowDelete: perhaps}")
	s.waitWarning(`key allowDelete of ConfigMap ibm-csi-hostdefiner-config: "perhaps"`)
	s.Get(policy)
	assert.Equal(t, "new", policy.Spec.Prefix)
	s.Patch(settings, "data: {allowDelete: null}")

	t.Log("a label switches the transport")
	s.Patch(node("older"), "metadata: {labels: {block.csi.ibm.com/connectivity-type: iscsi}}")
	hosts["k8s_older"] = []string{iqn("older")}
	s.waitHosts(hosts)

	t.Log("nothing changed, nothing sent")
	s.WaitReady(policy)
	s.host.WaitIdle()
	mark, writes := s.Mark(), s.array.Stats().Writes
	s.host.Restart()
	s.host.WaitIdle()
	assert.Empty(t, s.host.Writes(mark))
	assert.Equal(t, writes, s.array.Stats().Writes)

	t.Log("a label keeps a departed node's host")
	kept := s.waitRecord("oldest", v1alpha1.OriginCreated)
	s.Delete(node("oldest"), node("newest"))
	s.WaitGone(kept)
	delete(hosts, "k8s_its-hostname")
	s.waitHosts(hosts)

	t.Log("deleting the HostDefiner removes nothing from the array")
	s.Delete(e2e.Object("csi.ibm.com/v1", "HostDefiner", namespace, "main"))
	s.WaitGone(policy)
	s.host.WaitIdle()
	s.waitHosts(hosts)
}

func TestConfigOf2019(t *testing.T) {
	s := newSite(t, arraysim.Options{Firmware: "8.3.1.0"})
	installCRDs(t)
	policy := s.applySource("Config", "{defineHost: true}", "")
	s.Create(node("w1"))
	s.attach("w1")
	s.WaitReason(policy, "PortsUnknown")
	assert.Equal(t, v1alpha1.HostModeOnAttach, policy.Spec.Mode)

	s.Apply("{apiVersion: csi.ibm.com/v1, kind: NodeInfo, metadata: {name: w1}}")
	s.setStatus("nodeinfo/w1", fmt.Sprintf(`{"iqns":[%q],"definedOnStorages":[%q]}`, iqn("w1"), s.array.Address()))
	s.waitHosts(map[string][]string{"w1": {iqn("w1")}})
	assert.Len(t, s.waitRecord("w1", v1alpha1.OriginCreated).Status.Targets, 3, "defineHost includes the login")

	s.applySource("Config", "{defineHost: false}", "")
	s.WaitGone(policy)
	s.host.WaitIdle()
	assert.Len(t, s.array.Hosts(), 1)
}

func TestNodeInfoSaysWhereTheNodeIsDefined(t *testing.T) {
	s := newSite(t, arraysim.Options{})
	installCRDs(t)
	info := e2e.Object("csi.ibm.com/v1", "NodeInfo", "", "w1")
	definedOn := func() []string {
		s.Get(info)
		addresses, _, _ := unstructured.NestedStringSlice(info.Object, "status", "definedOnStorages")
		return addresses
	}
	s.Create(node("w1"), info)
	s.setStatus("nodeinfo/w1", fmt.Sprintf(`{"iqns":[%q],"definedOnStorages":["other.test"]}`, iqn("w1")))
	s.attach("w1")
	require.NoError(t, s.array.AddHost(arraysim.Host{Name: "w1", IQNs: []string{iqn("stranger")}}))
	s.WaitReason(s.applySource("Config", "{defineHost: true}", ""), "Conflict")
	s.host.WaitIdle()
	assert.Equal(t, []string{"other.test"}, definedOn(), "the node is not defined yet")

	require.NoError(t, s.array.RemoveHost("w1"))
	s.applySource("Config", "{defineHost: true}", "nodes: all") // an edit cuts the wait short
	s.WaitFor(info, func() bool { return len(definedOn()) > 1 })
	assert.Equal(t, []string{"other.test", s.array.Address()}, definedOn())

	s.setStatus("nodeinfo/w1", `{"definedOnStorages":[]}`)
	s.WaitFor(info, func() bool { return len(definedOn()) == 1 })
	s.host.WaitIdle()
	mark := s.Mark()
	s.host.Restart()
	s.host.WaitIdle()
	assert.Empty(t, s.host.Writes(mark))
}

func TestOrlopMayOnlyReadIBMsRecords(t *testing.T) {
	s := newSite(t, arraysim.Options{})
	for _, resource := range []string{"nodeinfos", "hostdefinitions"} {
		assert.True(t, s.Can(s.host.User(), "watch", "csi.ibm.com", resource, ""))
		for _, verb := range []string{"create", "update", "patch", "delete"} {
			assert.False(t, s.Can(s.host.User(), verb, "csi.ibm.com", resource, ""), "%s %s", verb, resource)
		}
	}
	assert.False(t, s.Can(s.host.User(), "update", "csi.ibm.com", "hostdefiners/finalizers", namespace))
}

func TestSecretOfSeveralArrays(t *testing.T) {
	s := newSite(t, arraysim.Options{})
	other := arraysim.New(t, arraysim.Options{Limits: arraysim.Fast()})
	entry := func(array *arraysim.Array, zone string) string {
		login := array.SecretWithPort()
		return fmt.Sprintf(
			`{"username":%q,"password":%q,"management_address":%q,`+
				`"supported_topologies":[{"topology.block.csi.ibm.com/zone":%q}]}`,
			login["username"], login["password"], login["management_address"], zone)
	}
	secret := &corev1.Secret{ObjectMeta: e2e.In("default", "array")}
	s.Update(secret, func() {
		secret.Data = map[string][]byte{
			"config": fmt.Appendf(nil, `{"sys-a":%s,"sys-b":%s}`, entry(s.array, "z1"), entry(other, "z2")),
		}
	})
	s.addStorageClass()
	for _, zone := range []string{"z1", "z2", "z3"} {
		s.addNode(zone, zone+";;;"+iqn(zone), map[string]string{"topology.block.csi.ibm.com/zone": zone})
	}
	s.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: HostPolicy, metadata: {name: zones},
		spec: {provider: ibm-block, mode: Eager, config: {fingerprint: "%s,%s"}}}`, s.array.Fingerprint(),
		other.Fingerprint()))

	s.waitHosts(map[string][]string{"z1": {iqn("z1")}})
	assert.Equal(t, other.ID(), s.waitRecord("z2", v1alpha1.OriginCreated).Spec.ArrayID)
	s.Eventually(func(t testbed.T) { require.Len(t, other.Hosts(), 1) })
	s.WaitReady(&v1alpha1.HostPolicy{ObjectMeta: e2e.Named("zones")})
}

// Package hosts_test runs host definition against simulated IBM arrays.
package hosts_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const driver = "block.csi.ibm.com"

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{
		Providers: []string{"ibm-block"},
		Host: e2e.HostOptions{
			Controllers: "host-definition", InstallArgs: []string{"--agent", "--agent-image", "example.test/orlop:1"},
		},
		NoControllerManager: true,
	})
}

// site is one test's array, with the Secret, the PV and the policy that have
// the site's name. The policy selects only the site's nodes.
type site struct {
	*e2e.Env
	t     *testing.T
	name  string
	host  *e2e.Host
	array *arraysim.Array
}

func newSite(t *testing.T, name string, options arraysim.Options) *site {
	t.Helper()
	s := bareSite(t, name, options)
	s.Create(s.secret(), s.volume())
	return s
}

// bareSite is a site whose Secret and PV do not exist yet.
func bareSite(t *testing.T, name string, options arraysim.Options) *site {
	t.Helper()
	if options.Limits == (arraysim.Limits{}) {
		options.Limits = arraysim.Fast()
	}
	s := &site{Env: e2e.Shared(t), t: t, name: name, array: arraysim.New(t, options)}
	s.host = s.SharedHost()
	t.Cleanup(func() {
		s.Kubectl("delete", "hostpolicy", name, "--ignore-not-found")
		s.Kubectl("delete", "--raw", "/api/v1/nodes?labelSelector=site%3D"+name)
		s.Kubectl("delete", "--raw", "/apis/orlop.dev/v1alpha1/arrayhosts")
	})
	return s
}

func (s *site) secret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: e2e.In("default", s.name), StringData: s.array.SecretWithPort()}
}

func (s *site) volume() *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: e2e.Named(s.name), Spec: corev1.PersistentVolumeSpec{
		Capacity:    corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
			Driver: driver, VolumeHandle: "SVC:1;6005076810",
			ControllerPublishSecretRef: &corev1.SecretReference{Namespace: "default", Name: s.name},
		}},
	}}
}

func (s *site) policy() *v1alpha1.HostPolicy {
	return &v1alpha1.HostPolicy{ObjectMeta: e2e.Named(s.name)}
}

// manifest returns the policy, with more fields of its spec in flow style.
func (s *site) manifest(more string) string {
	if !strings.Contains(more, "config:") {
		more = "config: " + s.array.PolicyConfig() + ", " + more
	}
	return fmt.Sprintf(`apiVersion: orlop.dev/v1alpha1
kind: HostPolicy
metadata: {name: %s}
spec: {provider: ibm-block, prefix: k8s, nodeSelector: {matchLabels: {site: %[1]s}}, %s}`, s.name, more)
}

func (s *site) switchOn(more string) { s.Apply(s.manifest(more)) }

func iqn(node string) string { return "iqn.2004-10.test.example:" + node }

func node(name string) *corev1.Node { return &corev1.Node{ObjectMeta: e2e.Named(name)} }

func (s *site) addBareNode(name string) *corev1.Node {
	added := node(name)
	added.Labels = map[string]string{"site": s.name}
	s.Create(added)
	return added
}

// register does what the kubelet does when IBM's driver starts on a node.
func (s *site) register(name, initiator string) {
	s.Create(&storagev1.CSINode{ObjectMeta: e2e.Named(name), Spec: storagev1.CSINodeSpec{
		Drivers: []storagev1.CSINodeDriver{{Name: driver, NodeID: name + ";;;" + initiator}},
	}})
}

func (s *site) addNode(name string) {
	s.addBareNode(name)
	s.register(name, iqn(name))
}

func (s *site) attach(name string) *storagev1.VolumeAttachment {
	attachment := &storagev1.VolumeAttachment{ObjectMeta: e2e.Named(s.name + "-on-" + name),
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: driver, NodeName: name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &s.name},
		}}
	s.Create(attachment)
	return attachment
}

func (s *site) addAttachedNodes(names ...string) {
	for _, name := range names {
		s.addNode(name)
		s.attach(name)
	}
}

func (s *site) numbered(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", s.name, i)
	}
	return names
}

// records returns a node's ArrayHosts on the site's array.
func (s *site) records(t testbed.T, name string) []v1alpha1.ArrayHost {
	var list v1alpha1.ArrayHostList
	require.NoError(t, s.Client.List(s.t.Context(), &list, client.MatchingFields{"spec.nodeName": name}))
	var records []v1alpha1.ArrayHost
	for _, record := range list.Items {
		if record.Spec.ArrayID == s.array.ID() {
			records = append(records, record)
		}
	}
	return records
}

// waitRecord waits until a node has one ArrayHost on the array, with that reason.
func (s *site) waitRecord(name, reason string) (record *v1alpha1.ArrayHost, ready *metav1.Condition) {
	s.t.Helper()
	s.Eventually(func(t testbed.T) {
		records := s.records(t, name)
		require.Len(t, records, 1)
		record, ready = &records[0], meta.FindStatusCondition(records[0].Status.Conditions, v1alpha1.ConditionReady)
		require.NotNil(t, ready)
		require.Equal(t, reason, ready.Reason, ready.Message)
	})
	return record, ready
}

func (s *site) waitForgotten(name string) {
	s.t.Helper()
	s.Eventually(func(t testbed.T) { require.Empty(t, s.records(t, name)) })
}

func (s *site) waitDefined(count int) {
	s.t.Helper()
	policy := s.policy()
	s.WaitFor(policy, func() bool {
		return int(policy.Status.Defined) == count && policy.Status.ObservedGeneration == policy.Generation &&
			meta.IsStatusConditionTrue(policy.Status.Conditions, v1alpha1.ConditionReady)
	})
}

// ports returns the ports of each of the array's hosts.
func (s *site) ports() map[string][]string {
	ports := map[string][]string{}
	for _, host := range s.array.Hosts() {
		ports[host.Name] = host.Ports()
	}
	return ports
}

func (s *site) waitPorts(want map[string][]string) {
	s.t.Helper()
	s.Eventually(func(t testbed.T) { require.Equal(t, want, s.ports()) })
}

func hostsOf(nodes ...string) map[string][]string {
	hosts := map[string][]string{}
	for _, name := range nodes {
		hosts["k8s_"+name] = []string{iqn(name)}
	}
	return hosts
}

func (s *site) writes() []string {
	var commands []string
	for _, call := range s.array.Calls() {
		if call.IsWrite() {
			commands = append(commands, call.Command)
		}
	}
	return commands
}

// Package ibm_test runs the real host on what the users of IBM's operators have.
// A rendered policy selects every node, so the tests run one at a time.
package ibm_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const (
	driver = "block.csi.ibm.com"
	label  = "hostdefiner.block.csi.ibm.com/"
	// namespace is that of IBM's operator.
	namespace = "ibm"
)

var watchIBM = []string{"--watch-namespaces", namespace}

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{
		Providers:           []string{"ibm-block"},
		Host:                e2e.HostOptions{Args: watchIBM, InstallArgs: watchIBM},
		NoControllerManager: true,
	})
}

// site is a cluster with IBM's driver, an array and the driver's Secret for it.
type site struct {
	*e2e.Env
	t     *testing.T
	host  *e2e.Host
	array *arraysim.Array
}

// installCRDs comes after the host's start, as IBM's installer may.
var installCRDs = e2e.Once(func(t testbed.T) bool {
	crds, err := os.ReadFile("testdata/crds.yaml")
	require.NoError(t, err)
	e2e.Shared(t).Apply(string(crds))
	return true
})

func newSite(t *testing.T, options arraysim.Options) *site {
	t.Helper()
	if options.Limits == (arraysim.Limits{}) {
		options.Limits = arraysim.Fast()
	}
	s := &site{Env: e2e.Shared(t), t: t, array: arraysim.New(t, options)}
	s.host = s.SharedHost()
	s.Create(&corev1.Secret{ObjectMeta: e2e.In("default", "array"), StringData: s.array.Secret()})
	t.Cleanup(s.clear)
	return s
}

// clear removes the policies first, so that no deleted node counts as departed.
func (s *site) clear() {
	for _, kinds := range []string{
		"hostdefiners", "configs.csi.ibm.com", "hostpolicies", "hostdefinitions", "nodeinfos",
	} {
		s.Kubectl("delete", kinds, "--all", "--namespace", namespace)
	}
	s.host.WaitIdle()
	s.Kubectl("delete", "arrayhosts,volumeattachments,csinodes,nodes,storageclasses,deployments,configmaps",
		"--all", "--namespace", namespace)
	s.Kubectl("delete", "secret", "array", "--namespace", "default")
}

func iqn(node string) string { return "iqn.2004-10.test.example:" + node }

func node(name string) *corev1.Node { return &corev1.Node{ObjectMeta: e2e.Named(name)} }

// addNode adds a node on which IBM's driver has registered with an id.
func (s *site) addNode(name, id string, labels map[string]string) {
	added := node(name)
	added.Labels = labels
	s.Create(added, &storagev1.CSINode{
		ObjectMeta: e2e.Named(name),
		Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: driver, NodeID: id}}},
	})
}

func (s *site) addStorageClass() {
	s.Create(&storagev1.StorageClass{ObjectMeta: e2e.Named("gold"), Provisioner: driver, Parameters: map[string]string{
		"pool": "Pool0", "csi.storage.k8s.io/secret-name": "array", "csi.storage.k8s.io/secret-namespace": "default",
	}})
}

func (s *site) attach(node string) {
	s.Apply(fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  csi: {driver: %[1]s, volumeHandle: "SVC:25;6005", controllerPublishSecretRef: {namespace: default, name: array}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: data-on-%[2]s}
spec: {attacher: %[1]s, nodeName: %[2]s, source: {persistentVolumeName: data}}`, driver, node))
}

// applySource applies one of IBM's objects, annotated to trust the array, and
// returns the policy that it stands for.
func (s *site) applySource(kind, spec, moreConfig string) *v1alpha1.HostPolicy {
	config := fmt.Sprintf("port: %d\nfingerprint: %q\ncommandsPerSecond: 900\n%s", s.array.Port(),
		s.array.Fingerprint(), moreConfig)
	s.Apply(fmt.Sprintf(`
apiVersion: csi.ibm.com/v1
kind: %s
metadata: {namespace: %s, name: main, annotations: {ibm-block.orlop.dev/config: %q}}
spec: %s`, kind, namespace, config, spec))
	return &v1alpha1.HostPolicy{ObjectMeta: e2e.Named(strings.ToLower(kind) + ".ibm.main")}
}

func (s *site) setStatus(resource, status string) {
	result := s.Kubectl("patch", resource, "--namespace", namespace, "--subresource=status", "--type=merge",
		"--patch", `{"status":`+status+`}`)
	require.Zero(s.t, result.Code, result.Stderr)
}

// waitHosts waits until the array has just these hosts, with these ports.
func (s *site) waitHosts(want map[string][]string) {
	s.t.Helper()
	s.Eventually(func(t testbed.T) {
		have := map[string][]string{}
		for _, host := range s.array.Hosts() {
			have[host.Name] = host.Ports()
		}
		require.Equal(t, want, have)
	})
}

// waitRecord waits until a node's one ArrayHost is Ready and has an origin.
func (s *site) waitRecord(node string, origin v1alpha1.HostOrigin) *v1alpha1.ArrayHost {
	s.t.Helper()
	var list v1alpha1.ArrayHostList
	s.Eventually(func(t testbed.T) {
		require.NoError(t, s.Client.List(s.t.Context(), &list, client.MatchingFields{"spec.nodeName": node}))
		require.Len(t, list.Items, 1)
		require.Equal(t, origin, list.Items[0].Status.Origin, "%+v", list.Items[0].Status)
	})
	s.WaitReady(&list.Items[0])
	return &list.Items[0]
}

func (s *site) waitWarning(text string) {
	s.t.Helper()
	s.Eventually(func(t testbed.T) {
		var events corev1.EventList
		require.NoError(t, s.Client.List(s.t.Context(), &events, client.InNamespace(namespace)))
		require.True(t, slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return e.Type == corev1.EventTypeWarning && strings.Contains(e.Message, text)
		}), "no Event says %q", text)
	})
}

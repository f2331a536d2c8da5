// Package ceph_test runs the ceph provider in a real host, against a real API
// server. Its tests share an operator's namespace, so they run one at a time.
package ceph_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const (
	// operator is not the host's namespace.
	operator = "ceph-csi-operator-system"
	tenantA  = "tenant-a"
	tenantB  = "tenant-b"

	rbd    = "rbd.csi.ceph.com"
	cephfs = "cephfs.csi.ceph.com"
)

var (
	settings = []string{"OPERATOR_NAMESPACE=" + operator, "WATCH_NAMESPACE=" + tenantA + "," + tenantB}

	sourceKinds = []string{"Driver", "ClientProfileReplication", "ClientProfile", "ClientProfileMapping"}
	outputKinds = [][2]string{
		{"storage.k8s.io/v1", "CSIDriver"}, {"v1", "ConfigMap"}, {"v1", "Service"},
		{"apps/v1", "Deployment"}, {"apps/v1", "DaemonSet"}, {"networking.k8s.io/v1", "NetworkPolicy"},
	}
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{Providers: []string{"ceph"}, Host: e2e.HostOptions{Env: settings}})
}

// site is a cluster with a host.
type site struct {
	*e2e.Env
	t    testbed.T
	host *e2e.Host
}

// newSite returns the shared cluster, and empties it again when the test ends.
func newSite(t *testing.T) site {
	env := e2e.Shared(t)
	s := site{Env: env, t: t, host: env.SharedHost()}
	t.Cleanup(s.empty)
	return s
}

func (s site) For(t testbed.T) site { return site{Env: s.Env.For(t), t: t, host: s.host} }

func (s site) deleteSources() {
	for _, kind := range sourceKinds {
		for _, source := range s.list("csi.ceph.io/v1", kind) {
			s.Delete(source)
			s.WaitGone(source)
		}
	}
}

func (s site) empty() {
	s.SharedHost()
	s.deleteSources()
	for _, kind := range append(outputKinds, [2]string{
		"csi.ceph.io/v1", "OperatorConfig",
	}, [2]string{"csi.ceph.io/v1", "CephConnection"}, [2]string{"v1", "Node"}) {
		for _, obj := range s.list(kind[0], kind[1]) {
			s.Delete(obj)
		}
	}
}

// list returns the objects of a kind that the tests are concerned with.
func (s site) list(apiVersion, kind string) []*unstructured.Unstructured {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(apiVersion)
	list.SetKind(kind + "List")
	require.NoError(s.t, s.Client.List(context.Background(), list))
	var objects []*unstructured.Unstructured
	for _, obj := range list.Items {
		switch obj.GetNamespace() {
		case "", operator, tenantA, tenantB:
			if obj.GetName() != "kube-root-ca.crt" {
				objects = append(objects, &obj)
			}
		}
	}
	return objects
}

// outputs returns the objects of the kinds that the provider writes, by [id].
func (s site) outputs() map[string]*unstructured.Unstructured {
	objects := map[string]*unstructured.Unstructured{}
	for _, kind := range outputKinds {
		for _, obj := range s.list(kind[0], kind[1]) {
			objects[id(obj)] = obj
		}
	}
	return objects
}

func id(obj *unstructured.Unstructured) string { return obj.GetKind() + " " + obj.GetName() }

// put applies an object of csi.ceph.io. spec holds flow-style YAML fields.
func (s site) put(kind, namespace, name, spec string) *unstructured.Unstructured {
	s.t.Helper()
	return s.Apply(manifest(kind, namespace, name, spec))[0]
}

// driver applies a Driver, and waits until the host has served it.
func (s site) driver(namespace, name, spec string) *unstructured.Unstructured {
	s.t.Helper()
	driver := s.put("Driver", namespace, name, spec)
	s.waitServed(driver)
	return driver
}

// waitServed waits for a Driver's objects to be written. No pod runs, so it never becomes Ready.
func (s site) waitServed(driver client.Object) {
	s.t.Helper()
	s.WaitReason(driver, "Progressing")
}

// waitSettled waits until a Driver's status will not change again. Its DaemonSets are rolled out at
// once, in a cluster without nodes.
func (s site) waitSettled(driver client.Object) {
	s.t.Helper()
	s.Eventually(func(t testbed.T) {
		assert.NotContains(t, s.For(t).WaitReason(driver, "Progressing").Message, "DaemonSet")
	})
	s.host.WaitIdle()
}

// waitRecords waits until config.json holds the JSON text.
func (s site) waitRecords(namespace, want string) {
	s.t.Helper()
	s.Eventually(func(t testbed.T) {
		config := csiConfig(namespace)
		s.For(t).Get(config)
		assert.JSONEq(t, want, config.Data["config.json"])
	})
}

func (s site) waitPhase(source *unstructured.Unstructured, phase string) {
	s.t.Helper()
	s.WaitFor(source, func() bool {
		got, _, _ := unstructured.NestedString(source.Object, "status", "phase")
		return got == phase
	})
}

// writes lists the host's write requests as "verb resource", once it is idle.
func (s site) writes(since testbed.Mark) []string {
	s.host.WaitIdle()
	var writes []string
	for _, r := range s.host.Writes(since) {
		writes = append(writes, strings.TrimSuffix(r.Verb+" "+r.Resource+"/"+r.Subresource, "/"))
	}
	return writes
}

func manifest(kind, namespace, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: csi.ceph.io/v1, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}\n",
		kind, namespace, name, spec)
}

func deployment(namespace, driver string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: e2e.In(namespace, driver+"-ctrlplugin")}
}

func daemonSet(namespace, driver string) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{ObjectMeta: e2e.In(namespace, driver+"-nodeplugin")}
}

func csiDriver(name string) *storagev1.CSIDriver {
	return &storagev1.CSIDriver{ObjectMeta: e2e.Named(name)}
}

func csiConfig(namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: e2e.In(namespace, "ceph-csi-config")}
}

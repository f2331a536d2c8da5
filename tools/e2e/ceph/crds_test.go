package ceph_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func older(manifests string) string {
	return strings.ReplaceAll(manifests, "csi.ceph.io/v1,", "csi.ceph.io/v1alpha1,")
}

func TestCRDsValidate(t *testing.T) {
	s := newSite(t)
	for _, accepted := range []string{
		manifest("Driver", "default", "a.b."+rbd,
			"fsGroupPolicy: anything, nodePlugin: {imagePullPolicy: '', volumes: [{}], topology: {domainLabels: []}}"),
		older(manifest("Driver", "default", cephfs, "nodePlugin: {EnableSeLinuxHostMount: true}")),
		"{apiVersion: csi.ceph.io/v1, kind: ClientProfile, metadata: {namespace: default, name: bare}}",
		manifest("ClientProfile", "default", "pinned",
			"cephConnectionRef: {name: c}, nfs: {}, rbd: {radosNamespace: one}"),
	} {
		assert.NoError(t, s.TryApply(accepted))
	}
	for refused, cause := range map[string]string{
		manifest("Driver", "default", "xrbd.csi.ceph.com",
			""): "metadata.name must be",
		manifest("Driver", "default", rbd,
			"log: {rotation: {maxFiles: 2}}"): "set maxLogSize, periodicity or both",
		manifest("Driver", "default", rbd,
			"imageSet: {}"): "name must not be empty",
		manifest("Driver", "default", rbd,
			"liveness: {metricsPort: 80}"): "metricsPort",
		manifest("CephConnection", "default", "c",
			"monitors: []"): "monitors",
		manifest("ClientProfile", "default", "pinned",
			"cephConnectionRef: {name: c}, rbd: {radosNamespace: two}"): "radosNamespace is immutable",
	} {
		assert.ErrorContains(t, s.TryApply(refused), cause)
	}
	s.Patch(e2e.Object("csi.ceph.io/v1", "ClientProfile", "default", "pinned"), "spec: {rbd: {radosNamespace: null}}")
}

func TestCRDsApplyClientSide(t *testing.T) {
	s := newSite(t)
	file := testbed.WriteFile(t, t.TempDir(), "crds.yaml", []byte(s.MustOrlop("manifests", "--crds")))
	result := s.Kubectl("apply", "-f", file)
	assert.Zero(t, result.Code, result.Stderr)
}

// installOldCRDs replaces Orlop's CRDs by ones like the predecessor's first:
// only v1alpha1, no room in status, and no replications.
func installOldCRDs(t *testing.T, env *e2e.Env) {
	var crds apiextensionsv1.CustomResourceDefinitionList
	require.NoError(t, env.Client.List(t.Context(), &crds))
	for _, crd := range crds.Items {
		if crd.Spec.Group != "csi.ceph.io" {
			continue
		}
		old := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: e2e.Named(crd.Name), Spec: *crd.Spec.DeepCopy()}
		env.Delete(&crd)
		env.WaitGone(&crd)
		if old.Spec.Names.Kind == "ClientProfileReplication" {
			continue
		}
		version := old.Spec.Versions[1]
		version.Storage, version.Deprecated = true, false
		version.Schema.OpenAPIV3Schema.Properties["status"] = apiextensionsv1.JSONSchemaProps{Type: "object"}
		old.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{version}
		env.Create(old)
		env.WaitFor(old, func() bool { return len(old.Status.Conditions) > 1 })
	}
}

func TestClusterWithOnlyTheOlderVersion(t *testing.T) {
	env := e2e.Start(t, e2e.Options{
		Providers: []string{"ceph"}, Host: e2e.HostOptions{Env: settings}, NoControllerManager: true,
	})
	s := site{Env: env, t: t, host: env.SharedHost()}
	s.host.Stop()
	installOldCRDs(t, env)
	s.host.Start()

	sources := s.Apply(older(
		manifest("Driver", tenantA, rbd, "imageSet: {name: images}") +
			manifest("OperatorConfig", operator, "ceph-csi-operator-config", "driverSpecDefaults: {grpcTimeout: 20}") +
			manifest("CephConnection", tenantA, "lab", "monitors: [m1]") +
			manifest("ClientProfile", tenantA, "a", "cephConnectionRef: {name: lab}")))
	s.Eventually(func(t testbed.T) {
		var events corev1.EventList
		require.NoError(t, s.Client.List(context.Background(), &events, client.InNamespace(tenantA)))
		assert.True(t, slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return e.InvolvedObject.Name == rbd && strings.Contains(e.Message, "ConfigMap "+tenantA+"/images")
		}), "an Event says what status cannot: %v", events.Items)
	})

	series := func() string { return s.host.Metrics()["orlop_ready"].String() }
	assert.Contains(t, series(), rbd)
	assert.Zero(t, s.host.Metrics().Sum("orlop_ready", "kind=Driver"))
	checked := s.Orlop("status", "--check")
	assert.Zero(t, checked.Code, checked.Stdout)
	assert.Contains(t, checked.Stderr, "driver/"+rbd+" in "+tenantA+" is not checked")

	s.Create(&corev1.ConfigMap{ObjectMeta: e2e.In(tenantA, "images")})
	controller := deployment(tenantA, rbd)
	s.WaitExists(controller)
	assert.Contains(t, controller.Spec.Template.Spec.Containers[1].Args, "--timeout=20s")
	assert.Equal(t, "csi.ceph.io/v1alpha1", controller.OwnerReferences[0].APIVersion)
	s.waitRecords(tenantA, list(record("a", "m1")))

	s.host.WaitIdle()
	mark := s.Mark()
	s.host.Restart()
	assert.Empty(t, s.writes(mark))

	s.Delete(sources[0])
	s.WaitGone(csiDriver(rbd))
	s.Eventually(func(t testbed.T) { assert.NotContains(t, series(), rbd) })
}

package ceph_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const allObjects = "deployCsiAddons: true, liveness: {metricsPort: 9500}, log: {rotation: {periodicity: daily}}"

func TestWritesFollowTheChange(t *testing.T) {
	s := newSite(t)
	s.host.WaitIdle()
	mark := s.Mark()
	driver := s.driver(tenantA, cephfs, "kernelMountOptions: {a: '1', b: '2', c: '3'}")
	s.waitSettled(driver)
	writes := s.writes(mark)
	others := slices.DeleteFunc(slices.Clone(writes), func(write string) bool {
		return write == "update drivers/status"
	})
	assert.LessOrEqual(t, len(writes)-len(others), 2, "status writes")
	assert.ElementsMatch(t, []string{
		"patch drivers",
		"create csidrivers", "create configmaps", "create deployments", "create daemonsets", "create networkpolicies",
	}, others)

	mark = s.Mark()
	s.host.Restart()
	assert.Empty(t, s.writes(mark), "after a restart")

	for _, note := range []string{"a", "b", "c"} {
		s.Patch(driver, "metadata: {annotations: {note: "+note+"}}")
	}
	assert.Empty(t, s.writes(mark), "after edits that change nothing")

	s.Patch(driver, "spec: {attachRequired: true}")
	s.waitServed(driver)
	assert.Equal(t, []string{"update drivers/status"}, s.writes(mark), "a new generation is only observed")
}

func TestStatusFollowsTheRollout(t *testing.T) {
	s := newSite(t)
	driver := s.driver(tenantA, rbd, "controllerPlugin: {containerExtraArgs: {typo: [a]}}")
	related, _, _ := unstructured.NestedSlice(driver.Object, "status", "relatedObjects")
	assert.Len(t, related, 5)
	warnings, _, _ := unstructured.NestedStringSlice(driver.Object, "status", "warnings")
	assert.Contains(t, strings.Join(warnings, "\n"), "containerExtraArgs[typo]")

	s.Eventually(func(t testbed.T) {
		var pods corev1.PodList
		require.NoError(t, s.Client.List(context.Background(), &pods,
			client.MatchingLabels{"app": rbd + "-ctrlplugin"}))
		for _, pod := range pods.Items {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			require.NoError(t, s.Client.Status().Update(context.Background(), &pod))
		}
		controller := deployment(tenantA, rbd)
		s.For(t).Get(controller)
		assert.EqualValues(t, 2, controller.Status.AvailableReplicas)
	})
	s.WaitReady(driver)
	s.WaitCondition(driver, "Progressing", metav1.ConditionFalse)
}

func TestDriftIsRepaired(t *testing.T) {
	s := newSite(t)
	s.driver(tenantA, rbd, allObjects)
	want := s.outputs()
	waitRepaired := func() {
		t.Helper()
		s.Eventually(func(t testbed.T) {
			got := s.For(t).outputs()
			for id := range want {
				require.Contains(t, got, id)
				assert.Equal(t, normalized(t, want[id]), normalized(t, got[id]), id)
			}
		})
	}
	for _, obj := range want {
		s.Delete(obj)
	}
	waitRepaired()

	service := &corev1.Service{ObjectMeta: e2e.In(tenantA, "rbd-csi-ceph-com-liveness")}
	s.Update(service, func() {
		service.Spec.Selector, service.Spec.Ports[0].Port, service.Spec.Ports[0].TargetPort = nil, 81,
			intstr.FromInt32(1)
	})
	s.Patch(&corev1.ConfigMap{ObjectMeta: e2e.In(tenantA, rbd+"-logrotate-config")}, "data: {csi: edited}")
	s.Patch(&networkingv1.NetworkPolicy{ObjectMeta: e2e.In(tenantA, rbd+"-ctrlplugin")}, "spec: {ingress: [{}]}")
	s.Patch(csiDriver(rbd), "metadata: {annotations: {csi.ceph.io/ownerref: null}}")
	controller := deployment(tenantA, rbd)
	s.Update(controller, func() {
		controller.Spec.Replicas, controller.Spec.Template.Spec.Containers[1].Args = new(int32(9)), nil
	})
	waitRepaired()
}

func TestSettingsThatEndArePruned(t *testing.T) {
	s := newSite(t)
	s.driver(tenantA, rbd, "")
	want := s.outputs()
	delete(want, "NetworkPolicy "+rbd+"-ctrlplugin")
	s.driver(tenantA, rbd, allObjects+
		`, nodePlugin: {updateStrategy: {type: OnDelete}, volumes: [{volume: {name: host-sys, emptyDir: {}}}]},
		controllerPlugin: {deploymentStrategy: {type: RollingUpdate}}`)
	assert.Len(t, s.outputs(), 9)

	s.driver(tenantA, rbd, "controllerPlugin: {hostNetwork: true}")
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(s.outputs())))
	s.driver(tenantA, rbd, "controllerPlugin: {hostNetwork: false}")
	for id, got := range s.outputs() {
		if want[id] != nil {
			assert.Equal(t, normalized(t, want[id]), normalized(t, got), id)
		}
	}
}

func TestInputsAreWatched(t *testing.T) {
	s := newSite(t)
	driver := s.driver(tenantA, rbd, "")
	controller := deployment(tenantA, rbd)
	waitImage := func(image string) {
		t.Helper()
		s.WaitFor(controller, func() bool { return controller.Spec.Template.Spec.Containers[0].Image == image })
	}

	s.put("OperatorConfig", operator, "ceph-csi-operator-config", "driverSpecDefaults: {imageSet: {name: images}}")
	assert.Contains(t, s.WaitReason(driver, "NotFound").Message, "ConfigMap "+operator+"/images")
	images := &corev1.ConfigMap{
		ObjectMeta: e2e.In(operator, "images"), Data: map[string]string{"plugin": "mirror.test/ceph:1"},
	}
	s.Create(images)
	waitImage("mirror.test/ceph:1")
	s.Patch(images, "data: {plugin: 'mirror.test/ceph:2'}")
	waitImage("mirror.test/ceph:2")

	s.Create(&corev1.Node{ObjectMeta: e2e.Named("n1")})
	s.WaitFor(controller, func() bool { return *controller.Spec.Replicas == 1 })
	s.Create(&corev1.Node{ObjectMeta: e2e.Named("n2")})
	s.WaitFor(controller, func() bool { return *controller.Spec.Replicas == 2 })

	before := s.outputs()
	delete(before, "ConfigMap images")
	s.Delete(images)
	s.WaitReason(driver, "NotFound")
	s.assertUndisturbed(before)
}

func TestNameThatCannotWorkWritesNoObject(t *testing.T) {
	s := newSite(t)
	driver := s.put("Driver", tenantA, "9."+rbd, "liveness: {metricsPort: 9500}")
	assert.Contains(t, s.WaitReason(driver, "Invalid").Message, "must begin with a letter")
	assert.Empty(t, s.outputs())
}

func TestOthersServiceIsLeftAlone(t *testing.T) {
	s := newSite(t)
	theirs := &corev1.Service{ObjectMeta: e2e.In(tenantA, "rbd-csi-ceph-com-liveness")}
	theirs.Spec.Ports = []corev1.ServicePort{{Port: 80}}
	s.Create(theirs)
	version := theirs.ResourceVersion

	driver := s.driver(tenantA, rbd, "")
	s.Patch(driver, "spec: {liveness: {metricsPort: 9500}}")
	assert.Contains(t, s.WaitReason(driver, "Conflict").Message, theirs.Name)
	s.Delete(driver)
	s.WaitGone(driver)
	s.Get(theirs)
	assert.Equal(t, version, theirs.ResourceVersion)
}

package ceph_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// createAsPredecessor creates objects under ceph-csi-operator's field manager,
// giving their owner references the UIDs of the sources. It returns them by [id].
func (s site) createAsPredecessor(sources, objects []*unstructured.Unstructured) map[string]*unstructured.Unstructured {
	created := map[string]*unstructured.Unstructured{}
	for _, obj := range objects {
		owners := obj.GetOwnerReferences()
		for i, owner := range owners {
			at := slices.IndexFunc(sources, func(source *unstructured.Unstructured) bool {
				return id(source) == owner.Kind+" "+owner.Name
			})
			owners[i].UID = sources[at].GetUID()
		}
		obj.SetOwnerReferences(owners)
		require.NoError(s.t, s.Client.Create(context.Background(), obj, client.FieldOwner("manager")))
		created[id(obj)] = obj
	}
	return created
}

func (s site) assertUndisturbed(before map[string]*unstructured.Unstructured) {
	s.t.Helper()
	after := s.outputs()
	for id, old := range before {
		require.Contains(s.t, after, id)
		assert.Equal(s.t, old.GetUID(), after[id].GetUID(), id)
		if old.GetAPIVersion() == "apps/v1" {
			assert.Equal(s.t, old.GetGeneration(), after[id].GetGeneration(), id)
			assert.Equal(s.t, old.Object["spec"], after[id].Object["spec"], id)
		}
	}
}

func (s site) approve(driver client.Object) {
	s.t.Helper()
	s.MustOrlop("approve", "driver/"+driver.GetName(), "--namespace", driver.GetNamespace())
}

// render returns what `orlop render` prints.
func (s site) render(source string) []*unstructured.Unstructured {
	render := s.Command("render", "-f", "-")
	render.Stdin = strings.NewReader(source)
	result := e2e.Exec(s.t, render)
	require.Zero(s.t, result.Code, result.Stderr)
	return e2e.Decode(s.t, result.Stdout)
}

// installAsPredecessor stops the host, and installs a Driver as a predecessor would have:
// what `orlop render` prints, after respell has changed each container.
func (s site) installAsPredecessor(
	name, spec string, respell func(*corev1.Container),
) (*unstructured.Unstructured, map[string]*unstructured.Unstructured) {
	s.host.Stop()
	source := manifest("Driver", operator, name, spec)
	objects := s.render(source)
	for _, obj := range objects {
		obj.SetLabels(withoutMarks(obj.GetLabels()))
		obj.SetAnnotations(withoutMarks(obj.GetAnnotations()))
		editContainers(s.t, obj, respell)
		if obj.GetNamespace() != "" {
			owner := metav1.OwnerReference{APIVersion: "csi.ceph.io/v1", Kind: "Driver", Name: name}
			if obj.GetKind() != "ConfigMap" {
				owner.Controller, owner.BlockOwnerDeletion = new(true), new(true)
			}
			obj.SetOwnerReferences([]metav1.OwnerReference{owner})
		}
	}
	sources := s.Apply(source)
	return sources[0], s.createAsPredecessor(sources, objects)
}

const inheritedSpec = "kernelMountOptions: {a: '1', b: '2'}, log: {rotation: {periodicity: daily}}"

func keepSpelling(*corev1.Container) {}

// otherSpelling changes how a container is written, and nothing that it does.
func otherSpelling(c *corev1.Container) {
	if i := slices.Index(c.Args, "--kernelmountoptions=a=1,b=2"); i >= 0 {
		c.Args[i] = "--kernelmountoptions=b=2,a=1"
	}
	if c.Name == "log-rotator" {
		c.Command[2] = "while :; do logrotate /logrotate-config/csi; sleep 900; done"
	} else {
		c.Args = append(c.Args, c.Args[0])
	}
}

func TestAdoptionRestartsNoPod(t *testing.T) {
	s := newSite(t)
	driver, before := s.installAsPredecessor(cephfs, inheritedSpec, otherSpelling)
	plan := s.Command("plan", "--namespace", e2e.DefaultNamespace)
	plan.Env = append(plan.Env, settings...)
	preview := e2e.Exec(t, plan)
	assert.Equal(t, 1, preview.Code, preview.Stderr)
	assert.NotContains(t, preview.Stdout, "kernelmountoptions")

	s.host.Start()
	s.waitSettled(driver)
	s.assertUndisturbed(before)

	mark := s.Mark()
	s.host.Restart()
	assert.Empty(t, s.writes(mark))

	t.Log("a hand edit is undone without approval")
	nodes := daemonSet(operator, cephfs)
	s.Update(nodes, func() { nodes.Spec.Template.Spec.Containers[1].Image = "edited" })
	s.WaitFor(nodes, func() bool { return nodes.Spec.Template.Spec.Containers[1].Image != "edited" })

	t.Log("an edit of the Driver rolls without approval, and brings Orlop's spelling")
	s.Patch(driver, "spec: {grpcTimeout: 20}")
	controller := deployment(operator, cephfs)
	s.WaitFor(controller, func() bool {
		return slices.Contains(controller.Spec.Template.Spec.Containers[1].Args, "--timeout=20s")
	})
	args := controller.Spec.Template.Spec.Containers[0].Args
	assert.NotEqual(t, args[0], args[len(args)-1])
}

func TestUpgradeIsHeldUntilApproved(t *testing.T) {
	s := newSite(t)
	driver, before := s.installAsPredecessor(rbd, "", func(c *corev1.Container) { c.Image = "mirror.test/old:1" })
	s.host.Start()
	s.WaitReason(driver, "RolloutHeld")

	t.Log("nothing but approval or a real edit lets it go")
	s.Patch(driver, "metadata: {annotations: {note: hello}}")
	s.put("CephConnection", operator, "lab", "monitors: [m1]")
	s.waitPhase(s.put("ClientProfile", operator, "a", "cephConnectionRef: {name: lab}"), "Ready")
	s.Create(&corev1.Node{ObjectMeta: e2e.Named("n1")}, &corev1.Node{ObjectMeta: e2e.Named("n2")})
	s.host.WaitIdle()
	s.host.Restart()
	s.host.WaitIdle()
	s.WaitReason(driver, "RolloutHeld")
	for id, obj := range s.outputs() {
		if obj.GetAPIVersion() == "apps/v1" {
			assert.Equal(t, before[id].Object["spec"].(map[string]any)["template"],
				obj.Object["spec"].(map[string]any)["template"], id)
		}
	}

	s.approve(driver)
	s.waitServed(driver)
	nodes := daemonSet(operator, rbd)
	s.Get(nodes)
	assert.Equal(t, before["DaemonSet "+nodes.Name].GetUID(), nodes.UID)
	assert.Contains(t, nodes.Spec.Template.Spec.Containers[0].Image, "cephcsi")
}

func TestHeldPodsKeepTheirNetworkPolicy(t *testing.T) {
	s := newSite(t)
	driver, before := s.installAsPredecessor(rbd, "controllerPlugin: {replicas: 1}", keepSpelling)
	s.put("OperatorConfig", operator, "ceph-csi-operator-config",
		"driverSpecDefaults: {controllerPlugin: {hostNetwork: true}}")
	s.host.Start()
	s.WaitReason(driver, "RolloutHeld")
	s.host.WaitIdle()
	s.assertUndisturbed(before)

	s.approve(driver)
	s.WaitGone(before["NetworkPolicy "+rbd+"-ctrlplugin"])
}

func TestRolloutRestartIsKept(t *testing.T) {
	const restartedAt = "kubectl.kubernetes.io/restartedAt"
	s := newSite(t)
	driver, before := s.installAsPredecessor(cephfs, inheritedSpec, otherSpelling)
	inherited := before["Deployment "+cephfs+"-ctrlplugin"]
	restart := client.RawPatch(types.MergePatchType,
		[]byte(`{"spec": {"template": {"metadata": {"annotations": {"`+restartedAt+`": "earlier"}}}}}`))
	require.NoError(t, s.Client.Patch(t.Context(), inherited, restart, client.FieldOwner("manager")))
	s.host.Start()
	s.waitSettled(driver)
	s.assertUndisturbed(before)

	mark := s.Mark()
	result := s.Kubectl("rollout", "restart", "daemonset", "--namespace", operator)
	require.Zero(t, result.Code, result.Stderr)
	assert.NotContains(t, s.writes(mark), "patch daemonsets")
	s.driver(operator, cephfs, inheritedSpec+", clusterName: north, enableFencing: true")
	nodes := daemonSet(operator, cephfs)
	s.Get(nodes)
	assert.Contains(t, nodes.Spec.Template.Spec.Containers[0].Args, "--enable-fencing=true")
	assert.Contains(t, nodes.Spec.Template.Annotations, restartedAt)
}

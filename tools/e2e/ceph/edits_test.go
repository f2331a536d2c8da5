package ceph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// editedSpecs differ in ways that a merge may get wrong: a volume's type, a
// strategy's, list order, and blocks that are empty or that the server respells.
var editedSpecs = []string{
	`deployCsiAddons: true, generateOMapInfo: true, liveness: {metricsPort: 9500}, log: {rotation: {maxLogSize: 1Gi}},
	encryption: {configMapName: {name: kms}}, nodePlugin: {labels: {a: b}, annotations: {a: b},
	enableSeLinuxHostMount: true,
		updateStrategy: {type: OnDelete}, resources: {plugin: {requests: {cpu: "0.1", memory: 1024Mi}}},
		imagePullSecrets: [{name: a}, {name: b}],
		volumes: [{volume: {name: extra, configMap: {name: c}}, mount: {name: extra, mountPath: /a}},
		{mount: {name: extra, mountPath: /b}}]},
	controllerPlugin: {privileged: true, deploymentStrategy: {type: RollingUpdate}, tolerations: [{operator: Exists}],
		volumes: [{volume: {name: tls-key, secret: {secretName: tls}}}]}`,
	`deployCsiAddons: true, liveness: {metricsPort: 9600}, snapshotPolicy: none,
		nodePlugin: {labels: {}, affinity: {nodeAffinity: {}},
		updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}, resources: {plugin: {}},
		imagePullSecrets: [{name: b}, {name: a}], kubeletDirPath: /k/,
		volumes: [{volume: {name: extra}, mount: {name: extra, mountPath: /b}},
		{volume: {name: lib-modules, emptyDir: {}}}]},
	controllerPlugin: {hostNetwork: true, serviceAccountName: mine}`,
	``,
}

func TestAnEditedDriverEndsAsANewOneWould(t *testing.T) {
	s := newSite(t)
	driver, _ := s.installAsPredecessor(rbd, editedSpecs[0], keepSpelling)
	s.host.Start()
	s.waitSettled(driver)
	for _, spec := range append(editedSpecs[1:], editedSpecs[0]) {
		source := manifest("Driver", operator, rbd, spec)
		s.Update(driver, func() { driver.Object["spec"] = e2e.Decode(t, source)[0].Object["spec"] })
		s.waitSettled(driver)
		live, rendered := s.outputs(), s.render(source)
		require.Len(t, live, len(rendered))
		for _, fresh := range rendered {
			edited := live[id(fresh)]
			if kind := fresh.GetKind(); kind != "Deployment" && kind != "DaemonSet" && kind != "NetworkPolicy" {
				continue
			}
			fresh.SetName("fresh")
			fresh.SetOwnerReferences(nil)
			require.NoError(t, s.Client.Create(t.Context(), fresh, client.DryRunAll))
			assert.Equal(t, fresh.Object["spec"], edited.Object["spec"], id(edited))
		}
		plan := s.Command("plan", "--namespace", e2e.DefaultNamespace)
		plan.Env = append(plan.Env, settings...)
		result := e2e.Exec(t, plan)
		assert.Zero(t, result.Code, result.Stdout+result.Stderr)
	}
}

func TestEmptiedAffinityRestartsPodsOnlyOnce(t *testing.T) {
	s := newSite(t)
	driver, controller := s.driver(operator, rbd, ""), deployment(operator, rbd)
	s.Patch(driver, "spec: {controllerPlugin: {affinity: {podAntiAffinity: {}}}}")
	s.waitSettled(driver)
	s.Get(controller)
	before := controller.DeepCopy()

	s.Patch(driver, "spec: {controllerPlugin: {replicas: 3}}")
	s.WaitFor(controller, func() bool { return *controller.Spec.Replicas == 3 })
	assert.Equal(t, before.Spec.Template, controller.Spec.Template)
	assert.EqualValues(t, 3, controller.Generation, "one for each edit")
}

func TestARefusedWorkloadKeepsWhatItsPodsUse(t *testing.T) {
	s := newSite(t)
	driver := s.driver(operator, rbd, "log: {rotation: {periodicity: daily}}")
	before := s.outputs()
	for reason, broken := range map[string]string{
		"Refused":           "imagePullPolicy: null, priorityClassName: 'Not A Name', volumes: null",
		"PodsWouldNotStart": "imagePullPolicy: Sometimes, priorityClassName: null, volumes: null",
		"InvalidVolumes": "imagePullPolicy: null, priorityClassName: null, volumes: [{mount: {name: none, " +
			"mountPath: /none}}]",
	} {
		s.Patch(driver, "spec: {log: null, controllerPlugin: {hostNetwork: true, "+broken+"}}")
		s.WaitReason(driver, reason)
		s.Get(before["ConfigMap "+rbd+"-logrotate-config"])
		s.Get(before["NetworkPolicy "+rbd+"-ctrlplugin"])
	}

	s.Patch(driver, "spec: {controllerPlugin: {imagePullPolicy: null, priorityClassName: null, volumes: null}}")
	s.WaitGone(before["ConfigMap "+rbd+"-logrotate-config"])
	s.WaitGone(before["NetworkPolicy "+rbd+"-ctrlplugin"])
}

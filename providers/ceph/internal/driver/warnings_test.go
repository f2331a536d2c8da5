package driver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
)

func extraArgs(args string) string { return "controllerPlugin: {containerExtraArgs: {" + args + "}}" }

func election(lease, renew, retry string) string {
	return "leaderElection: {leaseDuration: " + lease + ", renewDeadline: " + renew + ", retryPeriod: " + retry + "}"
}

func TestEveryFieldWithoutEffectIsNamed(t *testing.T) {
	const some = "{limits: {cpu: 1}}"
	for _, c := range []struct{ name, spec, field string }{
		{nfs, "cephFsClientType: kernel", "spec.cephFsClientType"},
		{rbd, "kernelMountOptions: {a: b}", "spec.kernelMountOptions"},
		{nvmeof, "fuseMountOptions: {a: b}", "spec.fuseMountOptions"},
		{nfs, "generateOMapInfo: true", "spec.generateOMapInfo"},
		{nfs, "clusterName: north", "spec.clusterName"},
		{nfs, "enableMetadata: true", "spec.enableMetadata"},
		{nfs, "deployCsiAddons: true", "spec.deployCsiAddons"},
		{nfs, "encryption: {configMapName: {name: kms}}", "spec.encryption"},
		{cephfs, "nodePlugin: {topology: {domainLabels: [zone]}}", "spec.nodePlugin.topology"},
		{rbd, "enableMetadata: false", "spec.enableMetadata"},
		{rbd, "controllerPlugin: {privileged: true}", "spec.controllerPlugin.privileged"},
		{rbd, "controllerPlugin: {resources: {omapGenerator: " + some + "}}",
			"spec.controllerPlugin.resources.omapGenerator"},
		{rbd, "snapshotPolicy: none, controllerPlugin: {resources: {snapshotter: " + some + "}}",
			"resources.snapshotter"},
		{rbd, "nodePlugin: {resources: {liveness: " + some + "}}", "spec.nodePlugin.resources.liveness"},
		{rbd, "nodePlugin: {labels: {app: mine}}", "spec.nodePlugin.labels[app]"},
		{rbd, "nodePlugin: {volumes: [{volume: {name: '', emptyDir: {}}}]}", "spec.nodePlugin.volumes"},
		{rbd, "nodePlugin: {enableSeLinuxHostMount: true, EnableSeLinuxHostMount: false}", "EnableSeLinuxHostMount"},
		{rbd, extraArgs("csi-cephfsplugin: [--a]"), "spec.controllerPlugin.containerExtraArgs[csi-cephfsplugin]"},
		{rbd, extraArgs("driver-registrar: [--a]"), "spec.controllerPlugin.containerExtraArgs[driver-registrar]"},
		{rbd, "nodePlugin: {updateStrategy: {type: OnDelete, rollingUpdate: {}}}", "updateStrategy.rollingUpdate"},
		{rbd, "controllerPlugin: {deploymentStrategy: {type: Recreate, rollingUpdate: {}}}", "Strategy.rollingUpdate"},
	} {
		r := newWorld(t, configMap(storage, "kms", "config.json: '{}'")).render(driver(c.name, c.spec))
		require.Len(t, r.Warnings, 1, c.spec)
		assert.Contains(t, r.warnings(), c.field+" has no effect")
	}

	annotated := withMeta(driver(rbd, ""), "annotations: {addons.csi.ceph.io/volume-condition: 'true'}")
	assert.Contains(t, newWorld(t).render(annotated).warnings(), "volume-condition has no effect")
	secret := source("ClientProfile", "a", "cephFs: {cephCsiSecrets: {nodePublishSecret: {name: s}}}")
	assert.Contains(t, newWorld(t).render(secret).warnings(),
		"spec.cephFs.cephCsiSecrets.nodePublishSecret has no effect")
}

func TestDefaultsForOtherDriversAreNoMistake(t *testing.T) {
	w := newWorld(t, defaults("cephFsClientType: kernel, generateOMapInfo: true, "+extraArgs("csi-rbdplugin: [--a]")))
	assert.Empty(t, w.render(driver(nfs, "")).warnings())
}

func TestPodsThatWouldNotStartReplaceNoneThatRun(t *testing.T) {
	const controller, node = "Deployment " + rbd + "-ctrlplugin", "DaemonSet " + rbd + "-nodeplugin"
	sound := renderDriver(t, rbd, "")
	running := newWorld(t, toJSON(t, sound.deployment(rbd)), toJSON(t, sound.daemonSet(rbd+"-nodeplugin")))
	for _, c := range []struct{ spec, cause, kept string }{
		{election("15", "11", "10"), "renewDeadline (11) > 1.2 × retryPeriod (10)", controller},
		{election("15", "12", "10"), "spec.leaderElection", controller},
		{election("15", "15", "2"), "spec.leaderElection", controller},
		{extraArgs("csi-resizer: [--leader-election-retry-period, 100s]"), "retryPeriod (100)", controller},
		{extraArgs("csi-resizer: [--timeout=30]"), "--timeout needs a duration", controller},
		{extraArgs("csi-resizer: [--http-endpoint=8080]"), "--http-endpoint needs an address", controller},
		{extraArgs("csi-resizer: ['--http-endpoint=:1', '--metrics-address=:2']"), "set only one", controller},
		{extraArgs("csi-resizer: ['--http-endpoint=:80'], csi-attacher: ['-http-endpoint', ':80']"),
			"port 80", controller},
		{"deployCsiAddons: true, liveness: {metricsPort: 9070}", "both listen on port 9070", controller},
		{"controllerPlugin: {imagePullPolicy: always}", "spec.controllerPlugin.imagePullPolicy", controller},
		{"controllerPlugin: {volumes: [{mount: {name: socket-dir, mountPath: /sock}}]}",
			"no mount for its socket", controller},
		{"nodePlugin: {resources: {plugin: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}}}",
			"above its limit", node},
		{"nodePlugin: {kubeletDirPath: var/lib/kubelet}", "spec.nodePlugin.kubeletDirPath", node},
		{"nodePlugin: {labels: {team: 'a b'}}", "spec.nodePlugin.labels", node},
		{"nodePlugin: {topology: {domainLabels: [zone, zone]}}", "domainLabels", node},
	} {
		fresh := renderDriver(t, rbd, c.spec)
		require.Len(t, fresh.Warnings, 1, c.spec)
		assert.Contains(t, fresh.warnings(), c.cause)

		r := running.render(driver(rbd, c.spec))
		assert.Equal(t, []string{c.kept}, r.Kept(), c.spec)
		require.Len(t, r.Problems, 1, c.spec)
		assert.Contains(t, r.Problems[0].Message, c.cause)
	}
	assert.Empty(t, renderDriver(t, rbd, election("15", "13", "10")).warnings())
}

func TestWhatPodsWouldWaitForIsNamed(t *testing.T) {
	const encrypted = "encryption: {configMapName: {name: kms}}"
	for _, c := range []struct{ spec, existing, cause string }{
		{encrypted, configMap(storage, "other", ""), "until ConfigMap storage/kms exists"},
		{encrypted, configMap(storage, "kms", "config: x"), "has the key config.json"},
		{"controllerPlugin: {replicas: 2}", "{apiVersion: v1, kind: Node, metadata: {name: a}}", "the cluster has 1"},
		{"liveness: {metricsPort: 9500}", driver(cephfs, "liveness: {metricsPort: 9500}"),
			"Driver " + cephfs + " has port 9500"},
	} {
		r := newWorld(t, c.existing).render(driver(rbd, c.spec))
		assert.Contains(t, r.warnings(), c.cause)
		assert.Empty(t, r.Kept())
	}
}

func TestANodePluginMaySurge(t *testing.T) {
	r := renderDriver(t, rbd, "nodePlugin: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}")
	assert.JSONEq(t, `{"maxSurge": 1, "maxUnavailable": 0}`,
		toJSON(t, r.daemonSet(rbd+"-nodeplugin").Spec.UpdateStrategy.RollingUpdate))
}

func TestThePolicyAdmitsThePortsThatPodsOpen(t *testing.T) {
	ports := func(r result) []string {
		policy := decoded[networkingv1.NetworkPolicy](r, "NetworkPolicy", rbd+"-ctrlplugin")
		return each(policy.Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) string {
			assert.Empty(t, rule.From)
			return rule.Ports[0].Port.String()
		})
	}
	spec := extraArgs(`csi-provisioner: ["--http-endpoint=$(POD_IP):8090"], csi-resizer: [-http-endpoint, ":8081"],
		csi-attacher: ["--metrics-address=[::]:8082"], csi-snapshotter: ["--http-endpoint=127.0.0.1:8083"]`)
	fresh := renderDriver(t, rbd, spec)
	assert.Equal(t, []string{"8081", "8082", "8090"}, ports(fresh))
	assert.Empty(t, fresh.warnings())

	w := newWorld(t, toJSON(t, fresh.deployment(rbd)))
	assert.Contains(t, w.render(driver(rbd, spec)).warnings(),
		"is new to pods that run already, and admits only port 8081, port 8082")
	w.put(string(fresh.Find("NetworkPolicy", rbd+"-ctrlplugin").Object))
	edited := w.render(driver(rbd, ""))
	assert.Equal(t, ports(fresh), ports(edited), "the old pods listen until they have rolled")
	assert.Empty(t, edited.warnings())
}

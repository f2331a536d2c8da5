package driver_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/orlop-storage/orlop/core/provider"
)

// everything turns on every feature that adds a container, argument or volume.
const everything = `deployCsiAddons: true, generateOMapInfo: true, clusterName: north, cephFsClientType: kernel,
	snapshotPolicy: volumeGroupSnapshot, liveness: {metricsPort: 9500}, encryption: {configMapName: {name: vault}},
	log: {verbosity: 2, rotation: {periodicity: weekly}},
	kernelMountOptions: {b: "1", a: ""}, fuseMountOptions: {c: "2"},
	nodePlugin: {enableSeLinuxHostMount: true, topology: {domainLabels: [rack, row]}},
	controllerPlugin: {volumes: [{volume: {name: tls-key, secret: {secretName: tls}}}]}`

func TestMinimalDriver(t *testing.T) {
	r := renderDriver(t, rbd, "")
	assert.ElementsMatch(t, []string{
		"CSIDriver " + rbd, "ConfigMap ceph-csi-config", "Deployment " + rbd + "-ctrlplugin",
		"DaemonSet " + rbd + "-nodeplugin", "NetworkPolicy " + rbd + "-ctrlplugin",
	}, r.Present())
	assert.ElementsMatch(t, []string{
		"DaemonSet " + rbd + "-nodeplugin-csi-addons", "NetworkPolicy " + rbd + "-nodeplugin-csi-addons",
		"ConfigMap " + rbd + "-logrotate-config", "Service rbd-csi-ceph-com-liveness",
	}, r.Absent())
	assert.Empty(t, r.Warnings)
	assert.Empty(t, r.Problems)
	assert.False(t, r.Find("Service", "rbd-csi-ceph-com-liveness").Adopt, "someone else's Service must not be deleted")
	assert.Empty(t, decoded[corev1.ConfigMap](r, "ConfigMap", "ceph-csi-config").Data)

	deployment := r.deployment(rbd)
	assert.Equal(t, map[string]string{"app": rbd + "-ctrlplugin"}, deployment.Spec.Selector.MatchLabels)
	assert.Equal(t, appsv1.RecreateDeploymentStrategyType, deployment.Spec.Strategy.Type)
	assert.Equal(t, "rbd-ctrlplugin-sa", r.controller(rbd).ServiceAccountName)
	assert.Equal(t, 1, strings.Count(toJSON(t, r.controller(rbd).container("csi-provisioner").Args),
		"--default-fstype"))
}

func TestContainersByType(t *testing.T) {
	const sidecars = " csi-provisioner csi-resizer csi-attacher csi-snapshotter "
	for name, want := range map[string]string{
		rbd: "csi-rbdplugin" + sidecars +
			"csi-addons csi-omap-generator liveness-prometheus log-rotator csi-snapshot-metadata",
		cephfs: "csi-cephfsplugin" + sidecars + "csi-addons csi-omap-generator liveness-prometheus log-rotator",
		nfs:    "csi-nfsplugin" + sidecars + "liveness-prometheus log-rotator",
		nvmeof: "csi-nvmeofplugin" + sidecars + "csi-addons liveness-prometheus log-rotator",
	} {
		t.Run(name, func(t *testing.T) {
			r := renderDriver(t, name, everything)
			assert.Empty(t, r.Problems)
			assert.Equal(t, strings.Fields(want), r.controller(name).containerNames())
			assert.Equal(t, []string{
				"driver-registrar", "liveness-prometheus", "log-rotator",
			}, r.node(name).containerNames()[1:])
			assert.Equal(t, name == rbd || name == nvmeof, r.node(name).HostPID)
			assert.Equal(t, name == nfs, len(r.Absent()) > 0, "only nfs has no addons DaemonSet")
			assert.Contains(t, r.controller(name).container("csi-snapshotter").Args,
				"--feature-gates=CSIVolumeGroupSnapshot=true")
			assert.Equal(t, name == rbd, strings.Contains(toJSON(t, r.controller(name).Containers), "Topology=true"))
		})
	}
}

// A change of order would restart the pods of every installation.
func TestOrderWithEveryFeature(t *testing.T) {
	const (
		addons = " --csi-addons-endpoint=unix:///csi/csi-addons.sock "
		toFile = " --logtostderr=false --alsologtostderr=true --log_file=csi-logs/"
		kms    = "/etc/ceph-csi-encryption-kms-config/"
	)
	r := renderDriver(t, cephfs, everything)
	assert.Equal(t,
		strings.Fields("--clustername=north --forcecephkernelclient=true"+addons+toFile+"csi-cephfsplugin.log"),
		r.controller(cephfs).plugin().Args[8:])
	assert.Equal(t, strings.Fields("--forcecephkernelclient=true"+addons+
		"--kernelmountoptions=a,b=1 --fusemountoptions=c=2"+toFile+"csi-cephfsplugin.log"),
		r.node(cephfs).plugin().Args[8:])
	assert.Equal(t, []string{
		"/etc/selinux", kms, "/csi/mountinfo", "/csi-logs",
	}, last(mountPaths(r.node(cephfs).plugin()), 4))
	assert.Equal(t, strings.Fields("ceph-csi-mountinfo etc-selinux ceph-csi-kms-config logs-dir log-rotate-dir"),
		last(r.node(cephfs).volumeNames(), 5))

	r = renderDriver(t, rbd, everything)
	assert.Equal(t, strings.Fields(addons+
		"--stagingpath=/var/lib/kubelet/plugins/kubernetes.io/csi/ --domainlabels=rack,row"+toFile+"csi-rbdplugin.log"),
		r.node(rbd).plugin().Args[8:])
	assert.Equal(t, []string{kms, "/run/secrets/tokens", "/csi-logs"}, last(mountPaths(r.controller(rbd).plugin()), 3))
	assert.Equal(t, strings.Fields("ceph-csi-kms-config logs-dir log-rotate-dir tls-key"),
		last(r.controller(rbd).volumeNames(), 4))
	assert.Equal(t, []string{"/tmp/certificates", "/csi"},
		mountPaths(r.controller(rbd).container("csi-snapshot-metadata")))
}

func TestSnapshotters(t *testing.T) {
	w := newWorld(t, configMap(storage, "images", "ex-snapshotter: mirror.test/extra:2"))
	extra := w.render(driver(cephfs, "imageSet: {name: images}")).controller(cephfs).container("ex-csi-snapshotter")
	assert.Equal(t, "mirror.test/extra:2", extra.Image)
	assert.Contains(t, extra.Args, "--feature-gates=CSIVolumeGroupSnapshot=true")
	assert.NotContains(t, w.render(driver(rbd, "imageSet: {name: images}")).controller(rbd).containerNames(),
		"ex-csi-snapshotter")
	assert.Len(t,
		w.render(driver(cephfs, "imageSet: {name: images}, snapshotPolicy: none")).controller(cephfs).Containers, 4)
}

func TestLivenessIsReachableWithoutAddons(t *testing.T) {
	r := renderDriver(t, nfs, "liveness: {metricsPort: 9500}")
	assert.Contains(t, r.node(nfs).container("liveness-prometheus").Args, "--metricsport=9500")

	service := decoded[corev1.Service](r, "Service", "nfs-csi-ceph-com-liveness")
	assert.Equal(t, map[string]string{"contains": nfs + "-nodeplugin-metrics"}, service.Spec.Selector)
	assert.Subset(t, r.daemonSet(nfs+"-nodeplugin").Spec.Template.Labels, service.Spec.Selector)
	assert.Equal(t, 9500, service.Spec.Ports[0].TargetPort.IntValue())
	policy := decoded[networkingv1.NetworkPolicy](r, "NetworkPolicy", nfs+"-ctrlplugin")
	assert.JSONEq(t, `[{"ports": [{"port": 9500, "protocol": "TCP"}]}]`, toJSON(t, policy.Spec.Ingress))
}

func TestAddonsDaemonSet(t *testing.T) {
	spec := `deployCsiAddons: true, nodePlugin: {kubeletDirPath: /k, priorityClassName: high,
		labels: {app: mine, tier: a}, affinity: {nodeAffinity: {}}, volumes: [{volume: {name: extra, emptyDir: {}}}],
		containerExtraArgs: {csi-addons: [--last]}}`
	annotated := func(value string) string {
		return withMeta(driver(rbd, spec), "annotations: {addons.csi.ceph.io/volume-condition: '"+value+"'}")
	}
	r := newWorld(t).render(annotated("T"))
	addons := r.nodeAddons(rbd)
	assert.False(t, addons.HostNetwork)
	assert.Equal(t, "high", addons.PriorityClassName)
	assert.NotNil(t, addons.Affinity)
	assert.NotNil(t, r.node(rbd).Affinity)
	assert.Equal(t, map[string]string{
		"app": rbd + "-nodeplugin-csi-addons", "tier": "a",
	}, r.daemonSet(rbd+"-nodeplugin-csi-addons").Spec.Template.Labels)
	assert.Equal(t, []string{"plugin-dir", "plugin-mount-dir", "pods-mount-dir"}, addons.volumeNames())
	assert.Equal(t, []string{"/csi", "/k/plugins", "/k/pods"}, mountPaths(addons.Containers[0]))
	assert.Equal(t, []string{"--enable-volume-condition=true", "--last"}, last(addons.Containers[0].Args, 2))

	assert.Len(t, newWorld(t).render(annotated("0")).nodeAddons(rbd).Volumes, 1)
	_, err := newWorld(t).try(annotated("yes"))
	assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
	assert.ErrorContains(t, err, "volume-condition")
}

func TestUserVolumes(t *testing.T) {
	node := renderDriver(t, rbd, `nodePlugin: {volumes: [
		{volume: {name: host-sys, hostPath: {path: /other}}, mount: {name: "", mountPath: ""}},
		{mount: {name: host-dev, mountPath: /dev, readOnly: true}},
		{mount: {name: host-dev, mountPath: /host/dev}},
		{volume: {name: certs, emptyDir: {}}, mount: {name: certs, mountPath: /a}},
		{volume: {name: ""}, mount: {name: certs, mountPath: /b}},
		{mount: {name: certs, mountPath: /b, readOnly: true}}]}`).node(rbd)
	assert.Equal(t, "/other", node.Volumes[1].HostPath.Path)
	assert.Equal(t, []string{"oidc-token", "certs"}, last(node.volumeNames(), 2))
	assert.Equal(t, corev1.VolumeMount{
		Name: "host-dev", MountPath: "/dev", ReadOnly: true,
	}, node.plugin().VolumeMounts[0])
	assert.Equal(t, []string{"/run/secrets/tokens", "/host/dev", "/a", "/b"}, last(mountPaths(node.plugin()), 4))
	assert.Len(t, node.container("driver-registrar").VolumeMounts, 2)
}

func TestBadMountStopsOnlyItsWorkload(t *testing.T) {
	for volumes, cause := range map[string]string{
		"{mount: {name: typo, mountPath: /x}}":                                       `"typo", which is no volume`,
		"{volume: {name: mine, emptyDir: {}}, mount: {name: mine, mountPath: /sys}}": `both "host-sys" and "mine"`,
	} {
		r := renderDriver(t, rbd, "controllerPlugin: {volumes: ["+volumes+"]}")
		assert.Equal(t, []string{"Deployment " + rbd + "-ctrlplugin"}, r.Kept())
		assert.Contains(t, r.Present(), "DaemonSet "+rbd+"-nodeplugin")
		require.Len(t, r.Problems, 1)
		assert.Contains(t, r.Problems[0].Message, "spec.controllerPlugin.volumes")
		assert.Contains(t, r.Problems[0].Message, cause)
	}
}

func TestReplicasFollowTheNodeCount(t *testing.T) {
	w := newWorld(t)
	replicas := func(spec string) int32 { return *w.render(driver(rbd, spec)).deployment(rbd).Spec.Replicas }
	assert.EqualValues(t, 2, replicas(""))
	w.put("{apiVersion: v1, kind: Node, metadata: {name: a}}")
	assert.EqualValues(t, 1, replicas(""))
	assert.EqualValues(t, 4, replicas("controllerPlugin: {replicas: 4}"))
	w.put("{apiVersion: v1, kind: Node, metadata: {name: b}}")
	assert.EqualValues(t, 2, replicas(""))
}

func TestRollingUpdateCanFinish(t *testing.T) {
	for given, want := range map[string]string{
		"":                                     `{"maxSurge": 0, "maxUnavailable": 1}`,
		"type: RollingUpdate":                  `{"maxSurge": 0, "maxUnavailable": 1}`,
		"rollingUpdate: {maxUnavailable: 0%}":  `{"maxSurge": 0, "maxUnavailable": 1}`,
		"rollingUpdate: {maxUnavailable: 50%}": `{"maxSurge": 0, "maxUnavailable": "50%"}`,
		"rollingUpdate: {maxSurge: 1}":         `{"maxSurge": 1, "maxUnavailable": "25%"}`,
	} {
		r := renderDriver(t, rbd, "controllerPlugin: {deploymentStrategy: {"+given+"}}")
		assert.JSONEq(t, want, toJSON(t, r.deployment(rbd).Spec.Strategy.RollingUpdate), given)
		assert.Equal(t, strings.Contains(given, "maxSurge"), len(r.Warnings) == 1, given)
	}
}

func TestNamesThatCannotWork(t *testing.T) {
	const liveness, addons = "liveness: {metricsPort: 9500}", "deployCsiAddons: true"
	ofLength := func(n int, base string) string { return strings.Repeat("x", n-len(base)-1) + "." + base }
	for _, c := range []struct {
		base, spec string
		limit      int
	}{{rbd, "", 52}, {rbd, liveness, 44}, {rbd, addons, 41}, {nfs, addons, 52}} {
		renderDriver(t, ofLength(c.limit, c.base), c.spec)
		r, err := newWorld(t).try(driver(ofLength(c.limit+1, c.base), c.spec))
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
		assert.ErrorContains(t, err, "metadata.name: is too long")
		assert.Empty(t, r.Objects)
	}
	renderDriver(t, "7."+rbd, "")
	_, err := newWorld(t, defaults(liveness)).try(driver("7."+rbd, ""))
	assert.ErrorContains(t, err, "must begin with a letter")
	_, err = newWorld(t).try(driver("xrbd.csi.ceph.com", ""))
	assert.ErrorContains(t, err, "(rbd|cephfs|nfs|nvmeof)")
}

func TestCSIDriverOwnership(t *testing.T) {
	withAnnotations := func(annotations string) world {
		return newWorld(t, "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: "+rbd+
			", annotations: {"+annotations+"}}}")
	}
	const handOver = `csi.ceph.io/ownerref='{"Namespace":"storage","Name":"` + rbd + `"}'`
	for annotations, holder := range map[string]string{
		"":                                "another installation",
		"csi.ceph.io/ownerref: nonsense":  "another installation",
		"meta.helm.sh/release-name: ceph": "Helm release ceph",
		`csi.ceph.io/ownerref: '{"Namespace":"other","Name":"` + rbd +
			`"}', orlop.dev/owned-by: Driver.csi.ceph.io/storage/` + rbd: "Driver other/" + rbd,
	} {
		w := withAnnotations(annotations)
		_, err := w.try(driver(rbd, ""))
		assert.Equal(t, provider.CodeConflict, provider.CodeOf(err))
		assert.ErrorContains(t, err, holder)
		assert.ErrorContains(t, err, handOver)
		assert.Equal(t, []string{"CSIDriver " + rbd}, w.renderDeletion(driver(rbd, "")).Kept())
	}
	for _, annotations := range []string{
		`csi.ceph.io/ownerref: '{"namespace": "storage", "NAME": "` + rbd + `"}'`,
		"orlop.dev/owned-by: Driver.csi.ceph.io/storage/" + rbd,
	} {
		w := withAnnotations(annotations)
		r := w.render(driver(rbd, "attachRequired: false, fsGroupPolicy: None"))
		assert.True(t, r.Find("CSIDriver", rbd).Adopt)
		assert.JSONEq(t,
			`{"attachRequired": false, "fsGroupPolicy": "None", "podInfoOnMount": true, "seLinuxMount": true}`,
			toJSON(t, decoded[storagev1.CSIDriver](r, "CSIDriver", rbd).Spec))
		assert.Empty(t, w.renderDeletion(driver(rbd, "imageSet: {name: gone}")).Kept())
	}
}

func TestExtraArgs(t *testing.T) {
	r := renderDriver(t, rbd, `log: {rotation: {periodicity: daily}},
		controllerPlugin: {containerExtraArgs: {csi-resizer: [--timeout=1s, "", --b],
		log-rotator: [x], csi-resiser: [z]}}`)
	assert.Equal(t, []string{"--timeout=1s", "--b"}, last(r.controller(rbd).container("csi-resizer").Args, 2))
	assert.Empty(t, r.controller(rbd).container("log-rotator").Args)
	require.Len(t, r.Warnings, 2)
	assert.Contains(t, r.Warnings[0].Message, "csi-resiser")
}

func TestRiskySettingsAreNamed(t *testing.T) {
	for spec, field := range map[string]string{
		"leaderElection: {leaseDuration: 30}":                                  "spec.leaderElection",
		"log: {rotation: {maxLogSize: 100m}}":                                  "spec.log.rotation.maxLogSize",
		"liveness: {metricsPort: 9500}, controllerPlugin: {hostNetwork: true}": "spec.liveness",
	} {
		r := renderDriver(t, rbd, spec)
		require.Len(t, r.Warnings, 1, spec)
		assert.Contains(t, r.Warnings[0].Message, field)
	}
}

func TestRenderIsRepeatable(t *testing.T) {
	w := newWorld(t)
	source := driver(cephfs, "kernelMountOptions: {e: '5', d: '4', c: '3', b: '2', a: ''}")
	first := w.render(source)
	assert.Contains(t, first.node(cephfs).plugin().Args, "--kernelmountoptions=a,b=2,c=3,d=4,e=5")
	for range 20 {
		w.render(driver(rbd, everything))
		require.Equal(t, first.RenderResponse, w.render(source).RenderResponse)
	}
}

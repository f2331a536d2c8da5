package driver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestDefaultsFillAPartialPluginBlock(t *testing.T) {
	r := newWorld(t,
		defaults(`nodePlugin: {topology: {domainLabels: [rack]},
		resources: {plugin: {limits: {cpu: 1}}, registrar: {limits: {cpu: 2}}}},
		controllerPlugin: {hostNetwork: true, deploymentStrategy: {type: RollingUpdate}}`)).
		render(driver(rbd, "nodePlugin: {resources: {plugin: {}}}, controllerPlugin: {replicas: 3}"))
	assert.Contains(t, r.node(rbd).plugin().Args, "--domainlabels=rack")
	assert.Empty(t, r.node(rbd).plugin().Resources)
	assert.NotEmpty(t, r.node(rbd).container("driver-registrar").Resources)
	assert.Equal(t, appsv1.RollingUpdateDeploymentStrategyType, r.deployment(rbd).Spec.Strategy.Type)
	assert.True(t, r.controller(rbd).HostNetwork)
	assert.Equal(t, corev1.DNSClusterFirstWithHostNet, r.controller(rbd).DNSPolicy)
	assert.Contains(t, r.Absent(), "NetworkPolicy "+rbd+"-ctrlplugin")
}

func TestEmptyValuesBeatDefaults(t *testing.T) {
	w := newWorld(t, defaults(
		`clusterName: north, enableFencing: true, grpcTimeout: 33, cephFsClientType: kernel, fuseMountOptions: {a: b},
		log: {verbosity: 4, rotation: {periodicity: daily}},
		nodePlugin: {tolerations: [{operator: Exists}], serviceAccountName: other}`))
	r := w.render(driver(cephfs,
		`clusterName: "", enableFencing: false, grpcTimeout: 0, cephFsClientType: autodetect, fuseMountOptions: {},
		log: {}, nodePlugin: {tolerations: [], serviceAccountName: ""}`))
	plain := renderDriver(t, cephfs, "grpcTimeout: 33")
	assert.Equal(t, plain.Objects, r.Objects)
	assert.NotEqual(t, plain.Objects, w.render(driver(cephfs, "")).Objects)
}

func TestLeaderElectionFallsBackByField(t *testing.T) {
	r := newWorld(t, defaults("leaderElection: {leaseDuration: 100, renewDeadline: 70}")).
		render(driver(rbd, "leaderElection: {leaseDuration: 300}"))
	assert.Subset(t, r.controller(rbd).container("csi-attacher").Args, []string{
		"--leader-election-lease-duration=300s", "--leader-election-renew-deadline=70s",
		"--leader-election-retry-period=26s",
	})
}

func TestPullSecrets(t *testing.T) {
	r := newWorld(t, defaults(
		"nodePlugin: {imagePullSecrets: [{name: site}]}, controllerPlugin: {imagePullSecrets: [{name: site}]}")).
		render(driver(rbd,
			"deployCsiAddons: true, controllerPlugin: {imagePullSecrets: [{name: own}, {name: own}, {}]}"))
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "own"}}, r.controller(rbd).ImagePullSecrets)
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "site"}}, r.node(rbd).ImagePullSecrets)
	assert.Equal(t, r.node(rbd).ImagePullSecrets, r.nodeAddons(rbd).ImagePullSecrets)
}

func TestFirstSpellingOfTheSELinuxField(t *testing.T) {
	assert.Contains(t,
		renderDriver(t, rbd, "nodePlugin: {EnableSeLinuxHostMount: true}").node(rbd).volumeNames(), "etc-selinux")
}

func TestImagesAreLayered(t *testing.T) {
	w := newWorld(t, defaults("imageSet: {name: images}"),
		configMap(admin, "images", "plugin: site/plugin, resizer: site/resizer, attacher: site/attacher"),
		configMap(storage, "images", `plugin: "own/plugin\n", attacher: "", provisoner: typo`))
	r := w.render(driver(rbd, "imageSet: {name: images}"))
	assert.Equal(t,
		[]string{"own/plugin", "registry.k8s.io/sig-storage/csi-provisioner:v6.2.0", "site/resizer", "site/attacher"},
		each(r.controller(rbd).Containers[:4], func(c corev1.Container) string { return c.Image }))
	require.Len(t, r.Warnings, 1)
	assert.Contains(t, r.Warnings[0].Message, "provisoner")
	assert.Equal(t, "site/plugin", w.render(driver(rbd, "")).node(rbd).plugin().Image)

	_, err := w.try(driver(rbd, "imageSet: {name: gone}"))
	assert.Equal(t, provider.CodeNotFound, provider.CodeOf(err))
	assert.ErrorContains(t, err, "ConfigMap storage/gone")
}

func TestUnreadableDefaultsAreNotEmpty(t *testing.T) {
	_, err := newWorld(t, defaults("grpcTimeout: soon")).try(driver(rbd, ""))
	assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
	assert.ErrorContains(t, err, "OperatorConfig admin/ceph-csi-operator-config")
}

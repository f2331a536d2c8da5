package driver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	cephcsi    = "plugin: quay.io/cephcsi/cephcsi:"
	sigStorage = "registry.k8s.io/sig-storage/"
	withTLSKey = "controllerPlugin: {volumes: [{volume: {name: tls-key, secret: {secretName: tls}}}]}"
)

func tryWithImages(t *testing.T, name, images, spec string) (result, error) {
	w := newWorld(t, configMap(storage, "images", images))
	return w.try(driver(name, "imageSet: {name: images}, "+spec))
}

func withImages(t *testing.T, name, images, spec string) result {
	t.Helper()
	r, err := tryWithImages(t, name, images, spec)
	require.NoError(t, err)
	return r
}

// argsWith returns "container argument" for each argument of any pod that holds part.
func (r result) argsWith(driver, part string) []string {
	containers := slices.Concat(r.controller(driver).Containers, r.node(driver).Containers)
	if slices.Contains(r.Present(), "DaemonSet "+driver+"-nodeplugin-csi-addons") {
		containers = append(containers, r.nodeAddons(driver).Containers...)
	}
	var found []string
	for _, container := range containers {
		for _, arg := range container.Args {
			if strings.Contains(arg, part) {
				found = append(found, container.Name+" "+arg)
			}
		}
	}
	return slices.Compact(found)
}

func (r result) warnings() string {
	return strings.Join(each(r.Warnings, func(n provider.Notice) string { return n.Reason + ": " + n.Message }), "\n")
}

func TestFlagsFollowTheImage(t *testing.T) {
	const (
		groups      = "snapshotPolicy: volumeGroupSnapshot"
		snapshotter = "snapshotter: " + sigStorage + "csi-snapshotter:"
		resizer     = "resizer: " + sigStorage + "csi-resizer:"
		metadata    = "snapshot-metadata: " + sigStorage + "csi-snapshot-metadata:"
		addons      = "addons: quay.io/csiaddons/k8s-sidecar:"
		addonLogs   = "deployCsiAddons: true, log: {rotation: {periodicity: daily}}"
		groupFlag   = "csi-snapshotter --enable-volume-group-snapshots=true"
		groupGate   = "csi-snapshotter --feature-gates=CSIVolumeGroupSnapshot=true"
		noFencing   = "csi-rbdplugin --enable-fencing=false"
	)
	for _, c := range []struct{ images, spec, part, want string }{
		{cephcsi + "v3.12.2", "", "fencing", ""},
		{cephcsi + "v3.14.2", "enableFencing: true", "fencing", ""},
		{cephcsi + "v3.15.0", "", "fencing", noFencing},
		{cephcsi + "v3.14-canary", "", "fencing", ""},
		{cephcsi + "v3.12.2@sha256:ab12", "", "fencing", ""},
		{cephcsi + "v4.0.0", "", "fencing", noFencing},
		{"plugin: mirror.test:5000/renamed:3.12.2-amd64", "", "fencing", ""},
		{cephcsi + "v3.12.2", "", "setmetadata", ""},
		{cephcsi + "v3.12.2", "enableMetadata: false", "setmetadata", ""},
		{cephcsi + "v3.12.2", "enableMetadata: true, generateOMapInfo: true", "setmetadata",
			"csi-rbdplugin --setmetadata=true, csi-omap-generator --setmetadata=true"},
		{cephcsi + "v3.15.0", "enableMetadata: true", "setmetadata", ""},
		{cephcsi + "v3.16.2", "enableMetadata: false", "setmetadata", "csi-rbdplugin --setmetadata=false"},
		{cephcsi + "v3.17.0", "enableMetadata: false", "setmetadata", ""},
		{cephcsi + "v3.14.0", withTLSKey, "tls-cert", ""},
		{snapshotter + "v8.0.1", groups, "roup", groupFlag},
		{snapshotter + "v8.1.0", groups, "roup", groupFlag},
		{snapshotter + "v8.2.0", groups, "roup", groupGate},
		{"snapshotter: vendor.test/ose-csi-external-snapshotter:v4.1", groups, "roup", groupGate},
		{"snapshotter: vendor.test/ose-csi-external-snapshotter:v4.18", groups, "roup", groupGate},
		{resizer + "v2.2.0", "", "Recover", "csi-resizer --feature-gates=RecoverVolumeExpansionFailure=true"},
		{resizer + "v2.3.0", "", "Recover", ""},
		{metadata + "v0.1.0", withTLSKey, "audience", ""},
		{metadata + "v0.2.0", withTLSKey, "audience", "csi-snapshot-metadata --audience=" + rbd},
		{addons + "v0.14.0", addonLogs, "--alsolog", "csi-rbdplugin --alsologtostderr=true"},
		{addons + "v0.10.0", addonLogs, "--alsolog",
			"csi-rbdplugin --alsologtostderr=true, csi-addons --alsologtostderr=true, " +
				"csi-rbdplugin --alsologtostderr=true, csi-addons --alsologtostderr=true"},
	} {
		r := withImages(t, rbd, c.images, c.spec)
		assert.Equal(t, c.want, strings.Join(r.argsWith(rbd, c.part), ", "), "%s with %s", c.images, c.spec)
	}

	r := withImages(t, cephfs, "ex-"+snapshotter+"v8.0.1", "")
	assert.Equal(t, []string{"ex-" + groupFlag}, r.argsWith(cephfs, "roup"))
}

func TestWhatAnImageLacksIsLeftOutAndNamed(t *testing.T) {
	assert.Contains(t, withImages(t, rbd, cephcsi+"v3.12.2", "enableFencing: true").warnings(),
		"spec.enableFencing has no effect")
	assert.Contains(t, withImages(t, rbd, cephcsi+"v3.12.2", withTLSKey).warnings(), "tls-key")
	assert.Empty(t, withImages(t, rbd, cephcsi+"v3.12.2", "enableMetadata: true, enableFencing: false").warnings())

	r := withImages(t, nvmeof, cephcsi+"v3.16.1", "")
	assert.NotContains(t, r.controller(nvmeof).containerNames(), "csi-snapshotter")
	assert.Contains(t, r.warnings(), "spec.snapshotPolicy has no effect")

	r = newWorld(t, configMap(storage, "images", "addons: quay.io/csiaddons/k8s-sidecar:v0.12.0")).render(withMeta(
		driver(rbd, "imageSet: {name: images}, deployCsiAddons: true"),
		"annotations: {addons.csi.ceph.io/volume-condition: 'true'}"))
	assert.Empty(t, r.argsWith(rbd, "volume-condition"))
	assert.Contains(t, r.warnings(), "it needs v0.13 or later")
}

func TestAnImageThatCannotStartIsRefused(t *testing.T) {
	for _, c := range []struct{ name, images, spec, cause string }{
		{rbd, cephcsi + "v3.6.2", "", "use v3.8 or later"},
		{nvmeof, cephcsi + "v3.15.0", "", "use v3.16 or later"},
		{rbd, "provisioner: " + sigStorage + "csi-provisioner:v3.1.0", "", "use v3.2"},
		{rbd, "attacher: " + sigStorage + "csi-attacher:v3.4.0", "", "use v3.5"},
		{rbd, "resizer: mirror.test/mirrored-csi-resizer:v1.3.0", "", "use v1.4"},
		{rbd, "snapshotter: " + sigStorage + "csi-snapshotter:v6.2.0",
			"snapshotPolicy: volumeGroupSnapshot", "use v7.0"},
		{rbd, "addons: quay.io/csiaddons/k8s-sidecar:v0.7.0", "deployCsiAddons: true", "use v0.8"},
		{rbd, "plugin: 'quay.io/cephcsi/cephcsi: v3.17.0'", "", "is not the name of an image"},
		{rbd, "plugin: https://quay.io/cephcsi/cephcsi", "", "is not the name of an image"},
	} {
		_, err := tryWithImages(t, c.name, c.images, c.spec)
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err), c.images)
		assert.ErrorContains(t, err, c.cause)
	}
	assert.Empty(t, withImages(t, rbd, "addons: quay.io/csiaddons/k8s-sidecar:v0.7.0", "").warnings(), "no pod runs it")
}

func TestAnImageOfUnknownVersionIsNamed(t *testing.T) {
	for _, image := range []string{"quay.io/cephcsi/cephcsi@sha256:ab12",
		"quay.io/cephcsi/cephcsi:canary", "vendor.test/csi@sha256:ab12"} {
		r := withImages(t, rbd, "plugin: "+image, "")
		assert.Contains(t, r.warnings(), "ImageVersionUnknown: the tag of "+image)
		assert.NotEmpty(t, r.argsWith(rbd, "fencing"))
	}
}

func TestTheMetadataSidecarFindsItsCertificate(t *testing.T) {
	r := renderDriver(t, rbd,
		"controllerPlugin: {volumes: [{volume: {name: tls-key, emptyDir: {}}, "+
			"mount: {name: tls-key, mountPath: /tls/}}]}")
	assert.Equal(t, []string{"csi-snapshot-metadata --tls-cert=/tls/tls.crt"}, r.argsWith(rbd, "tls-cert"))
}

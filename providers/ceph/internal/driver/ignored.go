package driver

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const reasonIgnored = "SettingIgnored"

// ignoredSettings adds a warning for each setting that has no effect.
type ignoredSettings struct{ answer *object.Answer }

func (i ignoredSettings) when(ignored bool, field, why string) {
	if ignored {
		i.answer.Warnf(reasonIgnored, "%s has no effect: %s", field, why)
	}
}

// warnIgnored goes by the Driver's own spec wherever the type decides, since a
// default that is meant for another type of Driver is no mistake.
func (d *driver) warnIgnored(answer *object.Answer) {
	ignore, own := ignoredSettings{answer}, d.own
	const cephFSOnly, needsAddons = "it is for cephfs", "it needs the csi-addons sidecars"
	notCephFS := d.typ != api.CephFS
	ignore.when(notCephFS && own.CephFSClientType != "", "spec.cephFsClientType", cephFSOnly)
	ignore.when(notCephFS && len(own.KernelMountOptions) > 0, "spec.kernelMountOptions", cephFSOnly)
	ignore.when(notCephFS && len(own.FuseMountOptions) > 0, "spec.fuseMountOptions", cephFSOnly)
	ignore.when(on(own.GenerateOMapInfo) && !d.generatesOMap(), "spec.generateOMapInfo", "it is for rbd and cephfs")
	ignore.when(on(own.DeployCSIAddons) && d.typ == api.NFS, "spec.deployCsiAddons", "nfs has no csi-addons sidecars")
	ignore.when(own.Encryption != nil && d.typ == api.NFS, "spec.encryption", "nfs volumes are not encrypted")
	const noMetadata = "cephcsi sets no metadata on nfs volumes"
	ignore.when(ptr.Deref(own.ClusterName, "") != "" && d.typ == api.NFS, "spec.clusterName", noMetadata)
	ignore.when(on(own.EnableMetadata) && d.typ == api.NFS, "spec.enableMetadata", noMetadata)
	ignore.when(own.NodePlugin.Topology != nil && !d.topology(), "spec.nodePlugin.topology", "it is for rbd")
	ignore.when(d.volumeCondition && !d.addonsSidecars(), "annotation "+volumeConditionAnnotation, needsAddons)
	ignore.when(on(own.ControllerPlugin.Privileged) && !d.rotation(),
		"spec.controllerPlugin.privileged", "it needs spec.log.rotation")
	ignore.when(own.NodePlugin.EnableSELinuxHostMount != nil && own.NodePlugin.FormerSELinuxHostMount != nil,
		"spec.nodePlugin.EnableSeLinuxHostMount", "enableSeLinuxHostMount is set too")
	ignore.when(d.config.Log != nil && d.config.Log.Verbosity != 0,
		"spec.log.verbosity of the OperatorConfig", "Orlop's own log follows its flags")

	const notRolling = "the type is not RollingUpdate"
	deployment, daemonSet := *d.spec.ControllerPlugin.DeploymentStrategy, *d.spec.NodePlugin.UpdateStrategy
	ignore.when(deployment.RollingUpdate != nil && deploymentStrategy(deployment).RollingUpdate == nil,
		"spec.controllerPlugin.deploymentStrategy.rollingUpdate", notRolling)
	ignore.when(daemonSet.RollingUpdate != nil && daemonSetStrategy(daemonSet).RollingUpdate == nil,
		"spec.nodePlugin.updateStrategy.rollingUpdate", notRolling)

	d.warnIgnoredByImages(ignore)
	d.warnIgnoredResources(ignore)
	ignore.inPod(controllerBlock, own.ControllerPlugin.PodSettings, d.spec.ControllerPlugin.PodSettings, d.containers)
	ignore.inPod(nodeBlock, own.NodePlugin.PodSettings, d.spec.NodePlugin.PodSettings, d.containers)
	_, labelled := d.spec.NodePlugin.Labels[metricsLabel]
	ignore.when(labelled && d.liveness(), "spec.nodePlugin.labels["+metricsLabel+"]", "the liveness Service needs it")
}

func (d *driver) warnIgnoredByImages(ignore ignoredSettings) {
	needs := func(key, since string) string {
		return "it needs " + since + " or later, and the image is " + d.images[key]
	}
	ignore.when(on(d.spec.EnableFencing) && !d.atLeast(pluginImage, pluginHasFencing),
		"spec.enableFencing", needs(pluginImage, pluginHasFencing))
	ignore.when(d.spec.EnableMetadata != nil && d.typ != api.NFS && d.atLeast(pluginImage, pluginAlwaysSetsMetadata),
		"spec.enableMetadata", "cephcsi always sets metadata from "+pluginAlwaysSetsMetadata+" on")
	ignore.when(d.spec.SnapshotPolicy != api.SnapshotsOff && !d.snapshots(),
		"spec.snapshotPolicy", "on nvmeof "+needs(pluginImage, pluginSnapshotsNVMeoF))
	ignore.when(d.asksForMetadata() && !d.servesMetadata(),
		"the volume "+tlsVolume+" of spec.controllerPlugin.volumes", needs(pluginImage, pluginHasSnapshotDeltas))
	ignore.when(d.volumeCondition && d.addonsSidecars() && !d.reportsVolumeCondition(),
		"annotation "+volumeConditionAnnotation, needs(addonsImage, addonsHasVolumeCondition))
}

func (d *driver) warnIgnoredResources(ignore ignoredSettings) {
	check := func(block, key, container string, given *corev1.ResourceRequirements) {
		set := given != nil && len(given.Requests)+len(given.Limits) > 0
		ignore.when(set && !slices.Contains(d.containers[block], container),
			"spec."+block+".resources."+key, "this Driver has no container "+container)
	}
	checkCommon := func(block string, given api.CommonResources) {
		check(block, "liveness", livenessContainer, given.Liveness)
		check(block, "addons", addonsContainer, given.Addons)
		check(block, "logRotator", rotatorContainer, given.LogRotator)
	}
	controller := d.own.ControllerPlugin.Resources
	check(controllerBlock, "snapshotter", snapshotterContainer, controller.Snapshotter)
	check(controllerBlock, "omapGenerator", omapContainer, controller.OMapGenerator)
	checkCommon(controllerBlock, controller.CommonResources)
	checkCommon(nodeBlock, d.own.NodePlugin.Resources.CommonResources)
}

var eitherPlugin = []string{
	"csi-rbdplugin", "csi-cephfsplugin", "csi-nfsplugin", "csi-nvmeofplugin", livenessContainer, addonsContainer,
}

// takesExtraArgs are, by block, the containers of any Driver that take extra arguments.
var takesExtraArgs = map[string][]string{
	nodeBlock: append(always("driver-registrar"), eitherPlugin...),
	controllerBlock: append(always("csi-provisioner", "csi-resizer", "csi-attacher", snapshotterContainer,
		"ex-csi-snapshotter", omapContainer, "csi-snapshot-metadata"), eitherPlugin...),
}

func (i ignoredSettings) inPod(block string, own, merged api.PodSettings, containers map[string][]string) {
	field := "spec." + block + "."
	for _, name := range slices.Sorted(maps.Keys(merged.ContainerExtraArgs)) {
		missing := len(own.ContainerExtraArgs[name]) > 0 && !slices.Contains(containers[block], name)
		i.when(missing || !slices.Contains(takesExtraArgs[block], name),
			field+"containerExtraArgs["+name+"]", "these pods have no container of that name which takes arguments")
	}
	_, labelled := merged.Labels[appLabel]
	i.when(labelled, field+"labels["+appLabel+"]", "the workload selects its pods by that label")
	i.when(slices.ContainsFunc(merged.Volumes, func(entry api.Volume) bool {
		return entry.Volume.Name == "" && entry.Volume.VolumeSource != (corev1.VolumeSource{}) ||
			entry.Mount.Name == "" && entry.Mount.MountPath != ""
	}), "a volume or mount in "+field+"volumes", "it has no name")
}

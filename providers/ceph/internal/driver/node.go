package driver

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const (
	// metricsLabel marks the pods that the liveness Service selects.
	metricsLabel   = "contains"
	nodeAddonsPort = 9071
)

// node builds the node plugin's DaemonSet.
type node struct {
	pod
	own     api.NodePlugin
	kubelet kubeletDirs
}

func (d *driver) node() node {
	own := d.spec.NodePlugin
	kubelet := newKubeletDirs(own.KubeletDirPath, d.name)
	return node{own: own, kubelet: kubelet, pod: pod{
		driver:    d,
		workload:  d.name + nodeSuffix,
		account:   d.accountName(own.PodSettings, nodeSuffix),
		settings:  own.PodSettings,
		resources: own.Resources.CommonResources,
		socket:    kubelet.plugin.mount,
	}}
}

func (n node) daemonSet() *object.WithSpec[appsv1.DaemonSetSpec] {
	template := n.template(slices.Concat(
		always(n.server(), n.registrar()),
		n.livenessSidecar(privileged(true)),
		when(n.rotation(), n.logRotator(privileged(true))),
	), n.volumes())
	template.Spec.HostNetwork, template.Spec.HostPID = true, n.typ.Block()
	if n.liveness() {
		template.Labels[metricsLabel] = n.name + metricsSuffix
	}
	return n.onEveryNode(template)
}

func (n node) onEveryNode(template corev1.PodTemplateSpec) *object.WithSpec[appsv1.DaemonSetSpec] {
	// Monitors may be named by Services, which the host's resolver does not know.
	template.Spec.DNSPolicy = corev1.DNSClusterFirstWithHostNet
	return &object.WithSpec[appsv1.DaemonSetSpec]{
		Header: object.Named(object.DaemonSet, n.namespace, n.workload),
		Spec: appsv1.DaemonSetSpec{
			Selector:       selector(n.workload),
			UpdateStrategy: daemonSetStrategy(*n.own.UpdateStrategy),
			Template:       template,
		},
	}
}

func (n node) volumes() []corev1.Volume {
	k := n.kubelet
	builtIn := volumesOf(slices.Concat(
		always(hostDev, hostSys, hostRunMount, libModules, keysDir, csiConfig, k.plugin, k.plugins, k.pods,
			k.registration),
		when(n.typ == api.CephFS, k.mountInfo),
		when(on(n.own.EnableSELinuxHostMount), hostSELinux),
		n.kms(),
		when(n.typ.Block(), oidcToken),
	)...)
	return withUserVolumes(append(builtIn, n.logVolumes()...), n.own.Volumes)
}

func (n node) server() corev1.Container {
	k := n.kubelet
	mounts := mountsOf(slices.Concat(
		always(hostDev, hostSys, hostRunMount, libModules, keysDir, k.plugin, csiConfig, k.plugins, k.pods),
		when(on(n.own.EnableSELinuxHostMount), hostSELinux),
		n.kms(),
		when(n.typ == api.CephFS, k.mountInfo),
		when(n.typ.Block(), oidcToken),
	)...)
	security := privileged(true)
	security.Capabilities.Add = []corev1.Capability{"SYS_ADMIN"}
	security.AllowPrivilegeEscalation = new(true)
	return n.plugin(security, mounts,
		always(n.verbosityArg(), n.typeArg(), "--nodeserver=true", nodeIDArg, n.nameArg()),
		n.fencingArg(),
		always(endpointArg, pidLimitArg),
		n.kernelClientArg(),
		when(n.addons(), addonsEndpointArg),
		when(n.typ.Block(), n.stagingArg()),
		when(n.typ == api.CephFS, n.mountOptionArgs()...),
		n.domainLabelsArg())
}

func (n node) stagingArg() string {
	return flag("stagingpath", n.own.KubeletDirPath+"/plugins/kubernetes.io/csi/")
}

func (n node) mountOptionArgs() []string {
	return slices.Concat(
		optionalFlag(kernelOptionsFlag, n.spec.KernelMountOptions.String()),
		optionalFlag(fuseOptionsFlag, n.spec.FuseMountOptions.String()))
}

func (n node) domainLabelsArg() []string {
	if !n.topology() {
		return nil
	}
	return optionalFlag("domainlabels", strings.Join(n.own.Topology.DomainLabels, ","))
}

func (n node) registrar() corev1.Container {
	c := n.container("driver-registrar", registrarImage, n.own.Resources.Registrar, always(
		n.verbosityArg(), flag("kubelet-registration-path", n.kubelet.plugin.volume.HostPath.Path+"/csi.sock"),
		csiAddressArg))
	c.SecurityContext = privileged(true)
	c.VolumeMounts = append(c.VolumeMounts, n.kubelet.registration.mount)
	return c
}

// nodeAddons builds the csi-addons DaemonSet. It has the node plugin's
// settings, but not its volumes or the host's network.
type nodeAddons struct{ node }

func (d *driver) nodeAddons() nodeAddons {
	n := d.node()
	n.workload = d.name + addonsSuffix
	return nodeAddons{n}
}

func (n nodeAddons) daemonSet() *object.WithSpec[appsv1.DaemonSetSpec] {
	watched := when(n.reportsVolumeCondition(), n.kubelet.plugins, n.kubelet.pods)
	sidecar := n.addonsSidecar(privileged(true), nodeAddonsPort,
		always(addonsNodeArg, n.verbosityArg(), addonsAddressArg, flag(addonsPortFlag, nodeAddonsPort)),
		always(addonsPodArg, addonsNamespaceArg, addonsPodUIDArg, n.stagingArg()),
		n.addonsLogArgs(),
		when(n.reportsVolumeCondition(), "--enable-volume-condition=true"))
	sidecar.VolumeMounts = append(sidecar.VolumeMounts, mountsOf(watched...)...)
	return n.onEveryNode(n.template(
		append(always(sidecar), when(n.rotation(), n.logRotator(privileged(true)))...),
		slices.Concat(volumesOf(n.kubelet.plugin), n.logVolumes(), volumesOf(watched...))))
}

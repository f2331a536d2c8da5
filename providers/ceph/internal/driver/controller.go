package driver

import (
	"cmp"
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const (
	metadataPort = 50051
	// tlsVolume is the user's volume that turns on the snapshot metadata sidecar.
	tlsVolume = "tls-key"
	tlsDir    = "/tmp/certificates"

	defaultFSTypeArg  = "--default-fstype=ext4"
	createMetadataArg = "--extra-create-metadata=true"

	snapshotterContainer = "csi-snapshotter"
	omapContainer        = "csi-omap-generator"
)

// controller builds the controller plugin's Deployment.
type controller struct {
	pod
	own api.ControllerPlugin
}

func (d *driver) controller() controller {
	own := d.spec.ControllerPlugin
	return controller{own: own, pod: pod{
		driver:    d,
		workload:  d.name + controllerSuffix,
		account:   d.accountName(own.PodSettings, controllerSuffix),
		settings:  own.PodSettings,
		resources: own.Resources.CommonResources,
		socket:    socketDir.mount,
	}}
}

func (c controller) deployment() *object.WithSpec[appsv1.DeploymentSpec] {
	template := c.template(c.containers(), c.volumes())
	template.Spec.Affinity = c.affinity()
	template.Spec.DNSPolicy = corev1.DNSClusterFirst
	if on(c.own.HostNetwork) {
		template.Spec.HostNetwork, template.Spec.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
	}
	return &object.WithSpec[appsv1.DeploymentSpec]{
		Header: object.Named(object.Deployment, c.namespace, c.workload),
		Spec: appsv1.DeploymentSpec{
			Replicas: c.own.Replicas,
			Selector: selector(c.workload),
			Strategy: deploymentStrategy(*c.own.DeploymentStrategy),
			Template: template,
		},
	}
}

// affinity keeps replicas on different nodes, unless the user has a rule for that.
func (c controller) affinity() *corev1.Affinity {
	affinity := *cmp.Or(c.own.Affinity, &corev1.Affinity{})
	affinity.PodAntiAffinity = cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{LabelSelector: selector(c.workload), TopologyKey: corev1.LabelHostname},
		},
	})
	return &affinity
}

func (c controller) volumes() []corev1.Volume {
	return withUserVolumes(slices.Concat(
		volumesOf(hostDev, hostSys, libModules, socketDir, keysDir, oidcToken, csiConfig),
		volumesOf(c.kms()...),
		c.logVolumes(),
	), c.own.Volumes)
}

func (c controller) containers() []corev1.Container {
	return slices.Concat(
		always(c.server(), c.provisioner(), c.resizer(), c.attacher()),
		when(c.snapshots(), c.snapshotters()...),
		when(c.addonsSidecars(), c.addonsServer()),
		when(c.generatesOMap(), c.omapGenerator()),
		c.livenessSidecar(nil),
		when(c.rotation(), c.logRotator(c.logWriterSecurity())),
		when(c.servesMetadata(), c.snapshotMetadata()),
	)
}

// logWriterSecurity is for the containers that write to the host's log folder.
func (c controller) logWriterSecurity() *corev1.SecurityContext {
	if !c.rotation() || c.own.Privileged == nil {
		return nil
	}
	return privileged(*c.own.Privileged)
}

func (c controller) server() corev1.Container {
	mounts := mountsOf(slices.Concat(
		always(socketDir, hostDev, hostSys, libModules, keysDir, csiConfig),
		c.kms(),
		when(c.typ == api.RBD, oidcToken),
	)...)
	return c.plugin(c.logWriterSecurity(), mounts,
		always(c.typeArg(), c.verbosityArg(), endpointArg, nodeIDArg,
			"--controllerserver=true", c.nameArg(), pidLimitArg),
		c.fencingArg(),
		c.metadataArg(),
		c.clusterNameArg(),
		c.kernelClientArg(),
		when(c.addons(), addonsEndpointArg))
}

func (c controller) electionArgs() []string {
	times := c.spec.LeaderElection
	return always(
		flag("leader-election-namespace", c.namespace),
		secondsFlag(leaseFlag, times.LeaseDuration),
		secondsFlag(renewFlag, times.RenewDeadline),
		secondsFlag(retryFlag, times.RetryPeriod))
}

// sidecar returns one of the Kubernetes CSI sidecars, which share their first arguments.
func (c controller) sidecar(
	name, image string, resources *corev1.ResourceRequirements, args ...[]string,
) corev1.Container {
	return c.container(name, image, resources,
		c.electionArgs(),
		always("--leader-election=true", c.verbosityArg(), csiAddressArg, c.timeoutArg()),
		slices.Concat(args...))
}

func (c controller) provisioner() corev1.Container {
	return c.sidecar("csi-provisioner", provisionerImage, c.own.Resources.Provisioner,
		always("--retry-interval-start=500ms", defaultFSTypeArg, "--prevent-volume-mode-conversion=true"),
		always(flag("feature-gates=Topology", c.topology())),
		when(c.typ != api.NFS, createMetadataArg))
}

func (c controller) resizer() corev1.Container {
	return c.sidecar("csi-resizer", resizerImage, c.own.Resources.Resizer,
		always("--handle-volume-inuse-error=false"),
		when(!c.atLeast(resizerImage, resizerLacksRecoveryGate), "--feature-gates=RecoverVolumeExpansionFailure=true"))
}

func (c controller) attacher() corev1.Container {
	return c.sidecar("csi-attacher", attacherImage, c.own.Resources.Attacher, when(c.typ.Block(), defaultFSTypeArg))
}

func (c controller) snapshotters() []corev1.Container {
	standard := c.sidecar(snapshotterContainer, snapshotterImage, c.own.Resources.Snapshotter,
		when(c.typ != api.NFS, createMetadataArg),
		when(c.spec.SnapshotPolicy == api.GroupSnapshots, c.groupSnapshotsArg(snapshotterImage)))
	if !c.extraSnapshotter() {
		return always(standard)
	}
	// The second one exists to serve group snapshots, so it always has their gate.
	extra := c.sidecar("ex-csi-snapshotter", extraSnapshotterImage, c.own.Resources.Snapshotter,
		always(createMetadataArg, c.groupSnapshotsArg(extraSnapshotterImage)))
	extra.SecurityContext = privileged(true)
	return always(standard, extra)
}

// addonsPort differs for cephfs, so that it can share a host's network with rbd.
func (c controller) addonsPort() int32 {
	if c.typ == api.CephFS {
		return 9080
	}
	return 9070
}

func (c controller) addonsServer() corev1.Container {
	return c.addonsSidecar(c.logWriterSecurity(), c.addonsPort(),
		c.electionArgs(),
		always(c.verbosityArg(), addonsNodeArg, addonsPodArg, addonsPodUIDArg, addonsAddressArg),
		always(flag(addonsPortFlag, c.addonsPort()), addonsNamespaceArg),
		c.addonsLogArgs())
}

func (c controller) omapGenerator() corev1.Container {
	generator := c.container(omapContainer, pluginImage, c.own.Resources.OMapGenerator,
		always(c.verbosityArg(), "--type=controller", "--drivernamespace=$(DRIVER_NAMESPACE)", c.nameArg()),
		c.metadataArg(),
		c.clusterNameArg())
	generator.Env = always(driverNamespaceEnv)
	generator.VolumeMounts = mountsOf(csiConfig, keysDir)
	return generator
}

func (c controller) snapshotMetadata() corev1.Container {
	certificate := corev1.VolumeMount{Name: tlsVolume, MountPath: tlsDir, ReadOnly: true}
	if i := slices.IndexFunc(c.own.Volumes, func(v api.Volume) bool { return v.Mount.Name == tlsVolume }); i >= 0 {
		certificate = c.own.Volumes[i].Mount
	}
	sidecar := c.container("csi-snapshot-metadata", metadataImage, nil, always(
		c.verbosityArg(), c.timeoutArg(), flag("port", metadataPort), csiAddressArg,
		flag("tls-cert", path.Join(certificate.MountPath, "tls.crt")),
		flag("tls-key", path.Join(certificate.MountPath, "tls.key"))),
		when(c.atLeast(metadataImage, metadataHasAudience), flag("audience", c.name)))
	sidecar.Ports = containerPort(metadataPort)
	sidecar.VolumeMounts = always(certificate, c.socket)
	return sidecar
}

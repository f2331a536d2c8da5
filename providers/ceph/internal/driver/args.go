package driver

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
)

const (
	endpointArg       = "--endpoint=unix:///csi/csi.sock"
	csiAddressArg     = "--csi-address=unix:///csi/csi.sock"
	addonsEndpointArg = "--csi-addons-endpoint=unix:///csi/csi-addons.sock"
	addonsAddressArg  = "--csi-addons-address=unix:///csi/csi-addons.sock"
	nodeIDArg         = "--nodeid=$(NODE_ID)"
	pidLimitArg       = "--pidlimit=-1"

	addonsNodeArg      = "--node-id=$(NODE_ID)"
	addonsPodArg       = "--pod=$(POD_NAME)"
	addonsPodUIDArg    = "--pod-uid=$(POD_UID)"
	addonsNamespaceArg = "--namespace=$(POD_NAMESPACE)"

	kernelOptionsFlag = "kernelmountoptions"
	fuseOptionsFlag   = "fusemountoptions"
	leaseFlag         = "leader-election-lease-duration"
	renewFlag         = "leader-election-renew-deadline"
	retryFlag         = "leader-election-retry-period"
)

var (
	podIPEnv           = fieldEnv("POD_IP", "status.podIP")
	podNameEnv         = fieldEnv("POD_NAME", "metadata.name")
	podNamespaceEnv    = fieldEnv("POD_NAMESPACE", "metadata.namespace")
	podUIDEnv          = fieldEnv("POD_UID", "metadata.uid")
	nodeIDEnv          = fieldEnv("NODE_ID", "spec.nodeName")
	driverNamespaceEnv = fieldEnv("DRIVER_NAMESPACE", "metadata.namespace")
)

func fieldEnv(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: path},
	}}
}

func flag[T ~string | ~int | ~int32 | ~bool](name string, value T) string {
	return fmt.Sprintf("--%s=%v", name, value)
}

// optionalFlag returns no argument for an empty value.
func optionalFlag(name, value string) []string { return when(value != "", flag(name, value)) }

func secondsFlag(name string, seconds int) string { return flag(name, seconds) + "s" }

func (d *driver) verbosityArg() string     { return flag("v", d.spec.Log.Verbosity) }
func (d *driver) typeArg() string          { return flag("type", d.typ) }
func (d *driver) nameArg() string          { return flag("drivername", d.name) }
func (d *driver) timeoutArg() string       { return secondsFlag("timeout", d.spec.GRPCTimeout) }
func (d *driver) clusterNameArg() []string { return optionalFlag("clustername", *d.spec.ClusterName) }

func (d *driver) kernelClientArg() []string {
	return when(d.typ == api.CephFS && d.spec.CephFSClientType == api.KernelClient, "--forcecephkernelclient=true")
}

func (d *driver) fencingArg() []string {
	return when(d.atLeast(pluginImage, pluginHasFencing), flag("enable-fencing", on(d.spec.EnableFencing)))
}

// metadataArg is passed only if the image has the flag, and its default is not what the user wants.
func (d *driver) metadataArg() []string {
	wanted := d.spec.EnableMetadata
	if wanted == nil || d.atLeast(pluginImage, pluginAlwaysSetsMetadata) {
		return nil
	}
	return when(*wanted != d.atLeast(pluginImage, pluginSetsMetadata), flag("setmetadata", *wanted))
}

func (d *driver) groupSnapshotsArg(image string) string {
	if d.atLeast(image, snapshotterHasGroupGate) {
		return "--feature-gates=CSIVolumeGroupSnapshot=true"
	}
	return "--enable-volume-group-snapshots=true"
}

// klogToFileArgs must be given too, or klog ignores the log file.
func klogToFileArgs() []string { return always("--logtostderr=false", "--alsologtostderr=true") }

func (d *driver) addonsLogArgs() []string {
	if !d.rotation() {
		return nil
	}
	return append(when(!d.atLeast(addonsImage, addonsLacksKlog), klogToFileArgs()...), logFileArg(addonsContainer))
}

package driver

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const (
	reasonIgnored = "SettingIgnored"
	reasonRisky   = "SettingRisky"
)

// knownContainers are those that take extra arguments. One that is off for this
// Driver is no mistake, since defaults serve every Driver.
var knownContainers = []string{
	"csi-rbdplugin", "csi-cephfsplugin", "csi-nfsplugin", "csi-nvmeofplugin",
	"csi-provisioner", "csi-resizer", "csi-attacher", "csi-snapshotter", "ex-csi-snapshotter",
	"csi-omap-generator", "csi-snapshot-metadata", "driver-registrar", "liveness-prometheus", addonsContainer,
}

// warn notes the settings that are accepted, but unlikely to do what was meant.
func (d *driver) warn(answer *object.Answer) {
	controller := d.spec.ControllerPlugin
	warnExtraArgs(answer, "controllerPlugin", controller.ContainerExtraArgs)
	warnExtraArgs(answer, "nodePlugin", d.spec.NodePlugin.ContainerExtraArgs)

	if times := d.spec.LeaderElection; times.LeaseDuration <= times.RenewDeadline || times.RenewDeadline <= times.RetryPeriod {
		answer.Warnf(reasonRisky, "spec.leaderElection: the sidecars start only if leaseDuration (%d) > renewDeadline (%d) > retryPeriod (%d)",
			times.LeaseDuration, times.RenewDeadline, times.RetryPeriod)
	}
	if rolling := deploymentStrategy(*controller.DeploymentStrategy).RollingUpdate; rolling != nil &&
		scaled(rolling.MaxSurge, 100) > 0 && scaled(rolling.MaxUnavailable, int(*controller.Replicas)) == 0 {
		answer.Warnf(reasonRisky, "spec.controllerPlugin.deploymentStrategy: no pod may be unavailable, so a rollout hangs unless another replica can be placed; set maxUnavailable to 1")
	}
	if d.liveness() && on(controller.HostNetwork) {
		answer.Warnf(reasonRisky, "spec.liveness: with controllerPlugin.hostNetwork, both plugins listen on port %d of a node that runs both", d.spec.Liveness.MetricsPort)
	}
	if rotation := d.spec.Log.Rotation; rotation != nil && rotation.MaxLogSize.Sign() > 0 && rotation.MaxLogSize.Cmp(resource.MustParse("1k")) < 0 {
		answer.Warnf(reasonRisky, "spec.log.rotation.maxLogSize: %s is less than a kilobyte; megabytes are written M", &rotation.MaxLogSize)
	}
}

func warnExtraArgs(answer *object.Answer, block string, extra map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		if !slices.Contains(knownContainers, name) {
			answer.Warnf(reasonIgnored, "spec.%s.containerExtraArgs: no container named %q takes arguments", block, name)
		}
	}
}

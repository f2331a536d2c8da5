// Package driver renders a Driver.
//
// The order of arguments, variables, mounts and volumes is that of
// ceph-csi-operator. Any other would restart the pods that Orlop adopts.
package driver

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
)

const volumeConditionAnnotation = "addons.csi.ceph.io/volume-condition"

// What follows the Driver's name in the names of its workloads.
const (
	controllerSuffix = "-ctrlplugin"
	nodeSuffix       = "-nodeplugin"
	addonsSuffix     = nodeSuffix + "-csi-addons"
	metricsSuffix    = nodeSuffix + "-metrics"
)

// The blocks of a Driver's spec that set up pods.
const (
	controllerBlock = "controllerPlugin"
	nodeBlock       = "nodePlugin"
)

// Settings are the provider's settings that bear on a Driver.
type Settings struct {
	OperatorNamespace string
	ConfigName        string
	AccountPrefix     string
	RenderRBAC        bool
}

// driver is a Driver with its defaults and images resolved.
type driver struct {
	name, namespace string
	typ             api.DriverType
	// spec is own, over the defaults of config.
	spec, own       api.DriverSpec
	config          api.OperatorConfigSpec
	images          map[string]string
	accountPrefix   string
	volumeCondition bool
	// containers names, by block, those of the workloads that have been added.
	containers map[string][]string
	// liveAccounts names, by block, the service accounts that those workloads have now.
	liveAccounts map[string][]string
}

func newDriver(source api.Driver, config api.OperatorConfigSpec, settings Settings) (*driver, error) {
	typ, ok := api.TypeOf(source.Name)
	if !ok {
		return nil, provider.Invalidf("metadata.name",
			"%q must be [<prefix>.](rbd|cephfs|nfs|nvmeof).csi.ceph.com", source.Name)
	}
	d := &driver{
		name:          source.Name,
		namespace:     source.Namespace,
		typ:           typ,
		spec:          merge(merge(source.Spec, config.DriverSpecDefaults), builtIn()),
		own:           source.Spec,
		config:        config,
		containers:    map[string][]string{},
		liveAccounts:  map[string][]string{},
		accountPrefix: settings.AccountPrefix,
	}
	if text := source.Annotations[volumeConditionAnnotation]; text != "" {
		var err error
		if d.volumeCondition, err = strconv.ParseBool(text); err != nil {
			return nil, provider.Invalidf("metadata.annotations["+volumeConditionAnnotation+"]",
				"%q is neither true nor false", text)
		}
	}
	if err := d.checkName(); err != nil {
		return nil, err
	}
	return d, checkRotation(d.spec.Log.Rotation)
}

// checkName refuses a name for which the API server would accept some of the
// objects and not others.
func (d *driver) checkName() error {
	suffix, feature := controllerSuffix, ""
	switch {
	case d.addonsSidecars():
		suffix, feature = addonsSuffix, " with deployCsiAddons"
	case d.liveness():
		suffix, feature = metricsSuffix, " with liveness"
	}
	if limit := validation.DNS1123LabelMaxLength - len(suffix); len(d.name) > limit {
		return provider.Invalidf("metadata.name",
			"is too long: %d characters, where%s %d fit, since <name>%s is a label value; use a shorter prefix",
			len(d.name), feature, limit, suffix)
	}
	if d.liveness() && len(validation.IsDNS1035Label(d.serviceName())) > 0 {
		return provider.Invalidf("metadata.name",
			"must begin with a letter to have liveness, since it names the Service %s", d.serviceName())
	}
	return nil
}

func (d *driver) serviceName() string { return strings.ReplaceAll(d.name, ".", "-") + "-liveness" }

func (d *driver) liveness() bool  { return d.spec.Liveness != nil }
func (d *driver) rotation() bool  { return d.spec.Log.Rotation != nil }
func (d *driver) encrypted() bool { return d.spec.Encryption != nil }
func (d *driver) topology() bool  { return d.typ == api.RBD && d.spec.NodePlugin.Topology != nil }

// addons is true for nfs too, whose plugins open the endpoint but get no sidecar.
func (d *driver) addons() bool         { return on(d.spec.DeployCSIAddons) }
func (d *driver) addonsSidecars() bool { return d.addons() && d.typ != api.NFS }

func (d *driver) reportsVolumeCondition() bool {
	return d.volumeCondition && d.atLeast(addonsImage, addonsHasVolumeCondition)
}

func (d *driver) generatesOMap() bool {
	return on(d.spec.GenerateOMapInfo) && (d.typ == api.RBD || d.typ == api.CephFS)
}

// snapshots is false for a plugin that has none, since the snapshotter would exit.
func (d *driver) snapshots() bool {
	able := d.typ != api.NVMeoF || d.atLeast(pluginImage, pluginSnapshotsNVMeoF)
	return able && d.spec.SnapshotPolicy != api.SnapshotsOff
}

func (d *driver) extraSnapshotter() bool {
	return d.snapshots() && d.typ == api.CephFS && d.images[extraSnapshotterImage] != ""
}

func (d *driver) asksForMetadata() bool {
	isCertificate := func(v api.Volume) bool { return v.Volume.Name == tlsVolume }
	return d.typ == api.RBD && slices.ContainsFunc(d.spec.ControllerPlugin.Volumes, isCertificate)
}

func (d *driver) servesMetadata() bool {
	return d.asksForMetadata() && d.atLeast(pluginImage, pluginHasSnapshotDeltas)
}

func on(setting *bool) bool { return setting != nil && *setting }

// when returns items if condition holds, for use with [slices.Concat].
func when[T any](condition bool, items ...T) []T {
	if condition {
		return items
	}
	return nil
}

func always[T any](items ...T) []T { return items }

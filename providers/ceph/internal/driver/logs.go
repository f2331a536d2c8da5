package driver

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const (
	rotatorContainer = "log-rotator"
	// rotatorScript holds no user's text. As PID 1 the shell would ignore
	// SIGTERM without the trap, and keep each rollout waiting.
	rotatorScript = "trap 'exit 0' TERM; while true; do logrotate --verbose /logrotate-config/csi; " +
		"sleep 15m & wait; done"

	// maxLogSize keeps a number of bytes from overflowing.
	maxLogSize = 1e15

	defaultMaxFiles    = 7
	defaultLogHostPath = "/var/lib/cephcsi"
)

var (
	logsMount      = corev1.VolumeMount{Name: "logs-dir", MountPath: "/csi-logs"}
	logrotateMount = corev1.VolumeMount{Name: "log-rotate-dir", MountPath: "/logrotate-config"}

	// logrotateUnits matches the sizes that logrotate reads. It skips the logs for any other.
	logrotateUnits = regexp.MustCompile(`^[0-9]+[kMG]$`)
)

func rotatorCommand() []string { return always("/bin/bash", "-c", rotatorScript) }

func logFileArg(container string) string { return flag("log_file", "csi-logs/"+container+".log") }

func (d *driver) logrotateConfigName() string { return d.name + "-logrotate-config" }

func (p pod) logVolumes() []corev1.Volume {
	if !p.rotation() {
		return nil
	}
	folder := cmp.Or(p.spec.Log.Rotation.LogHostPath, defaultLogHostPath) + "/" + p.workload
	return []corev1.Volume{
		{Name: logsMount.Name, VolumeSource: onHost(folder, corev1.HostPathDirectoryOrCreate)},
		{Name: logrotateMount.Name, VolumeSource: fromConfigMap(p.logrotateConfigName())},
	}
}

func (p pod) logRotator(security *corev1.SecurityContext) corev1.Container {
	c := p.container(rotatorContainer, pluginImage, p.resources.LogRotator)
	c.Command, c.Args = rotatorCommand(), nil
	c.SecurityContext = security
	c.VolumeMounts = always(logsMount, logrotateMount)
	return c
}

// checkRotation lets only numbers and known words into the logrotate file,
// which can run commands, whatever the installed CRD accepts.
func checkRotation(rotation *api.LogRotation) error {
	const field = "spec.log.rotation."
	switch {
	case rotation == nil:
	case !slices.Contains([]string{"", "hourly", "daily", "weekly", "monthly"}, rotation.Periodicity):
		return provider.Invalidf(field+"periodicity", "%q is none of hourly, daily, weekly and monthly",
			rotation.Periodicity)
	case rotation.MaxFiles < -1:
		return provider.Invalidf(field+"maxFiles", "is %d, but must be a number of files, or -1 to keep all",
			rotation.MaxFiles)
	case rotation.MaxLogSize.AsApproximateFloat64() > maxLogSize:
		return provider.Invalidf(field+"maxLogSize", "must be at most 1P")
	case rotation.MaxLogSize.Sign() < 0:
		return provider.Invalidf(field+"maxLogSize", "is %s, but must not be negative", &rotation.MaxLogSize)
	}
	return nil
}

func (d *driver) addLogrotateConfig(answer *object.Answer) {
	if !d.rotation() {
		d.addAbsent(answer, object.ConfigMap, d.logrotateConfigName())
		return
	}
	header := object.Named(object.ConfigMap, d.namespace, d.logrotateConfigName())
	answer.Add(corev1.ConfigMap{
		TypeMeta:   header.TypeMeta,
		ObjectMeta: header.ObjectMeta,
		Data:       map[string]string{"csi": logrotateConfig(*d.spec.Log.Rotation)},
	}, provider.Rendered{Ownership: provider.OwnershipPlain})
}

func logrotateConfig(rotation api.LogRotation) string {
	directives := slices.Concat(
		when(rotation.Periodicity != "", rotation.Periodicity),
		when(!rotation.MaxLogSize.IsZero(), "maxsize "+logrotateSize(rotation.MaxLogSize)),
		always("rotate "+strconv.Itoa(cmp.Or(rotation.MaxFiles, defaultMaxFiles))),
		always("copytruncate", "compress", "missingok", "notifempty"),
	)
	return logsMount.MountPath + "/*.log {\n    " + strings.Join(directives, "\n    ") + "\n}\n"
}

func logrotateSize(size resource.Quantity) string {
	if text := size.String(); logrotateUnits.MatchString(text) {
		return text
	}
	return strconv.FormatInt(size.Value(), 10)
}

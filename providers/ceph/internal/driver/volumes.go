package driver

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/csiconfig"
)

// dir is a built-in volume, and how containers mount it.
type dir struct {
	volume corev1.Volume
	mount  corev1.VolumeMount
}

func newDir(name, mountPath string, source corev1.VolumeSource) dir {
	return dir{
		volume: corev1.Volume{Name: name, VolumeSource: source},
		mount:  corev1.VolumeMount{Name: name, MountPath: mountPath},
	}
}

func (d dir) readOnly() dir {
	d.mount.ReadOnly = true
	return d
}

// shared lets the host see what the container mounts there.
func (d dir) shared() dir {
	d.mount.MountPropagation = new(corev1.MountPropagationBidirectional)
	return d
}

var (
	hostDev      = hostDir("host-dev", "/dev", corev1.HostPathUnset)
	hostSys      = hostDir("host-sys", "/sys", corev1.HostPathUnset)
	hostRunMount = hostDir("host-run-mount", "/run/mount", corev1.HostPathUnset)
	hostSELinux  = hostDir("etc-selinux", "/etc/selinux", corev1.HostPathUnset).readOnly()
	libModules   = hostDir("lib-modules", "/lib/modules", corev1.HostPathUnset).readOnly()
	socketDir    = newDir("socket-dir", "/csi", inMemory())
	keysDir      = newDir("keys-tmp-dir", "/tmp/csi/keys", inMemory())
	csiConfig    = newDir(csiconfig.Name, "/etc/ceph-csi-config", fromConfigMap(csiconfig.Name))
	oidcToken    = newDir("oidc-token", "/run/secrets/tokens", corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{
			ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
				Audience: "ceph-csi-kms", ExpirationSeconds: new(int64(3600)), Path: "oidc-token",
			},
		}}},
	}).readOnly()
)

// hostDir returns a folder that has the same path in the container as on the host.
func hostDir(name, path string, typ corev1.HostPathType) dir {
	return newDir(name, path, onHost(path, typ))
}

func onHost(path string, typ corev1.HostPathType) corev1.VolumeSource {
	return corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path, Type: &typ}}
}

func inMemory() corev1.VolumeSource {
	return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}
}

func fromConfigMap(name string, items ...corev1.KeyToPath) corev1.VolumeSource {
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: name},
		Items:                items,
	}}
}

const kmsVolume = "ceph-csi-kms-config"

func (d *driver) kms() []dir {
	if !d.encrypted() {
		return nil
	}
	source := fromConfigMap(d.spec.Encryption.ConfigMapName.Name, corev1.KeyToPath{
		Key: "config.json", Path: "config.json",
	})
	return always(newDir(kmsVolume, "/etc/ceph-csi-encryption-kms-config/", source).readOnly())
}

// kubeletDirs are the folders that a node plugin shares with the kubelet.
type kubeletDirs struct {
	plugin, mountInfo, plugins, pods, registration dir
}

// newKubeletDirs does not clean the paths: adopted pods spell them as the user did.
func newKubeletDirs(root, driverName string) kubeletDirs {
	own := root + "/plugins/" + driverName
	return kubeletDirs{
		plugin: newDir("plugin-dir", "/csi", onHost(own, corev1.HostPathDirectoryOrCreate)),
		mountInfo: newDir("ceph-csi-mountinfo", "/csi/mountinfo",
			onHost(own+"/mountinfo", corev1.HostPathDirectoryOrCreate)),
		plugins: hostDir("plugin-mount-dir", root+"/plugins", corev1.HostPathDirectory).shared(),
		pods:    hostDir("pods-mount-dir", root+"/pods", corev1.HostPathDirectory).shared(),
		registration: newDir("registration-dir", "/registration",
			onHost(root+"/plugins_registry", corev1.HostPathDirectory)),
	}
}

func volumesOf(dirs ...dir) []corev1.Volume {
	volumes := make([]corev1.Volume, len(dirs))
	for i, d := range dirs {
		volumes[i] = d.volume
	}
	return volumes
}

func mountsOf(dirs ...dir) []corev1.VolumeMount {
	mounts := make([]corev1.VolumeMount, len(dirs))
	for i, d := range dirs {
		mounts[i] = d.mount
	}
	return mounts
}

// withUserVolumes adds the user's volumes. One whose name is taken replaces that volume in place.
func withUserVolumes(volumes []corev1.Volume, entries []api.Volume) []corev1.Volume {
	for _, entry := range entries {
		if entry.Volume.Name != "" {
			volumes = put(volumes, entry.Volume, func(v corev1.Volume) bool { return v.Name == entry.Volume.Name })
		}
	}
	return volumes
}

// withUserMounts adds the user's mounts. The first mount of a built-in volume
// replaces the built-in mount in place, and further ones are added.
func withUserMounts(mounts []corev1.VolumeMount, entries []api.Volume) []corev1.VolumeMount {
	mounted := map[string]bool{}
	for _, entry := range entries {
		mount := entry.Mount
		if mount.Name == "" {
			continue
		}
		mounts = put(mounts, mount, func(m corev1.VolumeMount) bool {
			return m.Name == mount.Name && (!mounted[m.Name] || m.MountPath == mount.MountPath)
		})
		mounted[mount.Name] = true
	}
	return mounts
}

// put replaces the first element that matches, or else appends.
func put[T any](list []T, item T, matches func(T) bool) []T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		list[i] = item
		return list
	}
	return append(list, item)
}

// checkMounts finds the mistakes in the user's mounts that the API server would
// report without naming the Driver's field.
func checkMounts(pod corev1.PodSpec) error {
	for _, container := range pod.Containers {
		byPath := map[string]string{}
		for _, mount := range container.VolumeMounts {
			if !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				return fmt.Errorf("the mount at %q names %q, which is no volume; add that volume",
					mount.MountPath, mount.Name)
			}
			if other, taken := byPath[mount.MountPath]; taken {
				return fmt.Errorf("both %q and %q are mounted at %q; to replace a built-in volume, use its name",
					other, mount.Name, mount.MountPath)
			}
			byPath[mount.MountPath] = mount.Name
		}
	}
	return nil
}

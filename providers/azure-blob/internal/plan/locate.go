package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// drivers holds the CSI driver's name, and the one that it had before version 0.6.
var drivers = []string{Driver, "blobfuse.csi.azure.com"}

// nfsDriver can mount a container too, as the export /account/container.
const nfsDriver = "nfs.csi.k8s.io"

// placeholders are what the driver replaces in a container's name, and the attributes that it takes the values from.
var placeholders = map[string]string{
	"${pvc.metadata.name}":      "csi.storage.k8s.io/pvc/name",
	"${pvc.metadata.namespace}": "csi.storage.k8s.io/pvc/namespace",
	"${pv.metadata.name}":       "csi.storage.k8s.io/pv/name",
}

// Locate returns the container and folder that a mount leads to in an account. account is "" if unknown.
// The driver takes the container from an option, else an attribute, else the handle.
func Locate(mount provider.Mount, account string) provider.Location {
	if mount.Driver == nfsDriver {
		return driverView(mount).locateExport(account)
	}
	if !slices.Contains(drivers, mount.Driver) {
		return provider.Location{}
	}
	m := driverView(mount)
	if account != "" && m.isOutside(account) {
		return provider.Location{}
	}
	nfs := slices.ContainsFunc(m.attribute(attrProtocol), func(p string) bool { return strings.Contains(p, "nfs") })
	named := slices.Concat(m.attribute(attrContainer), m.inHandle(2))
	if options := m.flag("--container-name"); nfs {
		named = append(named, options...)
	} else {
		named = append(options, named...)
	}

	var containers, folders []string
	for _, name := range named {
		// NFS mounts server:/account/name, so the name may go on into a folder.
		container, folder, _ := strings.Cut(cleanFolder(m.expand(name)), "/")
		if container = strings.ToLower(strings.TrimSpace(container)); container != "" {
			containers, folders = append(containers, container), append(folders, folder)
		}
	}
	if len(containers) == 0 {
		return provider.Location{}
	}
	location := provider.Location{Volume: containers[0]}
	for _, container := range containers {
		if !location.Names(container, "") {
			location.Also = append(location.Also, container)
		}
	}
	if !nfs {
		folders = nil
	}
	if slices.Equal(m.attribute(attrProtocol), []string{string(ProtocolFuse2)}) {
		folders = m.flag(strings.TrimSuffix(subdirectoryFlag, "="))
	}
	if folders = slices.Compact(folders); len(folders) == 1 && location.Also == nil {
		location.Path = cleanFolder(folders[0])
	}
	return location
}

// driverView reads a mount as the CSI driver does. A PV can give one setting several times, as
// attributes that differ in case or as repeated options, so its methods return every value.
type driverView provider.Mount

func (m driverView) locateExport(account string) provider.Location {
	export := cleanFolder(strings.Join(slices.Concat(m.attribute("share"), m.attribute("subDir")), "/"))
	owner, rest, _ := strings.Cut(export, "/")
	if account != "" && !strings.EqualFold(owner, account) {
		return provider.Location{}
	}
	container, folder, _ := strings.Cut(rest, "/")
	return provider.Location{Volume: strings.ToLower(container), Path: folder}
}

func (m driverView) attribute(key string) (values []string) {
	for _, spelling := range slices.Sorted(maps.Keys(m.Attributes)) {
		if strings.EqualFold(spelling, key) && m.Attributes[spelling] != "" {
			values = append(values, m.Attributes[spelling])
		}
	}
	return values
}

// inHandle returns a segment of a handle of the form group#account#container[#...].
func (m driverView) inHandle(index int) []string {
	if segments := strings.Split(m.Handle, "#"); len(segments) > max(2, index) && segments[index] != "" {
		return segments[index : index+1]
	}
	return nil
}

// flag returns the values of "--name=value" and "--name value", the last one first.
func (m driverView) flag(name string) (values []string) {
	words := strings.Fields(strings.Join(m.Options, " "))
	for i, word := range slices.Backward(words) {
		if value, ok := strings.CutPrefix(word, name+"="); ok {
			values = append(values, value)
		} else if word == name && i+1 < len(words) {
			values = append(values, words[i+1])
		}
	}
	return values
}

func (m driverView) expand(name string) string {
	for _, placeholder := range slices.Sorted(maps.Keys(placeholders)) {
		name = strings.ReplaceAll(name, placeholder,
			cmp.Or(append(m.attribute(placeholders[placeholder]), placeholder)...))
	}
	return name
}

// isOutside reports whether the mount surely leads to another account. A Secret
// overrides the account that a PV names, and so does a server or a config file.
func (m driverView) isOutside(account string) bool {
	if m.NodeStageSecret.Name != "" || m.attribute("secretName") != nil || m.flag("--config-file") != nil {
		return false
	}
	named := slices.Concat(m.attribute(attrAccount), m.attribute("storageAccountName"), m.inHandle(1))
	for _, server := range m.attribute(attrServer) {
		label, rest, _ := strings.Cut(strings.ToLower(server), ".")
		if !strings.HasPrefix(rest, "blob.") || strings.Contains(label, account) {
			return false
		}
	}
	return named != nil && !slices.ContainsFunc(named, func(name string) bool {
		return strings.EqualFold(strings.TrimSpace(name), account)
	})
}

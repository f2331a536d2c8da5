package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// handleAttributes are what the segments of a provisioned PV's handle stand for. The
// fourth has the PV's name if the StorageClass named the container.
var handleAttributes = []string{"resourceGroup", attrAccount, attrContainer, "", "secretNamespace", "subscriptionID"}

// Second plans a PV that leads to the data of another.
func Second(req provider.ShareVolumeRequest) (provider.ShareVolumeResponse, error) {
	first := driverView(req.First)
	container := Locate(req.First, "").Volume
	if container == "" {
		return provider.ShareVolumeResponse{},
			provider.Errorf(provider.CodeUnsupported, "neither its attributes nor its handle name a container")
	}
	second := req.First
	second.Handle, second.Options = req.UniqueName, secondOptions(req)
	second.Attributes = map[string]string{}
	maps.Copy(second.Attributes, req.First.Attributes)
	maps.DeleteFunc(second.Attributes, func(key, _ string) bool {
		// With mountPermissions, the driver changes the mode of the folder that it mounts.
		return strings.EqualFold(key, "mountPermissions") || key == "storage.kubernetes.io/csiProvisionerIdentity"
	})
	for index, key := range handleAttributes {
		named := first.attribute(key) != nil || key == attrAccount && first.attribute("storageAccountName") != nil
		if values := first.inHandle(index); key != "" && values != nil && !named {
			maps.DeleteFunc(second.Attributes, func(empty, _ string) bool { return strings.EqualFold(empty, key) })
			second.Attributes[key] = values[0]
		}
	}
	namedByClass := slices.Contains(first.inHandle(3), req.FirstName) || first.flag("--container-name") != nil
	// A namespace's name in the container's proves nothing: it may be part of a claim's, or a fixed word.
	own := strings.Contains(container, req.FirstName)
	return provider.ShareVolumeResponse{Mount: second, Common: namedByClass && !own}, nil
}

func secondOptions(req provider.ShareVolumeRequest) (options []string) {
	isNFS := func(protocol string) bool { return strings.Contains(protocol, "nfs") }
	if slices.ContainsFunc(driverView(req.First).attribute(attrProtocol), isNFS) {
		return req.Options()
	}
	// The driver joins the options and splits them at spaces, so words are what counts.
	words := strings.Fields(strings.Join(req.First.Options, " "))
	for i := 0; i < len(words); i++ {
		option := words[i]
		if i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			i++
			option += " " + words[i]
		}
		name, _, _ := strings.Cut(strings.Replace(option, " ", "=", 1), "=")
		switch list, isList := strings.CutPrefix(option, "-o "); {
		case name == "--tmp-path" || slices.Contains(writtenPaths, name):
			options = append(options, ownPath(option, req.UniqueName))
		case req.ReadOnly && name == "--read-only":
		case req.ReadOnly && isList:
			if list = provider.WithoutOptions(list, "ro", "rw"); list != "" {
				options = append(options, "-o "+list)
			}
		default:
			options = append(options, option)
		}
	}
	if req.ReadOnly {
		options = append(options, "-o ro")
	}
	return options
}

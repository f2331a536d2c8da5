// Package nfsclaims is the Orlop provider that shares existing NFS claims between
// namespaces: those of the NFS CSI driver, and those with Kubernetes' own spec.nfs.
package nfsclaims

import (
	"context"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

const csiDriver = "nfs.csi.k8s.io"

// locating are the attributes that say where the data is, in lower case, as the driver
// compares them. The last three fill the placeholders of subDir. Left out are
// mountPermissions, uid and gid, by which the driver changes the folder that it mounts.
var locating = []string{
	"server", "share", "subdir", "path",
	"csi.storage.k8s.io/pv/name", "csi.storage.k8s.io/pvc/name", "csi.storage.k8s.io/pvc/namespace",
}

// Provider is the nfs-claims provider.
type Provider struct{}

var _ provider.VolumeSharer = (*Provider)(nil)

// New returns the provider.
func New() *Provider { return &Provider{} }

// Describe implements [provider.Provider].
func (*Provider) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	return provider.Description{
		Name:          "nfs-claims",
		Version:       provider.BuildVersion(),
		Summary:       "Shares existing NFS claims between namespaces",
		Serves:        []provider.Capability{provider.ServesSharing},
		SharedDrivers: []string{csiDriver, provider.InTreeNFS},
	}, nil
}

// ShareVolume implements [provider.VolumeSharer].
func (*Provider) ShareVolume(_ context.Context, req provider.ShareVolumeRequest) (provider.ShareVolumeResponse, error) {
	second := req.First
	second.Handle, second.Options, second.Attributes = req.UniqueName, req.Options(), map[string]string{}
	read := map[string]string{}
	for key, value := range req.First.Attributes {
		lower := strings.ToLower(key)
		if lower == "mountoptions" && req.ReadOnly {
			value = provider.WithoutOptions(value, "rw") // The driver puts these after the PV's.
		}
		if value != "" && (lower == "mountoptions" || slices.Contains(locating, lower)) {
			second.Attributes[key], read[lower] = value, value
		}
	}
	if read["server"] == "" || read["share"] == "" && read["path"] == "" {
		return provider.ShareVolumeResponse{}, provider.Errorf(provider.CodeUnsupported,
			"it names no server and export")
	}
	return provider.ShareVolumeResponse{Mount: second, Common: isCommon(req, read["subdir"])}, nil
}

// isCommon reports whether the StorageClass named a folder that is not the namespace's
// own. If it named one, the handle is server#share#subDir#NAME, with the PV's name.
func isCommon(req provider.ShareVolumeRequest, folder string) bool {
	segments := strings.Split(req.First.Handle, "#")
	words := "-" + strings.NewReplacer("/", "-", "_", "-", ".", "-").Replace(folder) + "-"
	own := strings.Contains(folder, req.FirstName) || strings.Contains(words, "-"+req.FirstNamespace+"-")
	return len(segments) > 3 && segments[3] == req.FirstName && !own
}

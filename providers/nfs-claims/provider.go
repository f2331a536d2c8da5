// Package nfsclaims is the Orlop provider that shares existing NFS claims between
// namespaces: those of the NFS CSI driver, and those with Kubernetes' own spec.nfs.
package nfsclaims

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

const csiDriver = "nfs.csi.k8s.io"

const claimNameAttribute = "csi.storage.k8s.io/pvc/name"

// keptAttributes are copied to the second PV. They are in lower case, as the driver compares
// them. The last three fill the placeholders of subDir. mountPermissions, uid and gid are left
// out, because they make the driver change the folder that it mounts.
var keptAttributes = []string{
	"server", "share", "subdir", "path", "mountoptions",
	claimNameAttribute, "csi.storage.k8s.io/pvc/namespace", "csi.storage.k8s.io/pv/name",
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
	byLowerKey := map[string]string{}
	for key, value := range req.First.Attributes {
		lower := strings.ToLower(key)
		if lower == "mountoptions" && req.ReadOnly {
			value = provider.WithoutOptions(value, "rw") // The driver puts these after the PV's.
		}
		if value != "" && slices.Contains(keptAttributes, lower) {
			second.Attributes[key], byLowerKey[lower] = value, value
		}
	}
	if byLowerKey["server"] == "" || byLowerKey["share"] == "" && byLowerKey["path"] == "" {
		return provider.ShareVolumeResponse{}, provider.Errorf(provider.CodeUnsupported,
			"it names no server and export")
	}
	return provider.ShareVolumeResponse{Mount: second, Common: !hasOwnFolder(req, byLowerKey)}, nil
}

// hasOwnFolder reports whether the folder was made for the first claim alone: its path has the
// PV's name, or NAMESPACE/CLAIM. A StorageClass may lead many claims to any other folder.
func hasOwnFolder(req provider.ShareVolumeRequest, attributes map[string]string) bool {
	// Join resolves "..", which a tenant can put into a path pattern through an annotation.
	folder := path.Join(attributes["share"], attributes["path"], attributes["subdir"])
	if strings.Contains(folder, req.FirstName) {
		return true
	}
	claim, subDir := attributes[claimNameAttribute], path.Clean("/"+attributes["subdir"])
	return claim != "" && strings.Contains(subDir+"/", "/"+req.FirstNamespace+"/"+claim+"/")
}

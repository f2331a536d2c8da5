package ceph

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// sharedDriver covers the prefix that Rook and Drivers give the name.
const sharedDriver = "*cephfs.csi.ceph.com"

// mountAttributes are those that cephcsi reads of a static volume, besides its path.
var mountAttributes = []string{"clusterID", "fsName", "pool", "mounter", "kernelMountOptions", "fuseMountOptions"}

// ShareVolume implements [provider.VolumeSharer] for CephFS. The second PV is a
// static one, which cephcsi mounts and never deletes, grows or clones.
func (*Provider) ShareVolume(_ context.Context, req provider.ShareVolumeRequest) (provider.ShareVolumeResponse, error) {
	root, err := rootPath(req.First.Attributes)
	if err != nil {
		return provider.ShareVolumeResponse{}, err
	}
	second := req.First
	second.Handle, second.Options = req.UniqueName, req.Options()
	second.Attributes = map[string]string{"staticVolume": "true", "rootPath": root}
	for _, key := range mountAttributes {
		value := req.First.Attributes[key]
		if req.ReadOnly && strings.HasSuffix(key, "MountOptions") {
			value = provider.WithoutOptions(value, "rw")
		}
		if value != "" {
			second.Attributes[key] = value
		}
	}
	// cephcsi mounts a static volume only with userID and userKey. Older Rook releases write
	// adminID and adminKey, and their guide has people keep a copy under this other name.
	resp := provider.ShareVolumeResponse{Mount: second, StageSecretKeys: []string{"userID", "userKey"}}
	if secret := second.NodeStageSecret; secret.Name != "" {
		resp.FallbackStageSecret = provider.SecretRef{Namespace: secret.Namespace, Name: secret.Name + "-user"}
	}
	return resp, nil
}

// rootPath returns the folder of the file system that a PV mounts.
func rootPath(attributes map[string]string) (string, error) {
	refuse := func(why string) (string, error) { return "", provider.Errorf(provider.CodeUnsupported, "%s", why) }
	is := func(key string) bool {
		set, _ := strconv.ParseBool(attributes[key])
		return set
	}
	key := "subvolumePath"
	if is("staticVolume") {
		key = "rootPath"
	}
	root, subvolume := attributes[key], attributes["subvolumeName"]
	// A volume that is a view of a snapshot has the path of the live data.
	elsewhere := !is("staticVolume") && subvolume != "" && !slices.Contains(strings.Split(root, "/"), subvolume)
	switch {
	case is("encrypted"):
		return refuse("it is encrypted, and cephcsi finds the key by a handle that only one PV can have")
	case attributes["clusterID"] == "":
		return refuse("it has no attribute clusterID")
	case !path.IsAbs(root):
		return refuse("it has no absolute path in the attribute " + key + ", so it is not known where its data is")
	case elsewhere || is("backingSnapshot") || attributes["backingSnapshotID"] != "":
		return refuse("it is a view of a snapshot, and a second PV would show the live data")
	}
	return root, nil
}

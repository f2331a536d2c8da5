//go:build linux

package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// volume is what a request to stage asks for.
type volume struct {
	account, key         string
	container, folder    string
	readOnly, allowOther bool
	// seeks says that files are written out of order, as restic does.
	seeks bool
}

func volumeOf(req *csi.NodeStageVolumeRequest) (volume, error) {
	attributes, secret := lowerKeys(req.VolumeContext), lowerKeys(req.Secrets)
	mode := req.GetVolumeCapability().GetAccessMode().GetMode()
	v := volume{
		account:   cmp.Or(secret["azurestorageaccountname"], attributes["storageaccount"]),
		key:       secret["azurestorageaccountkey"],
		container: attributes["containername"],
		seeks:     strings.Contains(req.VolumeId, "orlop-mover-"),
		readOnly: mode == csi.VolumeCapability_AccessMode_MULTI_NODE_READER_ONLY ||
			mode == csi.VolumeCapability_AccessMode_SINGLE_NODE_READER_ONLY,
	}
	v.readOptions(req.GetVolumeCapability().GetMount().GetMountFlags())

	switch protocol := cmp.Or(attributes["protocol"], "fuse"); {
	case protocol != "fuse" && protocol != "fuse2":
		return volume{}, status.Errorf(codes.InvalidArgument,
			"the stand-in does not mount with the protocol %s", protocol)
	case v.account == "" || v.key == "":
		return volume{}, status.Error(codes.InvalidArgument, "the stand-in mounts only with an account and key")
	case v.container == "":
		return volume{}, status.Error(codes.InvalidArgument, "the attribute containerName is missing")
	}
	return v, nil
}

// readOptions splits the options at spaces, as the real driver does. Those that
// it does not read tune blobfuse.
func (v *volume) readOptions(options []string) {
	words := strings.Fields(strings.Join(options, " "))
	for i, word := range words {
		if folder, found := strings.CutPrefix(word, "--subdirectory="); found {
			v.folder = folder
		}
		if i > 0 && words[i-1] == "-o" {
			v.readOnly = v.readOnly || slices.Contains(strings.Split(word, ","), "ro")
			v.allowOther = v.allowOther || slices.Contains(strings.Split(word, ","), "allow_other")
		}
	}
}

func lowerKeys(values map[string]string) map[string]string {
	lowered := map[string]string{}
	for key, value := range values {
		lowered[strings.ToLower(key)] = value
	}
	return lowered
}

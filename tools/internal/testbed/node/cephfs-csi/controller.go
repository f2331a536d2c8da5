//go:build linux

package main

import (
	"context"
	"fmt"

	"github.com/container-storage-interface/spec/lib/go/csi"
)

type controller struct {
	csi.UnimplementedControllerServer
}

func (controller) ControllerGetCapabilities(
	context.Context, *csi.ControllerGetCapabilitiesRequest,
) (*csi.ControllerGetCapabilitiesResponse, error) {
	var answer csi.ControllerGetCapabilitiesResponse
	for _, call := range []csi.ControllerServiceCapability_RPC_Type{
		csi.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME,
		csi.ControllerServiceCapability_RPC_EXPAND_VOLUME,
		// The driver takes no snapshots, but without this capability the snapshotter would exit before
		// it has used its rights.
		csi.ControllerServiceCapability_RPC_CREATE_DELETE_SNAPSHOT,
	} {
		answer.Capabilities = append(answer.Capabilities, &csi.ControllerServiceCapability{
			Type: &csi.ControllerServiceCapability_Rpc{Rpc: &csi.ControllerServiceCapability_RPC{Type: call}},
		})
	}
	return &answer, nil
}

func (controller) CreateVolume(ctx context.Context, req *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	clusterID, fileSystem := req.Parameters["clusterID"], req.Parameters["fsName"]
	id, size := volumeID(clusterID, fileSystem, req.Name), req.GetCapacityRange().GetRequiredBytes()
	v, err := findVolume(id, req.Secrets)
	if err != nil {
		return nil, err
	}
	if _, err := v.subvolume(ctx, "create", "--size", fmt.Sprint(size)); err != nil {
		return nil, err
	}
	path, err := v.subvolume(ctx, "getpath")
	attributes := map[string]string{
		"clusterID": clusterID, "fsName": fileSystem, "subvolumeName": req.Name, "subvolumePath": path,
	}
	made := &csi.Volume{VolumeId: id, CapacityBytes: size, VolumeContext: attributes}
	return &csi.CreateVolumeResponse{Volume: made}, err
}

func (controller) ControllerExpandVolume(
	ctx context.Context, req *csi.ControllerExpandVolumeRequest,
) (*csi.ControllerExpandVolumeResponse, error) {
	size := req.GetCapacityRange().GetRequiredBytes()
	v, err := findVolume(req.VolumeId, req.Secrets)
	if err == nil {
		_, err = v.subvolume(ctx, "resize", fmt.Sprint(size))
	}
	return &csi.ControllerExpandVolumeResponse{CapacityBytes: size}, err
}

func (controller) DeleteVolume(ctx context.Context, req *csi.DeleteVolumeRequest) (*csi.DeleteVolumeResponse, error) {
	v, err := findVolume(req.VolumeId, req.Secrets)
	if err == nil {
		_, err = v.subvolume(ctx, "rm", "--force") // --force only ignores a missing subvolume.
	}
	return &csi.DeleteVolumeResponse{}, err
}

//go:build linux

package main

import (
	"context"
	"log"
	"sync"

	"github.com/container-storage-interface/spec/lib/go/csi"

	"github.com/orlop-storage/orlop/tools/internal/testbed/node/staging"
)

type nodeService struct {
	staging.Service
	rclone, azurite string
	// caches has the cache folder of each staging path whose uploads are delayed.
	caches sync.Map
}

func (n *nodeService) NodeStageVolume(
	ctx context.Context, req *csi.NodeStageVolumeRequest,
) (*csi.NodeStageVolumeResponse, error) {
	if mounted, err := staging.PrepareMountPoint(req.StagingTargetPath); mounted || err != nil {
		return &csi.NodeStageVolumeResponse{}, err
	}
	volume, err := volumeOf(req)
	if err != nil {
		return nil, err
	}
	log.Printf("staging %s with %q", req.VolumeId, req.GetVolumeCapability().GetMount().GetMountFlags())
	return &csi.NodeStageVolumeResponse{}, n.mount(ctx, volume, req.StagingTargetPath)
}

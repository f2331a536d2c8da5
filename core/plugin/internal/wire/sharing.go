package wire

import (
	"context"

	pb "github.com/orlop-storage/orlop/core/plugin/internal/providerv1"
	"github.com/orlop-storage/orlop/core/provider"
)

// ShareVolume implements [provider.VolumeSharer].
func (c *Client) ShareVolume(
	ctx context.Context, req provider.ShareVolumeRequest,
) (provider.ShareVolumeResponse, error) {
	return call[provider.ShareVolumeResponse](ctx, c.rpc.ShareVolume, req, &pb.ShareVolumeRequest{})
}

func (s *server) ShareVolume(ctx context.Context, in *pb.ShareVolumeRequest) (*pb.ShareVolumeResponse, error) {
	return answer(ctx, s, provider.VolumeSharer.ShareVolume, in, &pb.ShareVolumeResponse{})
}

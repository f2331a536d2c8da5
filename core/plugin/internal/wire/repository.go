package wire

import (
	"context"

	pb "github.com/orlop-storage/orlop/core/plugin/internal/providerv1"
	"github.com/orlop-storage/orlop/core/provider"
)

// LocateRepositories implements [provider.RepositoryLocator].
func (c *Client) LocateRepositories(
	ctx context.Context, req provider.LocateRepositoriesRequest,
) (provider.LocateRepositoriesResponse, error) {
	return call[provider.LocateRepositoriesResponse](ctx, c.rpc.LocateRepositories, req,
		&pb.LocateRepositoriesRequest{})
}

func (s *server) LocateRepositories(
	ctx context.Context, in *pb.LocateRepositoriesRequest,
) (*pb.LocateRepositoriesResponse, error) {
	return answer(ctx, s, provider.RepositoryLocator.LocateRepositories, in, &pb.LocateRepositoriesResponse{})
}

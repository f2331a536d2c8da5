package azureblob

import (
	"context"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/plan"
)

const sharedDriver = plan.Driver

// ShareVolume implements [provider.VolumeSharer].
func (*Provider) ShareVolume(_ context.Context, req provider.ShareVolumeRequest) (provider.ShareVolumeResponse, error) {
	return plan.Second(req)
}

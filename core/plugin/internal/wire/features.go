package wire

import (
	"context"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
)

// An older host drops the fields that it does not know. These calls keep that from
// changing what an answer means, whether or not the provider's author thought of it.

func planForHost(
	//nolint:revive // As a method expression.
	p provider.VolumeProvisioner, ctx context.Context, req provider.PlanVolumeRequest,
) (provider.PlanVolumeResponse, error) {
	plan, err := p.PlanVolume(ctx, req)
	if err != nil {
		return plan, err
	}
	plan.Requires = plan.Uses()
	return plan, plan.Supported(req.Supports)
}

func ensureForHost(
	p provider.VolumeProvisioner, ctx context.Context, req provider.EnsureVolumesRequest, //nolint:revive // As above.
) (provider.EnsureVolumesResponse, error) {
	resp, err := p.EnsureVolumes(ctx, req)
	resp.Results = slices.Clone(resp.Results)
	for i, result := range resp.Results {
		switch {
		case result.Err != nil:
		case result.Pending != "" && !slices.Contains(req.Supports, provider.FeaturePending):
			resp.Results[i].Err = provider.Errorf(provider.CodeInUse, "%s", result.Pending)
		case result.ResizeErr != nil && !slices.Contains(req.Supports, provider.FeatureCapacity):
			resp.Results[i].Err = result.ResizeErr
		}
	}
	return resp, err
}

package wire

import (
	"context"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
)

// An older host drops the fields that it does not know. These calls keep that from
// changing what an answer means, whether or not the provider's author thought of it.

// planForHost refuses a plan that uses a feature which the host lacks.
//
//nolint:revive // The provider comes before the context, as in a method expression.
func planForHost(
	p provider.VolumeProvisioner, ctx context.Context, req provider.PlanVolumeRequest,
) (provider.PlanVolumeResponse, error) {
	plan, err := p.PlanVolume(ctx, req)
	if err != nil {
		return plan, err
	}
	plan.Requires = plan.Uses()
	return plan, plan.Supported(req.Supports)
}

// ensureForHost turns Pending and ResizeErr into errors for a host that would drop them.
//
//nolint:revive // The provider comes before the context, as in a method expression.
func ensureForHost(
	p provider.VolumeProvisioner, ctx context.Context, req provider.EnsureVolumesRequest,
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

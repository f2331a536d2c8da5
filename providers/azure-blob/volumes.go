package azureblob

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/plan"
)

// ensureWorkers is how many containers one call makes at a time.
const ensureWorkers = 8

// PlanVolume implements [provider.VolumeProvisioner].
func (*Provider) PlanVolume(_ context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	return plan.Volume(req)
}

// EnsureVolumes implements [provider.VolumeProvisioner].
func (p *Provider) EnsureVolumes(ctx context.Context, req provider.EnsureVolumesRequest) (provider.EnsureVolumesResponse, error) {
	cfg, login, err := p.resolve(req.Backend)
	if err != nil {
		return provider.EnsureVolumesResponse{}, err
	}
	if err := cfg.CheckMount(req.Backend, login); err != nil {
		return provider.EnsureVolumesResponse{}, err
	}
	acct, err := p.accounts.Open(req.Backend.Name, login)
	if err != nil {
		return provider.EnsureVolumesResponse{}, err
	}
	if err := acct.Load(ctx); err != nil {
		return provider.EnsureVolumesResponse{}, err
	}
	results := make([]provider.VolumeResult, len(req.Volumes))
	var workers errgroup.Group
	workers.SetLimit(ensureWorkers)
	for i, volume := range req.Volumes {
		if cfg.Container != "" && volume.Name == cfg.Container {
			results[i].Err = provider.Errorf(provider.CodeConflict, "container %s holds the backups of Backend %s; use another container", volume.Name, req.Backend.Name)
			continue
		}
		workers.Go(func() error {
			results[i] = acct.Ensure(ctx, volume)
			return nil
		})
	}
	err = workers.Wait()
	return provider.EnsureVolumesResponse{Results: results}, err
}

// DeleteVolume implements [provider.VolumeProvisioner].
func (p *Provider) DeleteVolume(ctx context.Context, req provider.DeleteVolumeRequest) (provider.DeleteVolumeResponse, error) {
	_, acct, err := p.open(req.Backend)
	if err != nil {
		return provider.DeleteVolumeResponse{}, err
	}
	return provider.DeleteVolumeResponse{}, asError(acct.Delete(ctx, req.Volume))
}

package ibmblock

import (
	"cmp"
	"context"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/array"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/config"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/volume"
)

var (
	_ provider.VolumeProvisioner = (*Provider)(nil)
	_ provider.VolumeLister      = (*Provider)(nil)
	_ provider.VolumeLocator     = (*Provider)(nil)
)

// CheckBackend implements [provider.BackendChecker].
func (p *Provider) CheckBackend(
	ctx context.Context, req provider.CheckBackendRequest,
) (provider.CheckBackendResponse, error) {
	a, _, err := p.openBackend(ctx, req.Backend)
	if err != nil {
		return provider.CheckBackendResponse{}, err
	}
	return provider.CheckBackendResponse{ID: a.ID}, a.RenewVolumes(ctx)
}

// PlanVolume implements [provider.VolumeProvisioner].
func (*Provider) PlanVolume(_ context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	return volume.Plan(req)
}

// EnsureVolumes implements [provider.VolumeProvisioner].
func (p *Provider) EnsureVolumes(
	ctx context.Context, req provider.EnsureVolumesRequest,
) (resp provider.EnsureVolumesResponse, _ error) {
	a, system, err := p.openBackend(ctx, req.Backend)
	if err != nil {
		return resp, err
	}
	for _, wanted := range req.Volumes {
		resp.Results = append(resp.Results,
			a.EnsureVolume(ctx, wanted, volume.Context{System: system.ID, Topologies: system.Topologies}))
	}
	return resp, nil
}

// DeleteVolume implements [provider.VolumeProvisioner].
func (p *Provider) DeleteVolume(
	ctx context.Context, req provider.DeleteVolumeRequest,
) (resp provider.DeleteVolumeResponse, _ error) {
	a, _, err := p.openBackend(ctx, req.Backend)
	if err == nil {
		resp.Outcome, err = a.DeleteVolume(ctx, req.Volume)
	}
	return resp, err
}

// ListVolumes implements [provider.VolumeLister].
func (p *Provider) ListVolumes(
	ctx context.Context, req provider.ListVolumesRequest,
) (resp provider.ListVolumesResponse, _ error) {
	a, _, err := p.openBackend(ctx, req.Backend)
	if err == nil {
		resp.Volumes, err = a.ListVolumes(ctx)
	}
	return resp, err
}

// LocateVolumes implements [provider.VolumeLocator].
func (*Provider) LocateVolumes(
	_ context.Context, req provider.LocateVolumesRequest,
) (resp provider.LocateVolumesResponse, _ error) {
	for _, mount := range req.Mounts {
		resp.Locations = append(resp.Locations, volume.Locate(mount))
	}
	return resp, nil
}

func (p *Provider) openBackend(ctx context.Context, backend provider.Backend) (*array.Array, driver.System, error) {
	cfg, badConfig := config.ParseBackend(backend)
	systems, badSecret := driver.ParseSecret(backend.Credentials)
	if err := cmp.Or(ctx.Err(), badConfig, badSecret); err != nil {
		return nil, driver.System{}, err
	}
	system, found := systems.ByID(cfg.System)
	switch {
	case cfg.System == "" && len(systems) == 1:
		system = systems[0]
	case cfg.System == "":
		return nil, system, provider.Invalidf("config.system", "is required, since Secret %s lists several arrays",
			backend.Secret)
	case !found || system.ID == "":
		return nil, system, provider.Invalidf("config.system", "Secret %s lists no system %q",
			backend.Secret, cfg.System)
	}
	a, err := p.arrays.Open(ctx, provider.Array{
		Address: system.ManagementAddress, Entry: system.ID, Config: cfg.Connection(), Credentials: backend.Credentials,
	})
	return a, system, err
}

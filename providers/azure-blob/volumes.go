package azureblob

import (
	"cmp"
	"context"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/account"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/blobs"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/plan"
)

// ensureWorkers is how many containers one call makes at a time.
const ensureWorkers = 8

// PlanVolume implements [provider.VolumeProvisioner].
func (*Provider) PlanVolume(_ context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	return plan.Volume(req)
}

// EnsureVolumes implements [provider.VolumeProvisioner].
func (p *Provider) EnsureVolumes(
	ctx context.Context, req provider.EnsureVolumesRequest,
) (provider.EnsureVolumesResponse, error) {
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
			results[i].Err = provider.Errorf(provider.CodeConflict,
				"container %s holds the backups of Backend %s; use another container", volume.Name, req.Backend.Name)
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
func (p *Provider) DeleteVolume(
	ctx context.Context, req provider.DeleteVolumeRequest,
) (provider.DeleteVolumeResponse, error) {
	_, acct, err := p.open(req.Backend)
	if err != nil {
		return provider.DeleteVolumeResponse{}, err
	}
	outcome, failure := acct.Delete(ctx, req.Volume)
	return provider.DeleteVolumeResponse{Outcome: outcome}, asError(failure)
}

// DeleteFolder implements [provider.FolderDeleter].
func (p *Provider) DeleteFolder(
	ctx context.Context, req provider.DeleteFolderRequest,
) (resp provider.DeleteFolderResponse, _ error) {
	_, acct, err := p.open(req.Backend)
	if err != nil {
		return resp, err
	}
	folder, err := blobs.Open(acct, req.Volume.Name, req.Path)
	if err != nil {
		return resp, err
	}
	if folder.IsWhole() {
		return resp, provider.Errorf(provider.CodeInvalid, "the path %q is the whole container", req.Path)
	}
	present, failure := acct.MadeFor(ctx, req.Volume)
	if failure != nil {
		return resp, failure
	}
	if resp.Outcome = provider.OutcomeAbsent; present {
		resp.Outcome, err = folder.DeleteAll(ctx)
	}
	return resp, err
}

// ListVolumes implements [provider.VolumeLister].
func (p *Provider) ListVolumes(
	ctx context.Context, req provider.ListVolumesRequest,
) (provider.ListVolumesResponse, error) {
	cfg, acct, err := p.open(req.Backend)
	if err != nil {
		return provider.ListVolumesResponse{}, err
	}
	volumes, failure := acct.Volumes(ctx)
	for i, volume := range volumes {
		if volume.Name == cfg.Container {
			volumes[i].InUse = account.HoldsBackups
		}
	}
	return provider.ListVolumesResponse{Volumes: volumes}, asError(failure)
}

// LocateVolumes implements [provider.VolumeLocator].
func (*Provider) LocateVolumes(
	_ context.Context, req provider.LocateVolumesRequest,
) (provider.LocateVolumesResponse, error) {
	cfg, err := config.Parse(req.Backend.Config)
	if err != nil {
		return provider.LocateVolumesResponse{}, err
	}
	identified, _, _ := strings.Cut(req.BackendID, ".")
	locations := make([]provider.Location, len(req.Mounts))
	for i, mount := range req.Mounts {
		locations[i] = plan.Locate(mount, cmp.Or(identified, cfg.KnownAccount()))
	}
	return provider.LocateVolumesResponse{Locations: locations}, nil
}

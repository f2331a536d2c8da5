// Package nfs is a provider that makes a directory for each volume on an NFS
// export. Pods mount the directories through csi-driver-nfs.
//
// It reaches the export through an ordinary mount in the host's pod.
// docs/writing-a-provider.md walks through it.
package nfs

import (
	"context"
	"path"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// Provider implements [provider.VolumeProvisioner]. All its state is on the export.
type Provider struct{}

// New returns the provider.
func New() *Provider { return &Provider{} }

// Describe implements [provider.Provider].
func (*Provider) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	return provider.Description{
		Name:    "nfs",
		Version: provider.BuildVersion(),
		Summary: "A directory for each volume on an NFS export",
		Serves:  []provider.Capability{provider.ServesVolumes},
	}, nil
}

// config is a Backend's spec.config.
type config struct {
	Server string `json:"server"`
	Export string `json:"export"`
	// MountedAt is where the host's pod has the export.
	MountedAt string `json:"mountedAt"`
}

func configOf(backend provider.Backend) (config, error) {
	var c config
	if err := backend.Config.Decode("config", &c); err != nil {
		return c, err
	}
	// The driver splits handles at "#", and expands "${...}" in directories.
	switch {
	case c.Server == "" || strings.ContainsAny(c.Server, "#/ "):
		return c, provider.Invalidf("config.server", "must be a host name or an address")
	case !path.IsAbs(c.Export) || strings.ContainsAny(c.Export, "#$"):
		return c, provider.Invalidf("config.export", "must be an absolute path, without # or $")
	case !path.IsAbs(c.MountedAt):
		return c, provider.Invalidf("config.mountedAt",
			"must be the absolute path at which Orlop's pod mounts the export")
	}
	c.Server, c.Export = strings.ToLower(c.Server), path.Clean(c.Export)
	return c, nil
}

// CheckBackend implements [provider.BackendChecker].
func (*Provider) CheckBackend(
	_ context.Context, req provider.CheckBackendRequest,
) (provider.CheckBackendResponse, error) {
	e, err := openExport(req.Backend)
	if err != nil {
		return provider.CheckBackendResponse{}, err
	}
	defer e.Close()
	return provider.CheckBackendResponse{ID: e.id}, nil
}

// EnsureVolumes implements [provider.VolumeProvisioner].
func (*Provider) EnsureVolumes(
	ctx context.Context, req provider.EnsureVolumesRequest,
) (provider.EnsureVolumesResponse, error) {
	e, err := openExport(req.Backend)
	if err != nil {
		return provider.EnsureVolumesResponse{}, err
	}
	defer e.Close()
	results := make([]provider.VolumeResult, len(req.Volumes))
	for i, volume := range req.Volumes {
		if err := ctx.Err(); err != nil {
			return provider.EnsureVolumesResponse{}, err
		}
		if results[i].Created, err = e.ensure(volume); err != nil {
			results[i].Err = classify(volume.Name, err)
		}
	}
	return provider.EnsureVolumesResponse{Results: results}, nil
}

// DeleteVolume implements [provider.VolumeProvisioner].
func (*Provider) DeleteVolume(
	ctx context.Context, req provider.DeleteVolumeRequest,
) (provider.DeleteVolumeResponse, error) {
	e, err := openExport(req.Backend)
	if err != nil {
		return provider.DeleteVolumeResponse{}, err
	}
	defer e.Close()
	if err := ctx.Err(); err != nil {
		return provider.DeleteVolumeResponse{}, err
	}
	if err := e.remove(req.Volume); err != nil {
		return provider.DeleteVolumeResponse{}, classify(req.Volume.Name, err)
	}
	return provider.DeleteVolumeResponse{}, nil
}

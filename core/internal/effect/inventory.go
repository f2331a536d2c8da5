package effect

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// ListVolumes implements [provider.VolumeLister].
func (p *Provider) ListVolumes(
	ctx context.Context, req provider.ListVolumesRequest,
) (provider.ListVolumesResponse, error) {
	return invoke(ctx, p, toBackend("ListVolumes", req.Backend), provider.VolumeLister.ListVolumes, req,
		checkVolumeList)
}

func checkVolumeList(c *call, _ provider.ListVolumesRequest, resp *provider.ListVolumesResponse) error {
	seen := map[string]bool{}
	for _, volume := range resp.Volumes {
		if volume.Name == "" || seen[volume.Name] {
			return c.faultf("listed a volume without a name, or twice: %q", volume.Name)
		}
		seen[volume.Name] = true
	}
	resp.Volumes = mapped(resp.Volumes, func(volume provider.ListedVolume) provider.ListedVolume {
		volume.InUse = c.redact(volume.InUse)
		return volume
	})
	return nil
}

// LocateVolumes implements [provider.VolumeLocator].
func (p *Provider) LocateVolumes(
	ctx context.Context, req provider.LocateVolumesRequest,
) (provider.LocateVolumesResponse, error) {
	req.Backend.Credentials = nil
	spec := toBackend("LocateVolumes", req.Backend)
	return invoke(ctx, p, spec, provider.VolumeLocator.LocateVolumes, req, checkLocations)
}

func checkLocations(c *call, req provider.LocateVolumesRequest, resp *provider.LocateVolumesResponse) error {
	if len(resp.Locations) != len(req.Mounts) {
		return c.faultf("gave %d locations for %d mounts", len(resp.Locations), len(req.Mounts))
	}
	resp.Locations = mapped(resp.Locations, func(location provider.Location) provider.Location {
		location.Path = strings.Trim(path.Clean("/"+location.Path), "/")
		return location
	})
	return nil
}

// DeleteFolder implements [provider.FolderDeleter]. No provider is sent a path
// that it could take for the whole volume.
func (p *Provider) DeleteFolder(
	ctx context.Context, req provider.DeleteFolderRequest,
) (provider.DeleteFolderResponse, error) {
	if path.Clean("/"+req.Path) == "/" || slices.Contains(strings.Split(req.Path, "/"), "..") {
		return provider.DeleteFolderResponse{},
			provider.Errorf(provider.CodeInvalid, "%q is not a folder inside volume %s", req.Path, req.Volume.Name)
	}
	spec := toBackend("DeleteFolder", req.Backend).withEffects()
	return invoke(ctx, p, spec, provider.FolderDeleter.DeleteFolder, req, nil)
}

// CheckMounts implements [provider.MountChecker].
func (p *Provider) CheckMounts(
	ctx context.Context, req provider.CheckMountsRequest,
) (provider.CheckMountsResponse, error) {
	spec := toBackend("CheckMounts", req.Backend)
	for _, secret := range req.Secrets {
		spec.secrets = append(spec.secrets, secret.Credentials)
	}
	return invoke(ctx, p, spec, provider.MountChecker.CheckMounts, req, checkMountFaults)
}

func checkMountFaults(c *call, req provider.CheckMountsRequest, resp *provider.CheckMountsResponse) error {
	// A provider must not get at a Secret that the Backend's author did not name.
	for _, need := range resp.Needs {
		if !hasValue(req.Backend.Config, need.Namespace) || !hasValue(req.Backend.Config, need.Name) {
			return c.faultf("asked for Secret %s, although the config of Backend %s does not name it",
				need, req.Backend.Name)
		}
	}
	for _, fault := range resp.Faults {
		if fault.Secret.Name == "" || fault.Err == nil {
			return c.faultf("found a mount's fault without a Secret or a cause")
		}
	}
	resp.Faults = mapped(resp.Faults, func(fault provider.MountFault) provider.MountFault {
		fault.Err = c.cleanResult(fault.Err)
		return fault
	})
	return nil
}

// hasValue reports whether a string is a value at any depth of a config.
func hasValue(config provider.Config, text string) bool {
	var search func(node any) bool
	search = func(node any) bool {
		switch node := node.(type) {
		case []any:
			return slices.ContainsFunc(node, search)
		case map[string]any:
			return slices.ContainsFunc(slices.Collect(maps.Values(node)), search)
		}
		return node == text
	}
	var root any
	return text != "" && json.Unmarshal(config, &root) == nil && search(root)
}

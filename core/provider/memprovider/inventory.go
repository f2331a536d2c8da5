package memprovider

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// ListVolumes implements [provider.VolumeLister].
func (p *Provider) ListVolumes(
	ctx context.Context, req provider.ListVolumesRequest,
) (resp provider.ListVolumesResponse, err error) {
	err = p.withAccount(ctx, req.Backend, func(a *account) error {
		for _, name := range slices.Sorted(maps.Keys(a.volumes)) {
			v := a.volumes[name]
			resp.Volumes = append(resp.Volumes,
				provider.ListedVolume{Name: name, ID: v.id, Share: v.share, ShareUID: v.shareUID, Tenant: v.tenant})
		}
		return nil
	})
	return resp, err
}

// LocateVolumes implements [provider.VolumeLocator]. A PV names its volume by the
// attribute volume, or by a handle that starts with the volume's id.
func (p *Provider) LocateVolumes(
	_ context.Context, req provider.LocateVolumesRequest,
) (provider.LocateVolumesResponse, error) {
	account, err := accountName(req.Backend)
	if err != nil {
		return provider.LocateVolumesResponse{}, err
	}
	locations := make([]provider.Location, len(req.Mounts))
	for i, mount := range req.Mounts {
		if mount.Driver != Driver || cmp.Or(mount.Attributes["account"], account) != account {
			continue
		}
		locations[i] = provider.Location{
			Volume: mount.Attributes["volume"], Path: cleanFolder(mount.Attributes["folder"]),
		}
		if id, _, _ := strings.Cut(mount.Handle, "#"); p.options.AssignHandles {
			locations[i].VolumeID = id
		}
	}
	return provider.LocateVolumesResponse{Locations: locations}, nil
}

// DeleteFolder implements [provider.FolderDeleter].
func (p *Provider) DeleteFolder(
	ctx context.Context, req provider.DeleteFolderRequest,
) (resp provider.DeleteFolderResponse, err error) {
	folder := cleanFolder(req.Path)
	if folder == "" || slices.Contains(strings.Split(req.Path, "/"), "..") {
		return resp, provider.Errorf(provider.CodeInvalid, "%q is not a folder inside the volume", req.Path)
	}
	resp.Outcome, err = p.deleteFrom(ctx, req.Backend, req.Volume, func(_ *account, v *volume) bool {
		before := len(v.files)
		maps.DeleteFunc(v.files, func(name string, _ []byte) bool { return strings.HasPrefix(name, folder+"/") })
		return len(v.files) < before
	})
	return resp, err
}

func cleanFolder(folder string) string { return strings.Trim(path.Clean("/"+folder), "/") }

// SoftDeleteVolume is [Provider.RemoveVolume] at a backend that can bring the volume back.
func (p *Provider) SoftDeleteVolume(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.accounts {
		move(name, a.volumes, a.deleted)
	}
}

// UndeleteVolume undoes [Provider.SoftDeleteVolume], unless the volume has been made again.
func (p *Provider) UndeleteVolume(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.accounts {
		move(name, a.deleted, a.volumes)
	}
}

func move(name string, from, to map[string]*volume) {
	if v, exists := from[name]; exists {
		to[name] = v
		delete(from, name)
	}
}
